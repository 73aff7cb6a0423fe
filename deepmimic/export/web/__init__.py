"""A static web page with a physical character. Its sources are in the top-level `web/`."""

"""Where each character should be."""

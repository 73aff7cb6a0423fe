"""From words or keywords to one checked `Config`."""

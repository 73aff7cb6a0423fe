"""Building environments and policies from a `Config`."""

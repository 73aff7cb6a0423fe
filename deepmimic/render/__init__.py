"""Pictures and videos of a character."""

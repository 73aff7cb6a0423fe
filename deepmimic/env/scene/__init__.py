"""What is in the world besides the character."""

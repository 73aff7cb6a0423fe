"""What the character senses, does and is paid for. Tasks see arrays, never an engine."""

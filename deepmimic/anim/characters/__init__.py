"""Reading characters from files."""

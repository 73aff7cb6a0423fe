"""What environments and agents agree on. Neither imports the other."""

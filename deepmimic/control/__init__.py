"""Driving a character in someone else's simulation."""

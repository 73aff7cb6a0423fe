"""Losses, written once in NumPy as slopes at a network's outputs."""

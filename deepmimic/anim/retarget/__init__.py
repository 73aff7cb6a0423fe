"""Carrying a motion from one skeleton to another."""

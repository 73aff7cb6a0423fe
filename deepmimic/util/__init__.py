"""Helpers that know nothing of characters or learning."""

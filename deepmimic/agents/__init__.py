"""Learners. They see arrays and an `EnvSpec`, never a character."""

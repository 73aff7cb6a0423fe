"""Engines, tasks and the batch environment that joins them."""

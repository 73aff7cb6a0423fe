"""A training run: its loop, folder, logs and progress display."""

"""The built-in terms of a training step, run together over lanes."""

"""Posing a humanoid robot, whose hips and shoulders are chains of hinges, like a human."""

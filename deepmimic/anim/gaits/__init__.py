"""A robot's gait for any command, made from a few clips."""

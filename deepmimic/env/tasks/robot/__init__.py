"""The parts of the imitation task that are for real robots: their senses, rewards and randomization."""

"""Goals: parts that add an input and a reward to the imitation task."""

"""The PyBullet engine: the default, and the judge of every other."""

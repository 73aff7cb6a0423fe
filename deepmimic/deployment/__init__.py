"""Running an exported robot's policy in MuJoCo, the way that the robot's own programs run it."""

"""The vector engine for robots, which follows MuJoCo's `implicitfast` step in place of Bullet's."""

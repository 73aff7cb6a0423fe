"""PyBullet, MuJoCo and the vector engine, behind one interface."""

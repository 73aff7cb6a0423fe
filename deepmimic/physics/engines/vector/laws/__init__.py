"""How motors and contacts act: as in Bullet, or as in MuJoCo."""

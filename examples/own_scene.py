"""A walking character in a Z-up PyBullet scene of your own."""

import sys
import time

import numpy as np
import pybullet as p
import pybullet_data

import deepmimic

window = "--no-window" not in sys.argv
p.connect(p.GUI if window else p.DIRECT)
p.setAdditionalSearchPath(pybullet_data.getDataPath())
p.setGravity(0, 0, -9.8)
p.setPhysicsEngineParameter(fixedTimeStep=1 / 240, numSolverIterations=10)
p.loadURDF("plane_implicit.urdf")

controller = deepmimic.load_controller("run_humanoid3d_walk_args.txt", up_axis="z")
character = controller.spawn(position=(1, 2), heading=0.5)
for step in range(2400):
    if step % 8 == 0:
        targets = controller.act(*character.state())
    character.drive(targets)
    p.stepSimulation()
    time.sleep(window / 240)
print(f"\nWalked {np.linalg.norm(character.state()[0][:2] - (1, 2)):.1f} m")

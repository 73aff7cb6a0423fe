"""Five characters in one Z-up PyBullet scene. Each goes its own way, all face +X, and one has a limp arm."""

import math
import sys
import time

import pybullet as p
import pybullet_data

import deepmimic

window = "--no-window" not in sys.argv
p.connect(p.GUI if window else p.DIRECT)
p.setGravity(0, 0, -9.8)
p.setPhysicsEngineParameter(fixedTimeStep=1 / 240, numSolverIterations=10)
p.loadURDF(f"{pybullet_data.getDataPath()}/plane_implicit.urdf")
roamer = deepmimic.load_controller("run_humanoid3d_roam_args.txt", up_axis="z")
crowd, characters = deepmimic.Crowd([roamer.copy() for _ in range(5)]), []
for index, member in enumerate(crowd):
    angle = index * math.tau / len(crowd)
    characters.append(member.spawn(position=(math.cos(angle), math.sin(angle))))
    member.set_goal(heading=angle, speed=0.6, facing=0)
crowd[0].set_strength("right_arm", 0)

for _ in range(300 if window else 60):
    targets = crowd.act([character.state() for character in characters])
    for _ in range(8):
        for character, own in zip(characters, targets, strict=True):
            character.drive(own)
        p.stepSimulation()
    time.sleep(window / 50)
print(f"{sum(not member.fallen for member in crowd)} on their feet")

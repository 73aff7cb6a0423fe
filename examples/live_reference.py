"""A character that follows poses as a program makes them: it stands, waves, and then walks off."""

import math
import sys
import time

import pybullet as p
import pybullet_data
from scipy.spatial.transform import Rotation

import deepmimic

window = "--no-window" not in sys.argv
p.connect(p.GUI if window else p.DIRECT)
p.setGravity(0, 0, -9.8)
p.setPhysicsEngineParameter(fixedTimeStep=1 / 240, numSolverIterations=10)
p.loadURDF(f"{pybullet_data.getDataPath()}/plane_implicit.urdf")

tracker = deepmimic.load_controller(motion_file="humanoid3d_stand.txt", up_axis="z")
character, (pose, _), highest = tracker.spawn(), tracker.reference_state(), 0.0
for frame in range(300):
    if frame < 150:  # Here, read your camera or your animation system.
        lift = min(frame / 20, 2.3) + 0.3 * math.sin(frame / 4)
        pose[24:28] = Rotation.from_rotvec([-lift, 0, 0]).as_quat(
            scalar_first=True
        )  # The right shoulder.
        tracker.feed(pose, ahead=0.3)
    elif frame == 160:
        tracker.play("humanoid3d_walk.txt")
    targets = tracker.act(*character.state())
    for _ in range(8):
        character.drive(targets)
        p.stepSimulation()
    highest = max(highest, p.getLinkState(character.id, 8)[0][2])
    time.sleep(window / 30)
print(f"\nWaved at {highest:.1f} m, and walked {math.hypot(*character.state()[0][:2]):.1f} m")

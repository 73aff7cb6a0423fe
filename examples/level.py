"""A small Z-up level of plain boxes. ← and → turn, ↑ and ↓ change speed, and closing the window ends it."""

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
p.configureDebugVisualizer(p.COV_ENABLE_GUI, 0)
p.loadURDF(f"{pybullet_data.getDataPath()}/plane_implicit.urdf")


def box(center, size, tilt=0.0):
    shape = p.createCollisionShape(p.GEOM_BOX, halfExtents=[side / 2 for side in size])
    turn = p.getQuaternionFromEuler([0, -math.radians(tilt), 0])
    p.changeDynamics(p.createMultiBody(0, shape, -1, center, turn), -1, lateralFriction=0.9)


box((3.3, 0, 0.1), (2.56, 3, 0.2), tilt=9)  # A ramp,
box((5.55, 0, 0.2), (2, 3, 0.4))  # a platform,
for step in range(3):  # and steps down.
    box((6.73 + 0.36 * step, 0, 0.15 - 0.05 * step), (0.36, 3, 0.3 - 0.1 * step))

ground = deepmimic.RayHeights(up_axis="z")
roamer = deepmimic.load_controller("run_humanoid3d_roam_args.txt", up_axis="z", ground=ground)
character = roamer.spawn()
heading, speed, highest = 0.0, 0.0 if window else 1.0, 0.0
try:
    for _ in range(10**9 if window else 390):
        started = time.monotonic()
        pressed = {key for key, state in p.getKeyboardEvents().items() if state & p.KEY_IS_DOWN}
        heading += 0.06 * ((p.B3G_LEFT_ARROW in pressed) - (p.B3G_RIGHT_ARROW in pressed))
        speed += 0.05 * ((p.B3G_UP_ARROW in pressed) - (p.B3G_DOWN_ARROW in pressed))
        speed = min(max(speed, 0), roamer.top_speed)
        roamer.set_goal(heading=heading, speed=speed)
        targets = roamer.act(*character.state())
        for _ in range(8):
            character.drive(targets)
            p.stepSimulation()
        place = character.state()[0][:3]
        highest = max(highest, ground([place[:2]])[0])
        p.resetDebugVisualizerCamera(3, math.degrees(heading) - 70, -18, place)
        time.sleep(window * max(started + 1 / 30 - time.monotonic(), 0))
except p.error:
    if p.isConnected():
        raise
print(f"\nWalked to x = {place[0]:.1f} m, over ground as high as {highest:.2f} m")

"""A game character in a Z-up PyBullet scene: it goes to a point, kicks, is knocked down, gets up and runs home."""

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
character = roamer.spawn()


def until(name, done):
    for frame in range(900):
        targets = roamer.act(*character.state())
        for _ in range(8):
            character.drive(targets)
            p.stepSimulation()
        time.sleep(window / 30)
        if done():
            print(f"{name} after {frame / 30:.1f} s")
            return


roamer.set_goal(target=(3, 2))
until("Arrived", lambda: roamer.arrived)
roamer.perform("humanoid3d_kick.txt")
until("Kicked", lambda: not roamer.performing)
p.resetBaseVelocity(character.id, [0, 5, 0], [-5, 0, 0])
until("Fell", lambda: roamer.fallen)
until("Got up", lambda: not roamer.fallen)
roamer.set_goal(target=(-6, 0), speed=2.5)
until("Home", lambda: roamer.arrived)

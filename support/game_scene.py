"""A Z-up PyBullet scene such as a user builds, with one controller's character in it."""

import math

import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient


class GameScene:
    """`slope` rises along +X, in degrees. `bumps` is the height of uneven ground, from lowest to highest."""

    def __init__(self, controller, slope=0.0, bumps=0.0, friction=0.9, rate=240):
        self.controller, self._substeps = controller, rate // 30
        self.client = client = BulletClient(pybullet.DIRECT)
        client.setGravity(0, 0, -9.8)
        client.setPhysicsEngineParameter(fixedTimeStep=1 / rate, numSolverIterations=10)
        if bumps:
            heights = np.random.default_rng(0).uniform(0, bumps, 256 * 256).tolist()
            shape = client.createCollisionShape(
                pybullet.GEOM_HEIGHTFIELD, meshScale=[0.4, 0.4, 1], heightfieldData=heights,
                numHeightfieldRows=256, numHeightfieldColumns=256,
            )  # fmt: skip
            ground = client.createMultiBody(0, shape, basePosition=[0, 0, -bumps / 2])
        else:
            tilt = pybullet.getQuaternionFromEuler([0, -math.radians(slope), 0])
            ground = client.loadURDF(
                f"{pybullet_data.getDataPath()}/plane_implicit.urdf", [0, 0, 0], tilt
            )
        client.changeDynamics(ground, -1, lateralFriction=friction)
        self.character = controller.spawn(client=client)

    @property
    def position(self):
        return self.character.state()[0][:3]

    def run(self, seconds, until=lambda: False):
        """The poses after each action."""
        poses = []
        while len(poses) < round(30 * seconds) and not (poses and until()):
            targets = self.controller.act(*self.character.state())
            for _ in range(self._substeps):
                self.character.drive(targets)
                self.client.stepSimulation()
            poses.append(self.character.state()[0])
        return np.array(poses)

    def meets(self, heading, speed, after=4):
        """Whether its mean velocity in the next second is within 0.05 m/s and a quarter of the speed."""
        self.controller.set_goal(heading=heading, speed=speed)
        velocity = -self.run(after)[-1, :2] + self.run(1)[-1, :2]
        error = math.dist(velocity, (speed * math.cos(heading), speed * math.sin(heading)))
        return error <= 0.05 + speed / 4 and not self.controller.fallen

    def throw(self, direction, speed=5.0):
        """Sideways, with the spin that topples it."""
        x, y = speed * math.cos(direction), speed * math.sin(direction)
        self.client.resetBaseVelocity(self.character.id, [x, y, 0], [-y / 2, x / 2, 0])

    def close(self):
        self.client.disconnect()

"""A Z-up PyBullet scene such as a user builds, with one controller's character in it."""

import contextlib
import math

import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

import deepmimic

ROAM = "run_humanoid3d_roam_args.txt"


def add_box(client, center, size, pitch=0.0, yaw=0.0):
    """Fixed, with `center` and its tilt given before the turn by `yaw` about the origin."""
    turn = pybullet.getQuaternionFromEuler([0, 0, yaw])
    place = pybullet.multiplyTransforms(
        [0, 0, 0], turn, center, pybullet.getQuaternionFromEuler([0, -pitch, 0])
    )
    shape = client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=np.divide(size, 2).tolist())
    client.changeDynamics(client.createMultiBody(0, shape, -1, *place), -1, lateralFriction=0.9)


def add_ramp_and_steps(client, random, yaw=0.0):
    """A ramp of 6 to 12°, a platform, and four steps of 8 to 14 cm down. Returns the metres to the last one."""
    slope, drops = math.radians(random.uniform(6, 12)), random.uniform(0.08, 0.14, 4)
    x, height, tread = random.uniform(1.5, 2.5), drops.sum(), random.uniform(0.28, 0.45)
    run = height / math.tan(slope)
    middle = x + run / 2 + 0.1 * math.sin(slope), 0, height / 2 - 0.1 * math.cos(slope)
    add_box(client, middle, (math.hypot(run, height), 3, 0.2), slope, yaw)
    x += run
    for length, drop in zip((random.uniform(1.5, 2.5), tread, tread, tread), drops, strict=True):
        add_box(client, (x + length / 2, 0, height / 2), (length, 3, height), yaw=yaw)
        x, height = x + length, height - drop
    return x


def add_stairs(client, random, yaw=0.0, up=True):
    """Eight steps of 12 to 18 cm with treads of 26 to 34 cm. Returns the metres to the last one.

    For going down, the origin is on the landing at their top.
    """
    rise, tread, x = random.uniform(0.12, 0.18), random.uniform(0.26, 0.34), random.uniform(2, 5)
    for step in range(8):
        if up:
            start, end, height = x + step * tread, x + 7 * tread + 5, (step + 1) * rise
        else:
            start, end, height = -3, x + step * tread, (8 - step) * rise
        add_box(client, ((start + end) / 2, 0, height / 2), (end - start, 8, height), yaw=yaw)
    return x + 7 * tread


def takes_stairs(seed, up, model=None, watch=lambda scene: None, **options):
    """Whether the roaming controller gets 1.5 m past a flight without a fall.

    It starts facing up to 45° off its way, which is up to 15° off the stairs', and is told 0.5 to 3 m/s.
    """
    random, client = np.random.default_rng(seed), BulletClient(pybullet.DIRECT)
    yaw = random.uniform(-math.pi, math.pi)
    length = add_stairs(client, random, yaw, up) + 1.5
    ground = deepmimic.RayHeights(client, "z")
    roamer = deepmimic.load_controller(ROAM, model, up_axis="z", ground=ground, **options)
    heading = yaw + math.radians(random.uniform(-15, 15))
    facing = heading + math.radians(random.uniform(-45, 45))
    with contextlib.closing(GameScene(roamer, client=client, heading=facing)) as scene:

        def passed():
            watch(scene)
            return scene.position[:2] @ (math.cos(yaw), math.sin(yaw)) > length

        roamer.set_goal(heading=heading, speed=random.uniform(0.5, 3))
        scene.run(30, lambda: passed() or roamer.fallen)
        return passed() and not roamer.fallen


def crosses_ramp_and_steps(seed, speed=1.0, sees=True, model=None):
    """Whether the roaming controller gets 1.5 m past them without a fall."""
    random, client = np.random.default_rng(seed), BulletClient(pybullet.DIRECT)
    yaw = random.uniform(-math.pi, math.pi)
    length = add_ramp_and_steps(client, random, yaw) + 1.5
    ground = deepmimic.RayHeights(client, "z") if sees else None
    roamer = deepmimic.load_controller(ROAM, model, up_axis="z", ground=ground)
    with contextlib.closing(GameScene(roamer, client=client, heading=yaw)) as scene:
        roamer.set_goal(target=(length * math.cos(yaw), length * math.sin(yaw)), speed=speed)
        scene.run(5 + 2 * length / speed, lambda: roamer.fallen or roamer.arrived)
        return roamer.arrived


class GameScene:
    """`slope` rises along +X, in degrees. `bumps` is the height of uneven ground, from lowest to highest."""

    def __init__(
        self,
        controller,
        slope=0.0,
        bumps=0.0,
        friction=0.9,
        rate=240,
        client=None,
        **place,
    ):
        self.controller, self._substeps = controller, rate // 30
        self.client = client = client or BulletClient(pybullet.DIRECT)
        client.setGravity(0, 0, -9.8)
        client.setPhysicsEngineParameter(fixedTimeStep=1 / rate, numSolverIterations=10)
        if bumps:
            # Repeated out to 200 m, or minutes of random commands could lead off its edge.
            tile = np.random.default_rng(0).uniform(0, bumps, (256, 256))
            heights = np.pad(tile, 128, "wrap").ravel().tolist()
            shape = client.createCollisionShape(
                pybullet.GEOM_HEIGHTFIELD, meshScale=[0.4, 0.4, 1], heightfieldData=heights,
                numHeightfieldRows=512, numHeightfieldColumns=512,
            )  # fmt: skip
            ground = client.createMultiBody(0, shape, basePosition=[0, 0, -bumps / 2])
        else:
            tilt = pybullet.getQuaternionFromEuler([0, -math.radians(slope), 0])
            ground = client.loadURDF(
                f"{pybullet_data.getDataPath()}/plane_implicit.urdf", [0, 0, 0], tilt
            )
        client.changeDynamics(ground, -1, lateralFriction=friction)
        self.character = controller.spawn(client=client, **place)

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

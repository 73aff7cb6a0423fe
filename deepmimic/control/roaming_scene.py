"""The roaming character in a PyBullet scene of our own, on the settings' terrain."""

import numpy as np

from deepmimic.anim.pose_changes import turned
from deepmimic.assembly.grounds import one_course
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.roamer import Roamer
from deepmimic.env.batch_env import FIRST
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.terrain.ground import FLOOR
from deepmimic.physics.world import World


class RoamingScene:
    def __init__(self, problem: ClipSetup, window: bool = False) -> None:
        config = problem.config
        self.courses = courses = one_course(config, problem.assets)
        self.roamer = Roamer(problem, ground=courses)
        world = World(problem.assets.character, config.physics, courses or FLOOR)
        self.engine = BulletEngine(world, 1, window=window)
        self.heading = courses.current[0].heading if courses else 0.0  # At the start.
        self.reset()

    def reset(self) -> None:
        self.roamer.reset()
        pose, velocity = (values[None] for values in self.roamer.reference_state())
        if self.courses:
            x, z = np.array([self.courses.current[0].start]).T
            pose = turned(pose, self.heading)
            pose[:, :3] += np.column_stack([x, self.courses.height(x, z, FIRST), z])
        self.engine.set_state(FIRST, pose, velocity)

    def step(self) -> None:
        engine = self.engine
        engine.step(self.roamer.act(engine.pose[0], engine.velocity[0])[None], FIRST)

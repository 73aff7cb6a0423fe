"""Switching skills and knock-downs, judged in PyBullet."""

import numpy as np

from deepmimic.anim.ground_contact import lifted
from deepmimic.env.batch_env import FIRST
from deepmimic.env.tasks.character_view import along
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.world import World

RATE, FEET, CHEST = 30, [5, 11], 1


class Trial:
    def __init__(self, switcher):
        self.switcher, self.engine = switcher, BulletEngine(World(switcher.character), 1)

    def begin(self, random):
        self.switcher.reset(random.uniform(0, 1))
        pose, velocity = self.switcher.reference_state()
        self.engine.set_state(FIRST, lifted(self.switcher.character, pose[None]), velocity[None])
        self.steps = 0

    def step(self):
        """Whether the character is still on its feet."""
        engine = self.engine
        engine.step(self.switcher.act(engine.pose[0], engine.velocity[0])[None], FIRST)
        self.steps += 1
        return not np.delete(engine.touched[0], FEET).any() and self.switcher.current != "fallen"

    def switch(self, name):
        """The seconds that it took, or None if it failed."""
        switcher, start = self.switcher, self.steps
        switcher.switch(name)
        while switcher.current != name:
            if not self.step() or self.steps - start > 6 * RATE:
                return None
        waited = (self.steps - start) / RATE
        start = self.steps
        while self.steps - start < 3 * RATE or switcher.pending or not switcher._skill.loops:
            if not self.step() or self.steps - start > 12 * RATE:
                return None
        return waited

    def recovers(self, random):
        self.engine.pushes[0, CHEST] = 1200 * along(np.array(random.uniform(-np.pi, np.pi)))
        for _ in range(9):
            self.step()
        self.engine.pushes[:] = 0
        down, origin = False, None
        for _ in range(20 * RATE):
            standing = self.step()
            down |= not standing
            if not standing or self.switcher.current != self.switcher.skills[0]:
                origin = None
            elif down and origin is None:
                origin = self.engine.pose[0, :3].copy()
            elif down and np.linalg.norm(self.engine.pose[0, :3] - origin) > 2:
                return True
        return False if down else None

"""A goal of your own: walk with the head at a commanded height.

deepmimic train --motion_file humanoid3d_walk.txt --goal examples.crouch:Crouch --engine vector
"""

import numpy as np

import deepmimic


class Crouch(deepmimic.Goal):
    size = 1

    def __init__(self, characters):
        super().__init__(characters)
        self.height = np.zeros(characters.count)

    def reset(self, ids):
        self.height[ids] = self.characters.random.uniform(1.25, 1.45, len(ids))

    def error(self):
        return self.height - self.characters.body("neck")[:, 1]

    def observe(self):
        return self.error()[:, None]

    def reward(self):
        return np.exp(-100 * self.error() ** 2)

    def success(self):
        return np.abs(self.error()) < 0.05

    def command(self, height):
        self.height[:] = height

"""Small tasks that need a memory or eyes: `--env support.toy_envs:Recall-v0` and `:Spot-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Recall(gymnasium.Env):
    """A sign is shown once and asked for five steps later. Guessing earns 0.5, and remembering 1."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)
    DELAY = 5

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._answer, self._step = self.np_random.integers(2), 0
        return np.float32([2 * self._answer - 1, 0]), {}

    def step(self, action):
        self._step += 1
        over = self._step > self.DELAY
        right = bool(over and action == self._answer)
        return (
            np.float32([0, self._step == self.DELAY]),
            float(right),
            over,
            False,
            {"is_success": right},
        )


class Spot(gymnasium.Env):
    """Walk the red square onto the green one, in a noisy picture of a 5 × 5 board."""

    CELLS, CELL = 5, 3
    observation_space, action_space = spaces.Box(0, 255, (15, 15, 3), np.uint8), spaces.Discrete(4)
    MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])

    def _picture(self):
        picture = self.np_random.integers(0, 40, self.observation_space.shape, np.uint8)
        for colour, (row, column) in enumerate(self._places * self.CELL):
            picture[row : row + self.CELL, column : column + self.CELL, colour] = 255
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(self.CELLS**2, 2, replace=False)
        self._places = np.transpose(np.divmod(cells, self.CELLS))
        return self._picture(), {}

    def step(self, action):
        before = np.ptp(self._places, axis=0).sum()
        self._places[0] = (self._places[0] + self.MOVES[action]).clip(0, self.CELLS - 1)
        after = np.ptp(self._places, axis=0).sum()
        reward = float(after == 0) + (0.1 if after < before else -0.1)
        return self._picture(), reward, bool(after == 0), False, {"is_success": after == 0}


gymnasium.register("Recall-v0", Recall)
gymnasium.register("Spot-v0", Spot, max_episode_steps=12)

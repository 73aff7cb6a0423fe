"""The goal of the paper's courses: keep up a speed in one direction."""

import numpy as np

from deepmimic.env.tasks.character_view import along, angle_of
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.goals.steering import clip_speeds
from deepmimic.util.arrays import Array

SHORTFALL_SCALE = 2.5


class Forward(Goal):
    """The direction is that in which the clip sets off. The reference is not steered."""

    size, mirror_signs = 2, (1, -1)

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        self._wanted = settings.tar_speed
        self._direction, self._speed = np.zeros((2, characters.count))

    def rows(self) -> tuple[Array, ...]:
        return self._direction, self._speed

    def reset(self, ids: Array) -> None:
        library, playback = self.characters.reference.library, self.characters.reference.playback
        self._direction[ids] = playback.yaw[ids] + angle_of(library.stride[playback.clip[ids]])
        self._speed[ids] = self._wanted or clip_speeds(library)[playback.clip[ids]]

    def observe(self) -> Array:
        turn = self._direction - self.characters.heading
        return np.stack([np.cos(turn), np.sin(turn)], axis=1)

    def reward(self) -> Array:
        progress = np.einsum("ij,ij->i", along(self._direction), self.characters.velocity)
        return np.exp(-SHORTFALL_SCALE * np.maximum(self._speed - progress, 0) ** 2)

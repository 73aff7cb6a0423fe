"""The vector engine behind the `RobotEngine` interface."""

from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.env.engines.vector.model import build_model
from deepmimic.env.engines.vector.robot.contacts import RobotWork
from deepmimic.env.engines.vector.robot.model import (
    HELD,
    OWN_COLUMNS,
    WORK_COLUMNS,
    build_robot_model,
    own_numbers,
)
from deepmimic.env.engines.vector.robot.step import step_robots
from deepmimic.env.engines.vector.step import Batch
from deepmimic.env.engines.vector.workspace import allocate_workspace
from deepmimic.env.physics import Physics
from deepmimic.env.scene.ground import FLOOR, Ground, plane_level
from deepmimic.env.variation import Variation, no_variation
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import allocate


class VectorRobotEngine:
    """Implements `RobotEngine`."""

    def __init__(
        self, character: Character, size: int, physics: Physics, ground: Ground = FLOOR
    ) -> None:
        self._character = character
        self._model = build_model(character, physics, plane_level(ground, "vector"))
        self._robot = build_robot_model(character, self._model)
        self._allocate()
        self.pose = np.zeros((size, character.pose_size))
        self.velocity = np.zeros((size, character.velocity_size))
        self.touched = np.zeros((size, len(character.bodies)), bool)
        self.pushes = np.zeros((size, len(character.bodies), 3))
        self.torques = np.zeros((size, len(character.driven)))
        self._contact_codes = 2.0 ** np.arange(len(character.bodies))
        no_caches = np.zeros((size, 0, 0), np.float32)
        self._batch = Batch(self.pose, self.velocity, no_caches, self.touched, self.pushes)
        self._own = np.full((size, len(self._model.parent), OWN_COLUMNS), np.nan, np.float32)
        self._impulses = np.zeros((size, len(self._robot.balls), 3), np.float32)
        self.vary(np.arange(size), no_variation(character, physics, size))

    def _allocate(self) -> None:
        work = allocate_workspace(self._model, len(self._robot.balls))
        count, own = len(work.constraints), allocate(len(self._model.parent), WORK_COLUMNS)
        impulses = allocate(len(self._robot.balls), 3)
        self._memory: Any = work, RobotWork(own, allocate(count, 3), impulses, np.zeros(count, int))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memory": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._allocate()

    def vary(self, ids: Array, variation: Variation) -> None:
        self._own[ids, :, :HELD] = own_numbers(self._character, self._model, variation)

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        self.pose[ids], self.velocity[ids], self.touched[ids] = pose[ids], velocity[ids], False
        self._own[ids, :, HELD], self._impulses[ids] = np.nan, 0

    def step(self, targets: Array, ids: Array) -> None:
        # A group works on every contact that any of its lanes has, so put like with like.
        ids = ids[np.argsort(self.touched[ids] @ self._contact_codes, kind="stable")]
        models, (work, extra) = (self._model, self._robot), self._memory
        step_robots(
            *models, work, extra, self._batch, self._own, self._impulses, self.torques, targets, ids
        )

    def close(self) -> None:
        pass

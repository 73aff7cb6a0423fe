"""The vector engine behind the `Engine` interface."""

from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.env.engines.vector.model import build_model
from deepmimic.env.engines.vector.step import Batch, step_characters
from deepmimic.env.engines.vector.workspace import CACHE_COUNT, allocate_workspace
from deepmimic.env.physics import STOCK_PHYSICS, Physics
from deepmimic.env.scene.ball import Ball
from deepmimic.env.scene.courses import as_courses
from deepmimic.env.scene.ground import FLOOR, Ground
from deepmimic.util.arrays import Array


class VectorEngine:
    """Implements `Engine`."""

    def __init__(
        self,
        character: Character,
        size: int,
        physics: Physics = STOCK_PHYSICS,
        ground: Ground = FLOOR,
        ball: Ball | None = None,
    ) -> None:
        courses = as_courses(ground, size, "vector")
        self._model, self._scene = build_model(character, physics, courses.layout.floor), None
        if ball or courses is ground:
            from deepmimic.env.engines.vector.scene.stepper import SceneStepper

            self._scene = SceneStepper(character, self._model, courses, ball)
        self._memory = allocate_workspace(self._model)
        self.pose = np.zeros((size, character.pose_size))
        self.velocity = np.zeros((size, character.velocity_size))
        self.touched = np.zeros((size, len(character.bodies)), bool)
        self.pushes = np.zeros((size, len(character.bodies), 3))
        self._contact_codes = 2.0 ** np.arange(len(character.bodies))
        caches = np.zeros((size, len(self._model.shapes), CACHE_COUNT + 1), np.float32)
        self._batch = Batch(self.pose, self.velocity, caches, self.touched, self.pushes)

    def __getstate__(self) -> dict[str, Any]:
        """Copied working memory would lose its alignment, and may not fit the next processor."""
        return {**vars(self), "_memory": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._memory = allocate_workspace(self._model)

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        self.pose[ids], self.velocity[ids], self.touched[ids] = pose[ids], velocity[ids], False
        self._batch.caches[ids] = 0
        if self._scene:
            self._scene.forget(ids)

    def copy_rows(self, sources: Array, ids: Array) -> None:
        """With their contacts. Only on a plane without a ball."""
        for array in self._batch:
            array[ids] = array[sources]

    def step(self, targets: Array, ids: Array) -> None:
        # A group works on every contact that any of its lanes has, so put like with like.
        ids = ids[np.argsort(self.touched[ids] @ self._contact_codes, kind="stable")]
        if self._scene:
            self._scene.step(self._batch, targets, ids)
        else:
            step_characters(self._model, self._memory, self._batch, targets, ids)

    def close(self) -> None:
        pass

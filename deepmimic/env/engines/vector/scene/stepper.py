"""The scene of a batch in the vector engine: its constants, its lasting contacts, and its step."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import ROTATION, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.env.engines.vector.model import Model
from deepmimic.env.engines.vector.scene.step import step_in_scene
from deepmimic.env.engines.vector.scene.workspace import (
    BOX_SLOTS,
    COUNT,
    SLOTS,
    BallModel,
    SceneState,
    allocate_scene,
)
from deepmimic.env.engines.vector.step import Batch
from deepmimic.env.engines.vector.workspace import CACHE_POINTS, allocate_workspace
from deepmimic.env.scene.ball import BALL_COLUMNS, Ball
from deepmimic.env.scene.courses import Courses
from deepmimic.util.arrays import Array
from deepmimic.util.vectors import inverse, quaternion_at, rotate


def _ball_model(character: Character, model: Model, ball: Ball | None) -> BallModel:
    if not ball:
        return BallModel(0.0, 1.0, 0, np.zeros(3), np.zeros(len(model.shapes), bool))
    body = int(model.link_body[ball.holder])
    bodies = posed(character, zero_pose(character)[None]).bodies[0]
    hand, carrier = bodies[ball.holder], bodies[model.link_body.tolist().index(body)]
    grip = rotate(quaternion_at(hand, ROTATION), ball.grip)
    grip = rotate(inverse(quaternion_at(carrier, ROTATION)), grip)
    collides = ~np.isin(model.shape_link, ball.passes_through)
    return BallModel(
        float(ball.radius),
        float(ball.mass),
        body,
        model.link_center[ball.holder] + np.array(grip),
        collides,
    )


class SceneStepper:
    def __init__(
        self, character: Character, model: Model, courses: Courses, ball: Ball | None
    ) -> None:
        size, shapes = len(courses.current), len(model.shapes)
        self._model, self._courses, self._ball = model, courses, _ball_model(character, model, ball)
        self._state = SceneState(
            np.zeros((size, shapes, SLOTS, COUNT + 1), np.float32),
            np.full((size, shapes, BOX_SLOTS), -1),
            ball.state if ball else np.zeros((size, BALL_COLUMNS)),
            ball.held if ball else np.zeros(size, bool),
        )
        self.allocate()

    def allocate(self) -> None:
        """New working memory, which a copy needs."""
        # The ball's rows pass through two more joints than any other's, so they count double.
        shapes = len(self._model.shapes)
        points = CACHE_POINTS * (SLOTS + 1) * shapes + 2 * (shapes + SLOTS + 7)
        self._memory = allocate_workspace(self._model, points, free_rows=2)
        self._scene, self._index = allocate_scene(self._model)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_memory": None, "_scene": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.allocate()

    def forget(self, ids: Array) -> None:
        self._state.boxes[ids], self._state.caches[ids, :, BOX_SLOTS, COUNT] = -1, 0

    def step(self, batch: Batch, targets: Array, ids: Array) -> None:
        step_in_scene(
            self._model, self._memory, batch, self._courses.layout, self._ball, self._state,
            self._scene, self._index, targets, ids,
        )  # fmt: skip

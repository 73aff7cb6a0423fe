"""A reference for one character that shows a timeline, whose future may change at any moment."""

import math
from collections.abc import Callable

import numpy as np

from deepmimic.anim.kinematics import empty_state, place_bodies
from deepmimic.anim.live.timeline import Timeline
from deepmimic.anim.pose_changes import changes, moved
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.references.reference import LOOK_AHEAD
from deepmimic.util.arrays import Array

# Metres. A character keeps about so far off its reference, and to forgive that would bend its path.
TOLERATED_GAP = 0.15


def frames_needed(rate: int) -> int:
    """Of a timeline: up to the furthest look ahead, and one more for the velocity there."""
    return int(max(LOOK_AHEAD) * rate + 1e-6) + 2


class LiveReference:
    """Implements `Reference`. `plan` is called before each frame is shown.

    It stays within `max_drift` metres of the character, and each second it forgives the share `forgiving` of
    what the gap is beyond `tolerated_gap`.
    """

    def __init__(
        self,
        timeline: Timeline,
        ground: Ground,
        max_drift: float,
        forgiving: float = 0.0,
        plan: Callable[[], None] = lambda: None,
    ) -> None:
        self._timeline, self._ground, self._plan = timeline, ground, plan
        self._max_drift, self._least_share = max_drift, forgiving / timeline.rate
        self.tolerated_gap = TOLERATED_GAP
        self.state, self.phase = empty_state(timeline.character, 1), np.zeros(1)
        self.show()

    def show(self) -> None:
        """Take up the timeline's present window."""
        timeline, state = self._timeline, self.state
        self._poses = poses = timeline.window()
        state.ground[:] = self._ground.height(poses[:1, 0], poses[:1, 2], np.arange(1))
        poses[:, 1] += state.ground
        self._velocities = changes(timeline.character, poses[:-1], poses[1:]) * timeline.rate
        state.pose[0], state.velocity[0] = poses[0], self._velocities[0]
        place_bodies(timeline.character.skeleton, state, np.arange(1))

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        rate = self._timeline.rate
        frame = int(seconds * rate + 1e-6)
        poses, velocities = self._poses[frame : frame + 1], self._velocities[frame : frame + 1]
        if (beyond := seconds - frame / rate) > 1e-6:
            poses = moved(self._timeline.character, poses, beyond * velocities)
        return poses, velocities

    def advance(self, ids: Array, poses: Array) -> None:
        timeline = self._timeline
        timeline.advance()
        gap = poses[0, 0:3:2] - timeline.position
        distance = math.hypot(*gap)
        forgiven = max(
            distance - self._max_drift, self._least_share * (distance - self.tolerated_gap)
        )
        if forgiven > 0:
            timeline.position += forgiven / distance * gap
        self._plan()
        self.show()

    def anchor(self, ids: Array, poses: Array) -> None:
        self._timeline.move_to(poses[0])
        self._plan()
        self.show()

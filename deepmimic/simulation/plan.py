"""What a search is to follow, and what happens to the character meanwhile."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, body_heights
from deepmimic.anim.kinematics import CENTER, empty_state, place_bodies, posed
from deepmimic.anim.pose_changes import changes, moved
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.runtime.references.live_reference import frames_needed
from deepmimic.simulation.resampling import splined
from deepmimic.util.arrays import Array

RATE = STOCK_PHYSICS.actions_per_second
AHEAD = frames_needed(RATE)
TICKS = 4  # In an action. At each, the helping force is worked out again.


class Plan(NamedTuple):
    """A row for each action and one more, except that `poses` go on for AHEAD rows beyond."""

    poses: Array
    levels: Array  # The height of what the character stands on.
    carried: Array  # From 0 to 1: how far the take flies or swims.
    seated: Array  # From 0 to 1.
    pushes: Array  # (rows, bodies, 3): the hits, in newtons.
    strengths: Array  # (rows, bodies): of each one's joint, from 0 for limp.
    held: Array  # From 0 to 1: the share of its assist that is left around a hit.
    least: Array  # Assist, from 0 to 1. The search may use any from this to `most`.
    most: Array
    boxes: Array  # As a `Course` has them.
    leeways: Array  # See `leeways_along`.
    # Whether a wide search is to come before any assist, as it can keep within those.
    searches_first: bool

    @property
    def is_hit(self) -> Array:
        return np.abs(self.pushes).sum(axis=(1, 2)) > 0

    @property
    def steps(self) -> int:
        return len(self.levels) - 1


class ShownTake:
    """Implements as much of `Reference` as a policy reads, for lanes that are all at one frame of a plan."""

    def __init__(self, character: Character, plan: Plan, lanes: int) -> None:
        self._character, self._plan = character, plan
        self.state, self.phase = empty_state(character, lanes), np.zeros(lanes)
        self.velocities = changes(character, plan.poses[:-1], plan.poses[1:]) * RATE
        frames = np.arange(len(plan.poses))
        self._ticks = splined(character, frames, plan.poses, np.arange(frames[-1] * TICKS) / TICKS)
        self._tick_velocities = changes(character, self._ticks[:-1], self._ticks[1:]) * RATE * TICKS
        self._centers = np.concatenate(
            [
                posed(character, part).bodies[:, :, CENTER : CENTER + 3].copy()
                for part in np.array_split(self._ticks, 1 + len(self._ticks) // 2000)
            ]
        )
        self.centers = self._centers[::TICKS]  # (frames, bodies, 3)
        lowest = body_heights(character, plan.poses[: plan.steps + 1]).min(axis=1)
        self.in_air = ((lowest - plan.levels) / SUPPORT_HEIGHT - 0.5).clip(0, 1)
        self._frame, self._shifts = 0, np.zeros((lanes, 3))

    def joints(self, tick: int) -> tuple[Array, Array]:
        """The pose, and the velocity that leads to the next tick's."""
        return self._ticks[tick], self._tick_velocities[tick]

    def moves(self, tick: int) -> Array:
        """(3, bodies, 3): each centre's place, velocity and acceleration."""
        now, after = self._centers[tick : tick + 2]
        before, rate = self._centers[tick - 1] if tick else 2 * now - after, RATE * TICKS
        return np.array([now, (after - before) * (rate / 2), (after + before - 2 * now) * rate**2])

    def show(self, frame: int, shifts: Array, ids: Array) -> None:
        """Moved by (lanes, 3) metres."""
        self._frame, self._shifts, state = frame, shifts, self.state
        state.pose[:], state.velocity[:] = self.ahead(ids, 0.0)
        state.ground[:] = self._plan.levels[frame]
        place_bodies(self._character.skeleton, state, ids)

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        whole = int(seconds * RATE + 1e-6)
        frame = slice(self._frame + whole, self._frame + whole + 1)
        pose, velocity = self._plan.poses[frame], self.velocities[frame]
        if (beyond := seconds - whole / RATE) > 1e-6:
            pose = moved(self._character, pose, beyond * velocity)
        poses = pose.repeat(len(self._shifts), axis=0)
        poses[:, :3] += self._shifts
        return poses, velocity.repeat(len(poses), axis=0)

"""How well each lane keeps to its take: what that costs, and when it is not well enough."""

from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.bodies.layout import HEAD, body_size, stature
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER
from deepmimic.anim.pose_changes import axis_heights
from deepmimic.env.tasks.fidelity import FIDELITY_TERMS, fidelity_terms
from deepmimic.runtime.falls import FallRule, measure_gaps
from deepmimic.simulation.lanes import Lanes
from deepmimic.simulation.plan import RATE
from deepmimic.util.arrays import Array

# Lengths are at the stock humanoid's size.
FALLEN = FallRule(mean_gap=0.35, uprightness=0.3, drop=0.4)
TOPPLING = FallRule(mean_gap=0.3, uprightness=0.8, drop=0.25)  # At the last frame.
HEAD_DROP = 0.7  # A cartoon can lie on its big head with its pelvis hardly lower than before.

QUICK_SPEED = 1.2  # m/s about the centre.
TERM_WEIGHTS = np.array([0.0, 0.3, 0.3, 0.2])  # Of FIDELITY_TERMS.
POSE_COST, HEIGHT_COST, PATH_COST = 25.0, 10.0, 1.0  # For each metre.
LEEWAY_COST = 0.3  # For each leeway by which the path is left, where that is more.
LYING_HEIGHT, LYING_TILT = 0.35, 0.5  # Of the pelvis: metres under it, and its own up axis's Y.
END_WEIGHT = 3.0  # A hand or a foot against another body. The eye follows them.


class Verdict(NamedTuple):
    rewards: Array
    fallen: Array
    astray: Array


class Judge:
    def __init__(self, lanes: Lanes) -> None:
        self._lanes, size, character = lanes, len(lanes.slack), lanes.character
        self._gaps, self._terms = np.zeros((size, 4)), np.zeros((size, len(FIDELITY_TERMS)))
        self._weights = np.ones(len(character.bodies))
        self._weights[character.skeleton.end_effectors] = END_WEIGHT
        # A body that hangs from a weakened joint is not expected to keep up.
        self._counted = lanes.plan.strengths >= 1
        for index, body in enumerate(character.bodies[1:], 1):
            self._counted[:, index] &= self._counted[:, body.parent]
        # The frame from which the take itself falls, to stay down.
        plan = lanes.plan
        heights = body_heights(character, plan.poses[: plan.steps + 1])[:, 0] - plan.levels
        up = np.flatnonzero(heights > LYING_HEIGHT * body_size(character))
        self._head_drop = HEAD_DROP * stature(character)
        self._fallen, self._toppling = (rule.scaled_for(character) for rule in (FALLEN, TOPPLING))
        falls = (
            len(up) and up[-1] < plan.steps and axis_heights(plan.poses[plan.steps])[1] < LYING_TILT
        )
        self._going_down = up[-1] - RATE // 2 if falls else np.inf
        centers = lanes.take.centers[: lanes.plan.steps + 1]
        middles = self._weights @ centers / self._weights.sum()
        self._speeds = RATE * np.linalg.norm(np.diff(centers - middles[:, None], axis=0), axis=2)
        peaks = scipy.ndimage.maximum_filter1d(self._speeds.max(axis=1), 2 * RATE + 1)
        own_peaks = scipy.ndimage.maximum_filter1d(self._speeds, 5, axis=0)
        self._quick = self._speeds >= np.maximum(0.9 * peaks[:, None], own_peaks).clip(QUICK_SPEED)

    def places(self) -> Array:
        """(lanes, bodies, 3): the bodies' centres."""
        return self._lanes.state.bodies[self._lanes.ids, :, CENTER : CENTER + 3]

    def verdict(self, frame: int, earlier: Array) -> Verdict:
        """On lanes that have stepped from the `places` `earlier` to that frame."""
        lanes, plan, count = self._lanes, self._lanes.plan, len(self._lanes.ids)
        own, shown = self.places(), lanes.take.state
        weights = self._weights * self._counted[frame]
        weights /= weights.sum()
        gaps = own - lanes.take.centers[frame]
        shift = weights @ gaps
        pose = np.linalg.norm(gaps - shift[:, None], axis=2) @ weights
        path = np.linalg.norm((shift - lanes.slack[:count])[:, ::2], axis=1)
        most_pose, most_height, most_path, speed_share = plan.leeways[frame]
        astray = (pose > most_pose) | (np.abs(shift[:, 1]) > most_height) | (path > most_path)
        moves = own - earlier
        moves = RATE * (moves - (weights @ moves)[:, None])
        if (quick := self._quick[frame - 1] & self._counted[frame]).any():
            speeds = np.linalg.norm(moves[:, quick], axis=2)
            astray |= (speeds < speed_share * self._speeds[frame - 1, quick]).any(axis=1)
        measure_gaps(lanes.state, shown, lanes.ids, self._gaps)
        rule = self._toppling if frame == plan.steps else self._fallen
        head_down = (gaps[:, HEAD, 1] < -self._head_drop) & self._counted[frame, HEAD]
        down = rule.holds(self._gaps[:count]) | head_down
        fallen = (down & (frame < self._going_down)) | ~np.isfinite(pose)
        fidelity_terms(lanes.character.skeleton, lanes.state, shown, lanes.ids, self._terms, 0)
        rewards = (
            self._terms[:count] @ TERM_WEIGHTS
            - POSE_COST * pose
            - HEIGHT_COST * np.abs(shift[:, 1])
        )
        rewards -= max(PATH_COST, LEEWAY_COST / most_path) * np.hypot(shift[:, 0], shift[:, 2])
        return Verdict(np.nan_to_num(rewards), fallen, astray)

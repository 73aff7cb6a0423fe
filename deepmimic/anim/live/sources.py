"""What a timeline can play."""

from typing import Protocol

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import sample_poses
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import changes, moved, turned
from deepmimic.util.arrays import Array

# Past the last pose that was fed, its velocity dies away over this many seconds: the travel's, and the rest's.
COASTING = (0.5, 0.12)
LONGEST_FLIGHT = 1.0  # Seconds. So within that time, some body has touched the floor.


class Source(Protocol):
    def poses(self, times: Array) -> Array:
        """(n, pose size) in the source's own world. `times` are its next frames, in seconds since it began."""


class ClipSource:
    """A clip from `start` seconds on. One that ends holds its last pose."""

    def __init__(self, character: Character, motion: Motion, start: float = 0.0) -> None:
        self._character, self._motion, self._start = character, motion, start
        self._library = build_library(character, [motion])

    def poses(self, times: Array) -> Array:
        times, motion = times + self._start, self._motion
        poses = sample_poses(self._character, self._library, times)
        if not motion.loops or not (turn := self._library.turn[0]):
            return poses
        # Round a bend, each cycle's stride is turned further. As complex numbers, they make a geometric series.
        cycles, stride = np.floor(times / motion.length), self._library.stride[0]
        poses[:, :3] -= cycles[:, None] * stride + motion.poses[0, :3] * [1, 0, 1]
        travel = complex(stride[0], -stride[2]) * np.expm1(1j * turn * cycles) / np.expm1(1j * turn)
        poses = turned(poses, turn * cycles)
        poses[:, 0] += travel.real + motion.poses[0, 0]
        poses[:, 2] += motion.poses[0, 2] - travel.imag
        return poses


class PoseStream:
    """Poses that arrive one by one. It forgets those that are past.

    Their floor may be at any height. It is taken to be the lowest that any body has lately been.
    """

    def __init__(self, character: Character, first: Array) -> None:
        self._character, self._times, self._poses = character, np.zeros(0), first[None][:0]
        self._lows = np.zeros((0, 2))  # Times, and the lowest body's height at each.
        self.add(0.0, first)

    def add(self, time: float, pose: Array) -> None:
        """It replaces any that are due as late or later."""
        ages = time - self._lows[:, 0]
        lowest = body_heights(self._character, pose[None]).min()
        recent = self._lows[(ages > 1e-6) & (ages <= LONGEST_FLIGHT)]
        self._lows = np.vstack([recent, [time, lowest]])
        kept = self._times < time - 1e-6
        self._times = np.append(self._times[kept], time)
        self._poses = np.vstack([self._poses[kept], pose])
        self._poses[-1, 1] -= self._lows[:, 1].min()

    def poses(self, times: Array) -> Array:
        past = max(int(np.searchsorted(self._times, times[0])) - 2, 0)
        self._times, self._poses = known, poses = self._times[past:], self._poses[past:]
        if len(known) == 1:
            return np.repeat(poses, len(times), axis=0)
        rates = changes(self._character, poses[:-1], poses[1:]) / np.diff(known)[:, None]
        frames = (np.searchsorted(known, times, "right") - 1).clip(0, len(rates) - 1)
        spans = np.full(rates.shape[1], COASTING[1])
        spans[[0, 2]] = COASTING[0]
        beyond = -spans * np.expm1(np.minimum(known[-1] - times, 0)[:, None] / spans)
        elapsed = (times.clip(known[0], known[-1]) - known[frames])[:, None] + beyond
        return moved(self._character, poses[frames], rates[frames] * elapsed)

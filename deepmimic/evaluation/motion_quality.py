"""Measuring what a viewer notices in a motion that follows a clip: jitter and sliding feet."""

import numpy as np

from deepmimic.anim.kinematics import CENTER
from deepmimic.anim.stance import stands
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.util.arrays import Array

# The clip holds an end effector on the ground if its centre is this low and this slow, in metres and m/s.
LOW, STILL = 0.08, 0.15


class MotionQuality:
    def __init__(self, task: ImitationTask) -> None:
        self._task = task
        # Body centres: (the latest three steps, character and clip, batch, bodies, 3).
        self._places = np.zeros((3, 2, *task.state.bodies.shape[:2], 3))
        self._yaws = np.zeros((3, len(task.steps)))
        self._sums = {"jitter": np.zeros(2), "slide": np.zeros(2)}  # Each with its count.

    def add(self, ids: Array) -> None:
        """Take in the rows that have just stepped and still stand."""
        task, places, playback = self._task, self._places, self._task.clips.playback
        places[1:, :, ids], self._yaws[1:, ids] = places[:2, :, ids], self._yaws[:2, ids]
        for side, state in enumerate((task.state, task.reference.state)):
            places[0, side, ids] = state.bodies[ids, :, CENTER : CENTER + 3]
            places[0, side, ids, :, 1] -= state.ground[ids, None]
        # Sliding or turning the clip to the character is no part of its motion.
        places[0, 1, ids] -= playback.offset[ids, None]
        self._yaws[0, ids] = playback.yaw[ids]
        ids = ids[(task.steps[ids] >= 3) & (np.ptp(self._yaws[:, ids], axis=0) == 0)]
        own, wanted, rate = places[:, 0, ids], places[:, 1, ids], task.physics.actions_per_second
        jerks = np.linalg.norm(np.diff(own - wanted, 2, axis=0), axis=-1) * 1000 * (rate / 30) ** 2
        self._sums["jitter"] += jerks.sum(), jerks.size
        limbs = task.character.skeleton.end_effectors
        speeds, clip_speeds = (
            rate * np.linalg.norm((track[0] - track[1])[:, limbs][..., ::2], axis=-1)
            for track in (own, wanted)
        )
        held = stands(wanted[0][:, limbs, 1], clip_speeds, LOW, STILL)
        self._sums["slide"] += speeds[held].sum(), held.sum()

    def figures(self) -> dict[str, float]:
        """`jitter` is in mm per frame squared at 30 Hz, and `slide` in m/s."""
        return {name: total / count for name, (total, count) in self._sums.items() if count}

"""Choosing where in which clip an episode starts."""

import numpy as np

from deepmimic.anim.library import draw_clips
from deepmimic.env.tasks.reference import LONG_SECONDS, Reference
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND
from deepmimic.util.arrays import Array

RETRY_STEPS = 60  # A fall within this many steps is blamed on the start.
# In a clip over LONG_SECONDS, the hard part may be a small share of it. So REVISIT_SHARE of the
# episodes start REVISIT_LEAD seconds before one of the latest REMEMBERED falls.
REVISIT_SHARE, REVISIT_LEAD, REMEMBERED = 0.2, (0.3, 2.5), 256


class Starts:
    def __init__(self, reference: Reference, retry_share: float) -> None:
        self._library = reference.library
        self._playback = reference.playback
        self._retry_share = retry_share
        self._falls = np.zeros((0, 2))  # Clip and time.

    def anywhere(
        self,
        count: int,
        random: np.random.Generator,
        phases: Array | None,
        test_seconds: float | None,
    ) -> tuple[Array, Array]:
        """Clips and times."""
        library = self._library
        clips = draw_clips(library, count, random)
        if phases is None:
            phases = random.random(count)
            if test_seconds:  # A test of a clip that ends must leave something to perform.
                phases *= np.where(
                    library.loops[clips],
                    1,
                    np.maximum(1 - test_seconds / library.length[clips], 0.5),
                )
        return clips, phases * library.length[clips]

    def practise(
        self,
        ids: Array,
        fallen: Array,
        steps: Array,
        drawn: tuple[Array, Array],
        random: np.random.Generator,
    ) -> tuple[Array, Array]:
        """The `drawn` starts, some moved to where episodes fail. `fallen` and `steps` are the last episodes'."""
        if not self._retry_share:
            return drawn
        (clips, times), length, count = drawn, self._library.length, len(ids)
        last_clips, last_times = self._playback.clip[ids], self._playback.time[ids]
        if (noted := fallen & (length[last_clips] > LONG_SECONDS)).any():
            self._falls = np.vstack([self._falls, np.c_[last_clips, last_times][noted]])[
                -REMEMBERED:
            ]
        if len(self._falls):
            chosen = random.random(count) < REVISIT_SHARE
            fall_clips, fall_times = self._falls[random.integers(len(self._falls), size=count)].T
            clips = np.where(chosen, fall_clips.astype(np.int64), clips)
            before = np.maximum(fall_times - random.uniform(*REVISIT_LEAD, count), 0)
            times = np.where(chosen, before % length[clips], times)
        # Hard starts, such as in mid-air, are over quickly and would otherwise get little practice.
        retry = fallen & (steps <= RETRY_STEPS) & (random.random(count) < self._retry_share)
        clips = np.where(retry, last_clips, clips)
        nearby = last_times - (steps + random.uniform(-1, 1, count)) / ACTIONS_PER_SECOND
        return clips, np.where(retry, nearby.clip(0, length[clips]), times)

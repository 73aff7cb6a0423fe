"""Choosing where in which clip an episode starts."""

import numpy as np

from deepmimic.anim.library import draw_clips
from deepmimic.env.tasks.episodes import EpisodeRules
from deepmimic.runtime.references.clip_reference import LONG_SECONDS, ClipReference
from deepmimic.util.arrays import Array

RETRY_STEPS = 60  # A fall within this many steps is blamed on the start.
# In over LONG_SECONDS of clips, the hard parts may be a small share. So some episodes start
# REVISIT_LEAD seconds before one of the latest REMEMBERED falls.
REVISIT_LEAD, REMEMBERED = (0.3, 2.5), 256
FEWEST_OF_A_CLIP = 3


def latest_falls(falls: Array, clips: int) -> Array:
    """Of rows of clip and time, oldest first, those to remember.

    Each clip has a quota. Without one, a few that are impossible soon take nearly all the practice.
    """
    order = np.argsort(falls[:, 0], kind="stable")
    grouped = falls[order, 0]
    later = np.searchsorted(grouped, grouped, "right") - np.arange(len(falls))
    kept = np.sort(order[later <= max(REMEMBERED // clips, FEWEST_OF_A_CLIP)])
    return falls[kept[-max(REMEMBERED, clips) :]]


class Starts:
    def __init__(
        self,
        reference: ClipReference,
        rules: EpisodeRules,
        always_revisits: bool = False,
        in_turn: tuple[int, ...] = (),
    ) -> None:
        """If there are clips `in_turn`, the rows take those one after another, and no others."""
        self._in_turn = np.array(in_turn, np.int64)
        self.reference, self.rules = reference, rules
        self._library, self._playback = reference.library, reference.playback
        self._retry_share = rules.settings.retry_share * rules.follows_clip
        self._revisits = always_revisits or self._library.length.sum() > LONG_SECONDS
        self._falls = np.zeros((0, 2))  # Clip and time.

    def begin(
        self,
        ids: Array,
        random: np.random.Generator,
        phases: Array | None,
        clips: Array | None,
        last: tuple[Array, Array] | None,
    ) -> Array:
        """Start the reference, and return the seconds until each motion is over, which may be infinite.

        `last` says of the rows' last episodes whether they fell and how many steps they took. A test gives None.
        """
        rules, library = self.rules, self._library
        if clips is None and len(self._in_turn):
            clips = self._in_turn[ids % len(self._in_turn)]
        if last and not rules.settings.random_starts:
            phases = np.zeros(len(ids))
        clips, times = self.anywhere(
            len(ids), random, phases, None if last else rules.test_seconds, clips
        )
        if last and rules.settings.random_starts and not len(self._in_turn):
            clips, times = self.practise(ids, *last, (clips, times), random)
        yaws = (
            random.uniform(-np.pi, np.pi, len(ids)) if rules.settings.enable_rand_rot_reset else 0.0
        )
        self.reference.start(ids, clips, times, yaws)
        remaining = library.length[clips] + rules.settings.hold_end_frame * bool(last) - times
        return np.where(library.loops[clips] | (not rules.follows_clip), np.inf, remaining)

    def anywhere(
        self,
        count: int,
        random: np.random.Generator,
        phases: Array | None,
        test_seconds: float | None,
        clips: Array | None = None,
    ) -> tuple[Array, Array]:
        """(count,) clips, and times in them in seconds."""
        library = self._library
        clips = draw_clips(library, count, random) if clips is None else clips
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
        if self._revisits and fallen.any():
            falls = np.column_stack([last_clips, last_times])[fallen]
            self._falls = latest_falls(np.vstack([self._falls, falls]), len(length))
        if len(self._falls):
            chosen = random.random(count) < self.rules.settings.revisit_share
            fall_clips, fall_times = self._falls[random.integers(len(self._falls), size=count)].T
            clips = np.where(chosen, fall_clips.astype(np.int64), clips)
            before = np.maximum(fall_times - random.uniform(*REVISIT_LEAD, count), 0)
            times = np.where(chosen, before % length[clips], times)
        # Hard starts, such as in mid-air, are over quickly and would otherwise get little practice.
        retry = fallen & (steps <= RETRY_STEPS) & (random.random(count) < self._retry_share)
        clips = np.where(retry, last_clips, clips)
        nearby = last_times - (steps + random.uniform(-1, 1, count)) / self.reference.rate
        return clips, np.where(retry, nearby.clip(0, length[clips]), times)

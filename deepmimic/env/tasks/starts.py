"""Choosing where in which clip an episode starts."""

import numpy as np

from deepmimic.anim.library import draw_clips
from deepmimic.env.tasks.episodes import EpisodeRules
from deepmimic.runtime.references.clip_reference import LONG_SECONDS, ClipReference, Playback
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

RETRY_STEPS = 60  # A fall within this many steps is blamed on the start.
# In over LONG_SECONDS of clips, the hard parts may be a small share. So some episodes start
# REVISIT_LEAD seconds before one of the latest REMEMBERED falls.
REVISIT_LEAD, REMEMBERED = (0.3, 2.5), 256
FEWEST_OF_A_CLIP = 3
# With leads: the shares of starts from standing, in training and in tests, and the seconds for which a
# robot must go on standing after its clip.
FROM_STANDING, STAND_SECONDS = (0.15, 0.5), 1.5


def latest_falls(falls: Array, clips: int) -> Array:
    """Of rows of clip and time, oldest first, those to remember.

    Each clip has a quota. Without one, a few that are impossible soon take nearly all the practice.
    """
    order = np.argsort(falls[:, 0], kind="stable")
    grouped = falls[order, 0]
    later = np.searchsorted(grouped, grouped, "right") - np.arange(len(falls))
    kept = np.sort(order[later <= max(REMEMBERED // clips, FEWEST_OF_A_CLIP)])
    return falls[kept[-max(REMEMBERED, clips) :]]


@kernel
def _move_starts(
    lengths: Array, playback: Playback, falls: Array, revisit_share: float, retry_share: float,
    rate: int, ids: Array, fallen: Array, steps: Array, draws: Array, clips: Array, times: Array,
) -> None:  # fmt: skip
    """`draws` has a column of even random numbers for each of `ids`: five, or two if there are no `falls`."""
    for row, env in enumerate(ids):
        draw = draws[:, row]
        # Hard starts, such as in mid-air, are over quickly and would otherwise get little practice.
        if fallen[row] and steps[row] <= RETRY_STEPS and draw[0] < retry_share:
            clip = clips[row] = playback.clip[env]
            nearby = playback.time[env] - (steps[row] + 2 * draw[1] - 1) / rate
            times[row] = min(max(nearby, 0.0), lengths[clip])
        elif len(falls) and draw[2] < revisit_share:
            fall = falls[int(draw[3] * len(falls))]
            lead = REVISIT_LEAD[0] + draw[4] * (REVISIT_LEAD[1] - REVISIT_LEAD[0])
            clip = clips[row] = int(fall[0])
            times[row] = max(fall[1] - lead, 0.0) % lengths[clip]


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
        self._new_falls: list[Array] = []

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
        if rules.has_leads and phases is None:
            times[random.random(len(ids)) < FROM_STANDING[not last]] = 0
        if last and rules.settings.random_starts and not len(self._in_turn):
            clips, times = self.practise(ids, *last, (clips, times), random)
        yaws = (
            random.uniform(-np.pi, np.pi, len(ids)) if rules.settings.enable_rand_rot_reset else 0.0
        )
        self.reference.start(ids, clips, times, yaws)
        held = max(rules.settings.hold_end_frame * bool(last), STAND_SECONDS * rules.has_leads)
        remaining = library.length[clips] + held - times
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
        if self._revisits and fallen.any():
            last = self._playback.clip[ids], self._playback.time[ids]
            falls = np.column_stack(last)[fallen]
            if self.rules.has_leads:  # A fall after the end is practised from before it.
                falls[:, 1] = np.minimum(falls[:, 1], self._library.length[last[0][fallen]])
            self._remember(falls)
        shares = self.rules.settings.revisit_share, self._retry_share
        clips, times = np.array(drawn[0], np.int64), np.array(drawn[1], float)
        _move_starts(
            self._library.length, self._playback, self._falls, *shares, self.reference.rate, ids,
            fallen, steps, random.random((5 if len(self._falls) else 2, len(ids))), clips, times,
        )  # fmt: skip
        return clips, times

    def _remember(self, falls: Array) -> None:
        """Many at a time once there are plenty, since sorting them costs more than a start."""
        self._new_falls.append(falls)
        if len(self._new_falls) > len(self._falls) // 16:
            falls = np.vstack([self._falls, *self._new_falls])
            self._falls, self._new_falls = latest_falls(falls, len(self._library.length)), []

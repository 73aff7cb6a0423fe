"""Telling a run that is slow from one that is stuck."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deepmimic.records import ACTIONS_PER_SECOND
from deepmimic.util.compiled import Array

# Episodes that grew by less than this over the last third of the run have stopped growing.
GROWTH = 1.15


class Advice(NamedTuple):
    stuck: bool
    text: str


def diagnose(lengths: Sequence[float], falls: Array, survival: float) -> Advice | None:
    """Advice for a run whose policy still falls.

    `lengths` is the mean episode length at each iteration, and `falls` counts the recent falls in
    equal parts of the clip.
    """
    known = np.array([length for length in lengths if math.isfinite(length)])
    if not survival < 0.9 or len(known) < 30 or not falls.any():
        return None
    sixths = [part.mean() / ACTIONS_PER_SECOND for part in np.array_split(known, 6)]
    worst = int(falls.argmax())
    where = (
        f"Most falls ({falls[worst] / falls.sum():.0%}) come at phase "
        f"{worst / len(falls):.1f} to {(worst + 1) / len(falls):.1f} of the clip."
    )
    earlier, now = sixths[-3], sixths[-1]
    if now > GROWTH * earlier:
        verdict = f"Slow, not stuck: episodes grew from {earlier:.1f} s to {now:.1f} s."
        return Advice(False, f"{verdict} {where} A larger budget should help.")
    verdict = f"Possibly stuck: episodes last {now:.1f} s and are not growing."
    return Advice(True, f"{verdict} {where} Look at that part with `play`.")

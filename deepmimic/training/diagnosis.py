"""Telling a run that is slow from one that is stuck."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array

# The time between falls must grow by this much over a third of the run to count as progress.
GROWTH = 1.15


class Advice(NamedTuple):
    stuck: bool
    text: str


def diagnose(fall_rates: Sequence[float], falls: Array, survival: float) -> Advice | None:
    """Advice for a run whose policy still falls.

    `fall_rates` is the falls per simulated second at each iteration, and `falls` counts the recent
    ones in equal parts of the clip.
    """
    if not survival < 0.9 or len(fall_rates) < 30 or not falls.any():
        return None
    sixths = np.array_split(np.array(fall_rates), 6)
    if not sixths[-1].any():  # It has stopped falling in training, whatever the tests say.
        return None
    earlier, now = (1 / max(sixths[index].mean(), 1e-3) for index in (-3, -1))
    worst = int(falls.argmax())
    where = (
        f"The largest share of falls ({falls[worst] / falls.sum():.0%}) comes at phase "
        f"{worst / len(falls):.1f} to {(worst + 1) / len(falls):.1f} of the clip."
    )
    if now > GROWTH * earlier:
        verdict = (
            f"Slow, not stuck: the time between falls grew from {earlier:.1f} s to {now:.1f} s."
        )
        return Advice(False, f"{verdict} {where} A larger budget should help.")
    verdict = f"Possibly stuck: the time between falls is {now:.1f} s and not growing."
    return Advice(True, f"{verdict} {where} Look at that part with `play`.")

"""The takes that a general policy does not train on, and its score on them."""

from collections.abc import Sequence
from pathlib import Path

from deepmimic.anim.clip_sets import folder_files
from deepmimic.anim.clip_store import Excerpt
from deepmimic.general.scoring import score_excerpts
from deepmimic.util.errors import InputError, say
from deepmimic.util.files import read_text

MAX_TAKES, KEPT_BACK_PERIOD = 50_000, 10


def split_takes(places: Sequence[Path], leave_out: Path | None) -> tuple[list[Path], list[Path]]:
    """The takes to train on, and those to keep back."""
    takes = [
        take for place in places for take in (folder_files(place) if place.is_dir() else [place])
    ]
    if not 0 < len(takes) <= MAX_TAKES:
        raise InputError(f"{places[0]}: expected 1 to {MAX_TAKES} takes, and found {len(takes)}")
    kept = takes[KEPT_BACK_PERIOD - 1 :: KEPT_BACK_PERIOD]
    if leave_out:
        names = {line.strip().lower() for line in read_text(leave_out).splitlines()}
        kept = [take for take in takes if names & {take.stem.lower(), take.name.lower()}]
        if not 0 < len(kept) < len(takes):
            raise InputError(f"{leave_out}: must name some of the takes, but not all of them")
    return sorted(set(takes) - set(kept)), kept


def kept_back_scores(model: Path, takes: list[Excerpt], samples: int) -> dict[str, float]:
    if not takes:
        return {}
    scores = score_excerpts(model, takes)
    del scores["failures"]
    figures = ", ".join(f"{name} {value:.3g}" for name, value in scores.items())
    say(f"After {samples:,} samples, on {len(takes)} takes that are kept back: {figures}")
    return scores

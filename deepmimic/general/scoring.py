"""Playing excerpts through in the vector engine, on the stock body and level ground."""

from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from deepmimic.anim.clip_store import Excerpt
from deepmimic.anim.live.roaming import STAND
from deepmimic.assembly.problems import clip_problem
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose
from deepmimic.evaluation.whole_clips import score_whole_clips

WIDTH = 256  # Excerpts that are played, and held in memory, at once.


def score_excerpts(model: Path, excerpts: list[Excerpt]) -> dict[str, Any]:
    """As `eval` scores whole clips."""
    flags = {"model_files": model, "motion_file": STAND, "enable_char_contact_fall": False}
    problem = clip_problem(resolve_keywords(Purpose.REPLAY, "general", **flags))
    act = problem.policy(problem.spec()).act
    problem.assets.motions = [excerpt.motion() for excerpt in excerpts]
    del problem.assets.library
    with threadpool_limits(1):
        return score_whole_clips(problem, act, "vector", WIDTH)


def failures(model: Path, excerpts: list[Excerpt]) -> dict[Excerpt, float]:
    """The seconds at which the policy falls, in those that it does not finish."""
    by_length, found = (
        sorted(excerpts, key=lambda own: own.last - own.first),
        dict[Excerpt, float](),
    )
    for first in range(0, len(by_length), WIDTH):
        part = by_length[first : first + WIDTH]
        found |= {
            part[own["clip"]]: own["seconds"] for own in score_excerpts(model, part)["failures"]
        }
    return found

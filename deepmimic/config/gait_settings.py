"""The keys that give the roaming character takes of the user's own."""

from dataclasses import dataclass

from deepmimic.util.arguments import Argument
from deepmimic.util.options import Group, Mark, option

_MARKS = Mark.REPLAY, Mark.UNSAVED


def _take(argument: Argument) -> Argument:
    if not 1 <= len(argument.words) <= 2 or not all(argument.words):
        raise ValueError("a take of the rig, a file, or a file and one of its takes")
    return argument


@dataclass(frozen=True)
class GaitSettings(Group):
    idle: Argument | None = option(
        None, _take, "for --scene roam: a take of the rig, or FILE [TAKE], to stand in", *_MARKS
    )
    walk: Argument | None = option(None, _take, "the same, to walk with", *_MARKS)
    run: Argument | None = option(None, _take, "the same, to run with", *_MARKS)

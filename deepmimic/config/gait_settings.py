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
    HEADING = "The roaming character's takes"

    idle: Argument | None = option(
        None,
        _take,
        "The take to stand in under --scene roam: one of the rig's by name, or FILE [TAKE].",
        *_MARKS,
    )
    walk: Argument | None = option(
        None, _take, "The take to walk with, given in the same way.", *_MARKS
    )
    run: Argument | None = option(
        None, _take, "The take to run with, given in the same way.", *_MARKS
    )

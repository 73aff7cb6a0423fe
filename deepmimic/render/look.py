"""The flags that say how a video looks."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deepmimic.util.arguments import Argument
from deepmimic.util.options import Group, choice, number, option, several

# Degrees round from the character's right towards its front, and above the level.
VIEWS = {
    "corner": (30.0, 12.0),
    "side": (0.0, 6.0),
    "front": (90.0, 8.0),
    "back": (-90.0, 15.0),
    "top": (0.0, 75.0),
}
MOVIE_SIZE, GIF_SIZE = (1280, 720), (640, 360)


class Look(NamedTuple):
    size: tuple[int, ...] = MOVIE_SIZE
    view: tuple[float, ...] = VIEWS["corner"]
    reference: str = "none"


def _size(argument: Argument) -> tuple[int, ...]:
    words = " ".join(argument.words).lower().replace("x", " ").split()
    sides = several(number(16, 4096, True))(Argument(words, argument.place))
    if len(sides) != 2 or any(side % 2 for side in sides):
        raise ValueError("an even width and height, such as 1280 720")
    return sides


def _view(argument: Argument) -> tuple[float, ...]:
    if (name := " ".join(argument.words).lower()) in VIEWS:
        return VIEWS[name]
    try:
        turn, rise = several(number(-360, 360))(argument)
    except ValueError:
        rise = -1
    if not 0 <= rise < 90:
        raise ValueError(f"one of {', '.join(VIEWS)}, or degrees round and degrees up from 0 to 89")
    return turn, rise


@dataclass(frozen=True)
class LookOptions(Group):
    HEADING = "How it looks"

    size: tuple[int, ...] | None = option(
        None, _size, "The video's width and height (default: 1280 720, or 640 360 for a GIF)."
    )
    view: tuple[float, ...] = option(
        VIEWS["corner"],
        _view,
        f"Where the camera is: {', '.join(VIEWS)}, or two angles in degrees, round and up.",
    )
    reference: str | None = option(
        None,
        choice(["beside", "behind", "none"]),
        "Where the video draws the original motion: beside, behind or none.",
    )

    def for_video(self, path: Path, reference: str) -> Look:
        """`reference` is the command's own default."""
        size = GIF_SIZE if path.suffix.lower() == ".gif" else MOVIE_SIZE
        return Look(self.size or size, self.view, self.reference or reference)

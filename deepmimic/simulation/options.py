"""The flags of `deepmimic simulate`."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.render.look import LookOptions
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError
from deepmimic.util.options import (
    boolean,
    destination,
    existing,
    fields_of,
    number,
    option,
    several,
    text,
)

MAX_EXTENSION = 600  # Seconds.


def _assist(argument: Argument) -> float | None:
    if [word.lower() for word in argument.words] == ["auto"]:
        return None
    try:
        return float(number(0, 1)(argument))
    except ValueError:
        raise ValueError("a number from 0 to 1, or auto") from None


def _interval(argument: Argument) -> tuple[float, ...]:
    times = several(number(0))(argument)
    if len(times) != 2 or times[0] >= times[1]:
        raise ValueError("the seconds at which it starts and ends")
    return tuple(times)


@dataclass(frozen=True)
class SimulateOptions(Overrides):
    HEADING = "Time and seeds"

    output: Path | None = option(
        None,
        destination,
        "Where to write the result: a .bvh, .glb or .vrma file, or a folder for a folder of takes.",
    )
    video: Path | None = option(
        None,
        destination,
        "Also draw the take before and after: an .mp4 or .gif file, or a folder for a folder of takes.",
    )
    assist: float | None = option(
        None,
        _assist,
        "The helping force, from 0 for pure physics to 1 (default: auto, the least that keeps the take).",
    )
    extend: float = option(
        0.0, number(0, MAX_EXTENSION), "Go on for this many seconds past the take's end."
    )
    get_up: bool = option(False, boolean, "After a fall, get up and go on with the take.")
    interval: tuple[float, ...] | None = option(
        None, _interval, "Simulate only between these two times, in seconds."
    )
    parts: tuple[str, ...] | None = option(
        None, several(text), "Change only these parts, such as arms."
    )
    in_place: bool = option(False, boolean, "Take all travel out of the result.")
    restore_travel: bool = option(
        False, boolean, "Make a take that steps on the spot travel as far as its feet say."
    )
    onto: Path | None = option(
        None, existing("characters"), "Put the result on the rig in this other file."
    )
    character_files: Path | None = option(
        None,
        existing("characters"),
        "Simulate the body of this rig or character file (default: the rig's own).",
    )
    all_takes: bool = option(
        False, boolean, "Simulate every take in the file, and write them into one .glb."
    )
    terrain: Path | None = option(
        None,
        existing("terrains"),
        "A file of boxes to sit and stand on (default: worked out from the take).",
    )
    max_time: float = option(
        200.0,
        number(0, 1e6),
        "Seconds to spend on each file, after which the rest is finished in a hurry (default: 200).",
    )
    num_workers: int | None = option(
        None,
        number(1, 4096, True),
        "Processes for a folder or for --all_takes (default: one for each core, up to 16).",
    )
    rand_seed: int = option(
        0, number(0, 2**40, True), "The seed. Another one gives another performance (default: 0)."
    )


# The result keeps the source's own axes and size, and is no robot's clip.
_UNUSED = "facing", "scale", "quaternion_order", "joint_order"
FLAGS = [flag for flag in fields_of(SimulateOptions, LookOptions) if flag not in _UNUSED]
# Flags that contradict each other.
_EXCLUSIVE = (
    ("in_place", "restore_travel"),
    ("take", "all_takes"),
    *(("interval", other) for other in ("extend", "get_up", "onto", "restore_travel", "in_place")),
    *(("parts", other) for other in ("get_up", "onto")),
)


def check_together(options: SimulateOptions) -> None:
    if not (options.output or options.video):
        raise InputError("Say where the result goes, with -o or --video.")
    for first, second in _EXCLUSIVE:
        if getattr(options, first) and getattr(options, second):
            raise InputError(f"--{first} does not go with --{second}")

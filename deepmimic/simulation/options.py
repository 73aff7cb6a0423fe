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
    output: Path | None = option(
        None, destination, "or -o: a .bvh, .glb or .vrma file; for a folder, a folder"
    )
    video: Path | None = option(
        None, destination, "an .mp4 or .gif of before and after; for a folder, a folder"
    )
    assist: float | None = option(
        None,
        _assist,
        "a helping force, from 0 for pure physics to 1 (auto: the least that will do)",
    )
    extend: float = option(
        0.0, number(0, MAX_EXTENSION), "seconds to go on past the take's end (0)"
    )
    get_up: bool = option(False, boolean, "after a fall, get up and go on with the take (false)")
    interval: tuple[float, ...] | None = option(
        None, _interval, "the seconds between which it is simulated (all of it)"
    )
    parts: tuple[str, ...] | None = option(
        None, several(text), "the only parts that change, such as arms (all)"
    )
    in_place: bool = option(False, boolean, "take any travel out of the result (false)")
    restore_travel: bool = option(False, boolean, "a take that steps on the spot travels (false)")
    onto: Path | None = option(
        None, existing("characters"), "another rig's file, to put the result on"
    )
    character_files: Path | None = option(
        None, existing("characters"), "a rig or a character file, for the body (the rig's own)"
    )
    all_takes: bool = option(False, boolean, "every take of the file, into one .glb (false)")
    terrain: Path | None = option(
        None, existing("terrains"), "a file of boxes to sit and stand on (inferred)"
    )
    max_time: float = option(
        200.0,
        number(0, 1e6),
        "seconds for each file, after which it finishes with no more search (200)",
    )
    num_workers: int | None = option(
        None, number(1, 4096, True), "for a folder or all takes (all cores, up to 16)"
    )
    rand_seed: int = option(0, number(0, 2**40, True), "seed (0)")


# The result keeps the source's own axes and size, and is no robot's clip.
_UNUSED = "facing", "scale", "quaternion_order", "joint_order"
FLAGS = [flag for flag in fields_of(SimulateOptions, LookOptions) if flag not in _UNUSED]
# The help gives the command's own first.
FLAGS.sort(key=lambda flag: flag in fields_of(Overrides) and flag != "restore_travel")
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

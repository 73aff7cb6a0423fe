"""The verbs and flags of `deepmimic motion`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.formats.choice import QUATERNION_ORDERS
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.roles import ROLES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.cli.help import COMMON, flags_in, page, paragraph, sections
from deepmimic.util.errors import program
from deepmimic.util.options import (
    Group,
    boolean,
    choice,
    destination,
    fields_of,
    number,
    option,
    text,
)


class Verb(NamedTuple):
    purpose: str
    example: str
    common: str  # The flags that its help opens with.
    flags: tuple[str, ...] = ()  # Those that not every verb takes.


VERBS = {
    "import": Verb(
        "Turn an animation, or another character's clip, into a clip for a character.",
        "dance.bvh -o dance.txt",
        "output character_files take",
        ("facing", "scale", "restore_travel", "source_character"),
    ),
    "info": Verb(
        "Measure a clip, warn of its faults and draw some of its frames.",
        "dance.txt",
        "output take",
    ),
    "trim": Verb(
        "Keep only a part of a motion.",
        "dance.bvh --start 2 --end 5 -o part.bvh",
        "output start end",
        ("start", "end"),
    ),
    "loop": Verb(
        "Find the best cycle in a motion, and make it repeat without a jump.",
        "walk.bvh -o cycle.txt",
        "output shortest longest whole",
        ("shortest", "longest", "whole"),
    ),
    "ground": Verb(
        "Raise or lower a motion so that it stands on the floor.",
        "walk.bvh -o grounded.bvh",
        "output restore_travel",
        ("restore_travel",),
    ),
    "repair": Verb(
        "Smooth over the frames in which a joint jumps.", "dance.bvh -o repaired.bvh", "output"
    ),
    "mirror": Verb("Swap left and right.", "kick.bvh -o left_kick.bvh", "output"),
    "resample": Verb(
        "Change the frame rate.", "dance.bvh --rate 60 -o smooth.bvh", "output rate", ("rate",)
    ),
}
_SECONDS, _POSITIVE = number(0, 1e6), number(1e-6, 1e6)


@dataclass(frozen=True)
class MotionOptions(Group):
    HEADING = "The character and the output"

    output: Path | None = option(
        None,
        destination,
        "Where to write: a clip (.txt), a .bvh, .glb or .vrma file, or a robot's .csv or .npz. "
        "For info it is a picture.",
    )
    character_files: str = option(
        HUMANOID,
        text,
        "The character that the clip is for: a rig, a character file or a robot's name "
        "(default: the stock humanoid).",
    )
    source_character: str | None = option(
        None,
        text,
        "The character that INPUT was made for "
        "(default: the stock humanoid, or --character_files for a CSV or NPZ).",
    )
    start: float = option(
        0.0, _SECONDS, "Where the part to keep begins, in seconds (default: the start)."
    )
    end: float = option(math.inf, _SECONDS, "Where it ends, in seconds (default: the end).")
    shortest: float = option(
        0.5, _POSITIVE, "The shortest cycle to look for, in seconds (default: 0.5)."
    )
    longest: float = option(
        10.0, _POSITIVE, "The longest cycle to look for, in seconds (default: 10)."
    )
    whole: bool = option(False, boolean, "Take the whole clip as the cycle.")
    rate: float | None = option(
        None,
        _POSITIVE,
        "Frames a second, also written --fps (default: 30, or 50 for a robot's NPZ).",
    )
    output_quaternion_order: str | None = option(
        None,
        choice(QUATERNION_ORDERS),
        "How to write a robot's rotations: xyzw or wxyz (default: xyzw).",
    )
    output_joint_order: str | None = option(
        None,
        choice(JOINT_ORDERS),
        "How to list a robot's joints: depth_first or breadth_first (default: depth_first).",
    )


def flags_of(verb: str) -> list[str]:
    others = {flag for own in VERBS.values() for flag in own.flags} - set(VERBS[verb].flags)
    return [flag for flag in fields_of(MotionOptions, Overrides) if flag not in others]


def motion_help(verb: str) -> str:
    """That of a verb, or for any other word the list of them."""
    if verb not in VERBS:
        listing = "\n".join(f"  {name:<10}{own.purpose}" for name, own in VERBS.items())
        return page(
            "motion VERB INPUT [-o OUTPUT] [--flag value ...]",
            "Imports, checks and edits motions. INPUT is a clip or an animation file.",
            [f"{name} {VERBS[name].example}" for name in ("import", "info")],
            f"Verbs:\n{listing}",
            f"For a verb's flags, run: {program()} motion VERB --help",
        )
    return page(
        f"motion {verb} INPUT -o OUTPUT [--flag value ...]",
        f"{VERBS[verb].purpose} INPUT is a clip or an animation file.",
        [f"{verb} {VERBS[verb].example}"],
        sections(
            flags_in(MotionOptions, Overrides, keys=flags_of(verb)), {COMMON: VERBS[verb].common}
        ),
        paragraph(
            f"""A mapping file names your rig's bones, as in {{"left_knee": "LeftLeg"}}. It may give any
            of {", ".join(ROLES)}. The importer looks for the others."""
        ),
    )

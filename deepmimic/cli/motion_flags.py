"""The verbs and flags of `deepmimic motion`."""

import math
from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.formats.choice import QUATERNION_ORDERS
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.roles import ROLES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.util.errors import program
from deepmimic.util.options import (
    Group,
    boolean,
    choice,
    describe,
    destination,
    fields_of,
    number,
    option,
    text,
)

# Each with its purpose, and the flags that not every verb takes.
VERBS = {
    "import": (
        "retarget an animation, or another character's clip",
        ["facing", "scale", "restore_travel", "source_character"],
    ),
    "info": ("measure a clip and draw a contact sheet", []),
    "trim": ("keep a part", ["start", "end"]),
    "loop": ("find the best cycle and close its seam", ["shortest", "longest", "whole"]),
    "ground": ("stand the clip on the floor", ["restore_travel"]),
    "repair": ("bridge the frames in which a joint jumps", []),
    "mirror": ("swap left and right", []),
    "resample": ("change the frame rate", ["rate"]),
}
_SECONDS, _POSITIVE = number(0, 1e6), number(1e-6, 1e6)


@dataclass(frozen=True)
class MotionOptions(Group):
    output: Path | None = option(
        None,
        destination,
        "or -o: a clip, .bvh, .glb, .vrma, a robot's .csv or .npz, or info's picture",
    )
    character_files: str = option(HUMANOID, text, "whose clip it is, or is to be (the humanoid)")
    source_character: str | None = option(
        None, text, "whose clip INPUT is (the humanoid; for a CSV or NPZ, --character_files)"
    )
    start: float = option(0.0, _SECONDS, "seconds")
    end: float = option(math.inf, _SECONDS, "seconds")
    shortest: float = option(0.5, _POSITIVE, "seconds (0.5)")
    longest: float = option(10.0, _POSITIVE, "seconds (10)")
    whole: bool = option(False, boolean, "take the whole clip as the cycle")
    rate: float | None = option(
        None, _POSITIVE, "or --fps: frames a second (30; a robot's NPZ, 50)"
    )
    output_quaternion_order: str | None = option(
        None, choice(QUATERNION_ORDERS), "of a robot's output: xyzw or wxyz (the first)"
    )
    output_joint_order: str | None = option(
        None, choice(JOINT_ORDERS), "of a robot's output: depth_first or breadth_first (the first)"
    )


def flags_of(verb: str) -> list[str]:
    others = {flag for _, flags in VERBS.values() for flag in flags} - set(VERBS[verb][1])
    return [flag for flag in fields_of(MotionOptions, Overrides) if flag not in others]


def motion_help(verb: str) -> str:
    """That of a verb, or for any other word the list of them."""
    if verb not in VERBS:
        listing = "\n".join(f"  {name:<10}{purpose}" for name, (purpose, _) in VERBS.items())
        return f"usage: {program()} motion VERB INPUT ...\n\n{listing}\n\nEach verb has --help."
    return f"""usage: {program()} motion {verb} INPUT -o OUTPUT: {VERBS[verb][0]}

{describe(MotionOptions, Overrides, keys=flags_of(verb))}

A mapping file is JSON that names any of these joints, as in {{"left_knee": "LeftLeg"}}:
{", ".join(ROLES)}. With all twelve limb joints, nothing is searched for."""

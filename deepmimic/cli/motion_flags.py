"""The verbs and flags of `deepmimic motion`."""

import argparse
import math
from pathlib import Path

from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.formats.rig import AXES
from deepmimic.anim.formats.robot_clips import QUATERNION_ORDERS
from deepmimic.anim.retarget.roles import ROLES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.cli.parsing import Parser
from deepmimic.util.errors import program

_MAPPING = f"""A mapping file is JSON that names any of these joints, as in {{"left_knee": "LeftLeg"}}:
{", ".join(ROLES)}. With all twelve limb joints, nothing is searched for."""
_TRAVEL = "move along by as much as the standing feet slide, as they do on a treadmill"
ORDER_FLAGS = {"quaternion_order": QUATERNION_ORDERS, "joint_order": JOINT_ORDERS}


def _positive(word: str) -> float:
    value = float(word)
    if not 1e-6 <= value <= 1e6:
        raise argparse.ArgumentTypeError("must be a number above zero, up to a million")
    return value


def _seconds(word: str) -> float:
    return _positive(word) if float(word) else 0.0


def _rate(word: str) -> float:
    if not 1 <= float(word) <= 1000:
        raise argparse.ArgumentTypeError("must be from 1 to 1000")
    return float(word)


def _axis(word: str) -> str:
    return word.lower() if word[:1] in "+-" else f"+{word.lower()}"


def _add_importing_flags(parser: argparse.ArgumentParser) -> None:
    """Every verb that is given an animation imports it."""
    add = parser.add_argument_group("reading an animation").add_argument
    add("--mapping", type=Path, metavar="FILE", help="which joint is which")
    add("--up_axis", type=_axis, choices=AXES, help="write a minus as --up_axis=-y")
    for end in ("first", "last"):
        add(f"--{end}_frame", choices=["keep", "skip"], help="(skip an added pose and its blend)")
    add("--glitches", choices=["keep", "bridge"], help="a tracker's jumps (bridge)")
    add("--tilt", choices=["keep", "level"], help="a floor off the axes (level if sure)")
    add("--platforms", choices=["keep", "flatten"], help="boxes and stairs (flatten)")


def motion_parser() -> argparse.ArgumentParser:
    parser = Parser(f"{program()} motion", description="Import, check and edit clips.")
    verbs = parser.add_subparsers(dest="verb", required=True)

    def verb(name: str, purpose: str) -> argparse.ArgumentParser:
        own = verbs.add_parser(name, help=purpose, description=purpose, epilog=_MAPPING)
        own.add_argument("input", help="a clip, or an animation file")
        written = (
            "the picture (INPUT's name with .png, here)"
            if name == "info"
            else "a clip, a .bvh, .glb or .vrma file, or a robot's .csv or .npz"
        )
        own.add_argument("-o", "--output", type=Path, required=name != "info", help=written)
        own.add_argument("--take", metavar="NAME", help="which take of a file that has several")
        own.add_argument("--frame_rate", type=_rate, help="of a file that states none")
        _add_importing_flags(own)
        for flag, orders in ORDER_FLAGS.items():
            own.add_argument(
                f"--{flag}", type=str.lower, choices=orders, help="of a robot's INPUT (by its data)"
            )
            own.add_argument(
                f"--output_{flag}",
                type=str.lower,
                choices=orders,
                help=f"of a robot's output ({orders[0]})",
            )
        own.add_argument(
            "--character_files",
            default=HUMANOID,
            metavar="FILE",
            help="whose clip it is, or is to be (the humanoid)",
        )
        return own

    own = verb("import", "retarget an animation, or another character's clip")
    own.add_argument("--facing", type=_axis, choices=AXES, help="the file's axis that becomes +x")
    own.add_argument("--scale", type=_positive, help="metres of travel per unit (by leg length)")
    own.add_argument("--restore_travel", action="store_true", help=_TRAVEL)
    own.add_argument(
        "--source_character",
        metavar="FILE",
        help="whose clip INPUT is (the humanoid; for a robot's CSV or NPZ, that of --character_files)",
    )
    verb("info", "measure a clip and draw a contact sheet")
    own = verb("trim", "keep a part")
    own.add_argument("--start", type=_seconds, default=0.0, help="seconds")
    own.add_argument("--end", type=_seconds, default=math.inf, help="seconds")
    own = verb("loop", "find the best cycle and close its seam")
    own.add_argument("--shortest", type=_positive, default=0.5, help="seconds (0.5)")
    own.add_argument("--longest", type=_positive, default=10.0, help="seconds (10)")
    own.add_argument("--whole", action="store_true", help="take the whole clip as the cycle")
    own = verb("ground", "stand the clip on the floor")
    own.add_argument("--restore_travel", action="store_true", help=_TRAVEL)
    verb("repair", "bridge the frames in which a joint jumps")
    verb("mirror", "swap left and right")
    own = verb("resample", "change the frame rate")
    own.add_argument(
        "--rate", "--fps", type=_positive, help="frames a second (30; for a robot's NPZ, 50)"
    )
    return parser

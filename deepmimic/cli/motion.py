"""`deepmimic motion`."""

import argparse
import itertools
import math
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from deepmimic.anim import editing, rig_editing
from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.clip_files import at_written_rate, clip_warnings, write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import is_capture, read_rig, write_rig
from deepmimic.anim.formats.rig import AXES, Rig
from deepmimic.anim.formats.robot_clips import QUATERNION_ORDERS, is_robot_clip, read_robot_clip
from deepmimic.anim.ground_contact import permitted_contacts
from deepmimic.anim.inspection import inspect
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import clip_on_rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Retargeted, retarget, retarget_clip
from deepmimic.anim.retarget.roles import ROLES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.cli.parsing import Parser
from deepmimic.util.errors import InputError, program, say
from deepmimic.util.resources import find

_MAPPING = f"""A mapping file is JSON that names any of these joints, as in {{"left_knee": "LeftLeg"}}:
{", ".join(ROLES)}. With all twelve limb joints, nothing is searched for."""
_TRAVEL = "move along by as much as the standing feet slide, as they do on a treadmill"
_ORDERS = {"quaternion_order": QUATERNION_ORDERS, "joint_order": JOINT_ORDERS}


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


def _parser() -> argparse.ArgumentParser:
    parser = Parser(f"{program()} motion", description="Import, check and edit clips.")
    verbs = parser.add_subparsers(dest="verb", required=True)

    def verb(name: str, purpose: str, **more: Any) -> argparse.ArgumentParser:
        own = verbs.add_parser(name, help=purpose, description=purpose, **more)
        own.add_argument("input", help="a clip, or an animation file")
        written = (
            "the picture (INPUT's name with .png, here)"
            if name == "info"
            else "a clip, a .bvh or .glb file, or a robot's .csv or .npz"
        )
        own.add_argument("-o", "--output", type=Path, required=name != "info", help=written)
        own.add_argument("--take", metavar="NAME", help="which take of a file that has several")
        own.add_argument("--frame_rate", type=_rate, help="of a file that states none")
        for flag, orders in _ORDERS.items():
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

    own = verb("import", "retarget an animation, or another humanoid's clip", epilog=_MAPPING)
    own.add_argument("--mapping", type=Path, metavar="FILE", help="which joint is which")
    own.add_argument("--up_axis", type=_axis, choices=AXES, help="write a minus as --up_axis=-y")
    own.add_argument("--facing", type=_axis, choices=AXES, help="the file's axis that becomes +x")
    own.add_argument("--scale", type=_positive, help="metres of travel per unit (by leg length)")
    for end in ("first", "last"):
        own.add_argument(
            f"--{end}_frame", choices=["keep", "skip"], help="(skip an added pose and its blend)"
        )
    own.add_argument("--glitches", choices=["keep", "bridge"], help="a tracker's jumps (bridge)")
    own.add_argument(
        "--tilt", choices=["keep", "level"], help="a floor off the axes (level if sure)"
    )
    own.add_argument("--platforms", choices=["keep", "flatten"], help="boxes and stairs (flatten)")
    own.add_argument("--restore_travel", action="store_true", help=_TRAVEL)
    own.add_argument(
        "--source_character",
        default=HUMANOID,
        metavar="FILE",
        help="whose clip INPUT is (the humanoid)",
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
    own.add_argument("--rate", "--fps", type=_positive, default=30.0, help="frames a second (30)")
    return parser


def _character(name: str) -> Character:
    return load_character(find_character(name))


def _one_clip(path: Path, character: Character) -> Motion:
    motions = load_motions(path, character)
    if len(motions) > 1:
        raise InputError(f"{path}: holds {len(motions)} clips. Name one of them.")
    return motions[0]


def _read(options: argparse.Namespace, character: Character) -> tuple[Motion, Retargeted | None]:
    """The clip and, if it is a capture's, how it lies in that."""
    path = find(options.input, "motions")
    given = Overrides(**{name: getattr(options, name, None) for name in Choice._fields})
    if options.verb == "repair":
        given = replace(given, glitches="bridge")
    if options.verb == "import":
        given = Overrides(**{field.name: getattr(options, field.name) for field in fields(given)})
    if is_robot_clip(path, character):
        motion, lines = read_robot_clip(path, character, given.choice)
        say("\n".join(lines))
        return motion, None
    if is_capture(path):
        fitted = retarget(read_rig(path, given.choice), character, given)
    elif options.verb == "import":
        source = _character(options.source_character)
        fitted = retarget_clip(_one_clip(path, source), source, character, given)
    else:
        return _one_clip(path, character), None
    say("\n".join(fitted.report))
    return fitted.motion, fitted


def _loop(options: argparse.Namespace, character: Character, motion: Motion) -> Motion:
    """Notes the cycle's `start` in `options`."""
    if not options.whole:
        options.start, end = editing.best_cycle(
            character, motion, options.shortest, options.longest
        )
        say(f"cycle: {options.start:.3f} s to {end:.3f} s")
        motion = editing.trim(character, motion, options.start, end)
    seam = inspect(character, motion).seam
    say(f"seam: {seam.value:.2f} rad at {seam.body}, now spread over the cycle")
    return editing.ground(character, editing.close_seam(character, motion))


def _ground(options: argparse.Namespace, character: Character, motion: Motion) -> Motion:
    motion = editing.ground(character, motion)
    return editing.restore_travel(character, motion) if options.restore_travel else motion


def _repair(character: Character, motion: Motion) -> Motion:
    motion, lines = editing.repair(character, motion)
    say(f"glitches: {'; '.join(lines) or 'none found'}")
    return motion


def _on_own_rig(
    options: argparse.Namespace, character: Character, source: Retargeted, result: Motion
) -> Rig:
    """The same edit, of the capture itself where it needs no body."""
    rig, start = source.alignment.rig, getattr(options, "start", 0.0)
    if options.verb == "trim":
        first = min(round(start / rig.frame_time), rig.frames - 2)
        return rig.select(slice(first, first + max(round(result.length / rig.frame_time), 1) + 1))
    if options.verb == "resample":
        return rig_editing.at_times(rig, result.times)
    if options.verb == "repair":
        return rig
    mirrored = (
        rig_editing.mirrored(rig, source.alignment.joints) if options.verb == "mirror" else None
    )
    if options.verb == "mirror" and not mirrored:
        say(
            "mirror: the rest pose is not symmetric, so joints that the character lacks keep their own motion"
        )
    rig = mirrored or clip_on_rig(character, source, result, start)
    return rig_editing.closed(rig) if result.loops else rig


def _info(character: Character, motion: Motion, picture: Path) -> None:
    from deepmimic.render.contact_sheet import draw_contact_sheet

    if picture.suffix.lower() not in (".png", ".jpg", ".jpeg", ".pdf", ".svg"):
        raise InputError(f"{picture}: the picture's name must end in .png, .jpg, .pdf or .svg")
    found, permitted = inspect(character, motion), permitted_contacts(character, [motion])
    x, _, z = motion.poses[-1, :3] - motion.poses[0, :3]
    seam, depth, spin = found.seam, found.depth, found.joint_speed
    lines = (
        f"length: {motion.length:.3f} s, {len(motion.times)} frames",
        f"loop: {'wrap' if motion.loops else 'none'}",
        f"travel: {math.hypot(x, z):.2f} m",
        f"seam: {seam.value:.2f} rad at {seam.body}, {abs(found.seam_height):.3f} m in height",
        f"ground penetration: {max(depth.value, 0):.3f} m, {depth.body} at {depth.time:.2f} s",
        f"top speed: {found.root_speed.value:.1f} m/s",
        f"top joint speed: {spin.value:.1f} rad/s, {spin.body} at {spin.time:.2f} s",
        "permitted contacts: "
        + ", ".join(body.name for body in itertools.compress(character.bodies, permitted)),
        *clip_warnings(character, motion, program()),
    )
    say("\n".join(lines))
    draw_contact_sheet(character, motion, picture)
    say(f"Wrote {picture}")


def run(words: Sequence[str]) -> int:
    """Run the command for the words after `motion`. Returns the exit status."""
    options = _parser().parse_args(words)
    character = _character(options.character_files)
    motion, source = _read(options, character)
    if options.verb == "info":
        _info(character, motion, options.output or Path(f"{Path(motion.name).stem}.png"))
        return 0
    result = {
        "import": lambda: motion,
        "trim": lambda: editing.trim(character, motion, options.start, options.end),
        "loop": lambda: _loop(options, character, motion),
        "ground": lambda: _ground(options, character, motion),
        "repair": lambda: _repair(character, motion),
        "mirror": lambda: editing.mirror(character, motion),
        "resample": lambda: editing.resample(character, motion, options.rate),
    }[options.verb]()
    frames, seconds = len(result.times), result.length
    if source and options.verb != "import" and is_capture(options.output) and not character.robot:
        write_rig(rig := _on_own_rig(options, character, source, result), options.output)
        frames, seconds = rig.frames, (rig.frames - 1) * rig.frame_time
    else:
        rate = getattr(options, "rate", None)
        result = at_written_rate(character, result, options.output, rate)
        frames, seconds = len(result.times), result.length
        orders = {flag: getattr(options, f"output_{flag}") for flag in _ORDERS}
        write_clip(character, result, options.output, Choice(**orders), rate)
    say(f"Wrote {options.output}: {seconds:.3f} s, {frames} frames")
    if options.verb == "import":
        for line in clip_warnings(character, replace(result, name=str(options.output)), program()):
            say(f"warning: {line}")
    return 0


EXAMPLES = [
    "import take.bvh --mapping mapping.json --character_files character.txt -o out.txt",
    "info clip.txt -o out.png",
    "trim take.bvh --start 0.2 -o out.bvh",
    "loop clip.txt -o out.txt",
    "ground clip.txt -o out.txt",
    "mirror clip.txt -o out.txt",
    "repair clip.txt -o out.txt",
    "resample clip.txt --rate 60 -o out.txt",
]

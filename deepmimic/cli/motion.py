"""`deepmimic motion`."""

import argparse
import itertools
import math
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from deepmimic.anim import editing, rig_editing
from deepmimic.anim.animations import write_animation
from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.clip_files import at_written_rate, clip_warnings, usual_rate, write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import is_capture, read_rig
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.robot_clips import is_robot_clip, read_robot_clip
from deepmimic.anim.ground_contact import permitted_contacts
from deepmimic.anim.inspection import inspect
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import clip_on_rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Retargeted, retarget, retarget_clip
from deepmimic.cli.motion_flags import ORDER_FLAGS, motion_parser
from deepmimic.util.errors import InputError, program, say
from deepmimic.util.resources import find


def _character(name: str) -> Character:
    return load_character(find_character(name))


def _one_clip(path: Path, character: Character, choice: Choice) -> Motion:
    motions = load_motions(path, character, choice)
    if len(motions) > 1:
        raise InputError(f"{path}: holds {len(motions)} clips. Name one of them.")
    return motions[0]


def _overrides(options: argparse.Namespace) -> Overrides:
    names = [field.name for field in fields(Overrides) if hasattr(options, field.name)]
    given = Overrides(**{name: getattr(options, name) for name in names})
    if options.verb == "ground":  # It restores the travel itself.
        return replace(given, restore_travel=False)
    return replace(given, glitches="bridge") if options.verb == "repair" else given


def _imported(
    rig: Rig, options: argparse.Namespace, character: Character, given: Overrides
) -> Retargeted:
    fitted = retarget(rig, character, given, "" if options.verb == "import" else None)
    say("\n".join(fitted.report))
    return fitted


def _read(path: Path, options: argparse.Namespace, character: Character) -> Motion:
    given = _overrides(options)
    source = _character(name) if (name := getattr(options, "source_character", None)) else None
    if is_robot_clip(path, source or character):
        motion, lines = read_robot_clip(path, character, given.choice, source)
    elif is_capture(path):
        return _imported(read_rig(path, given.choice), options, character, given).motion
    elif options.verb == "import":
        source = source or _character(HUMANOID)
        motion, lines, *_ = retarget_clip(
            _one_clip(path, source, given.choice), source, character, given
        )
    else:
        return _one_clip(path, character, given.choice)
    say("\n".join(lines))
    return motion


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


def _edited(options: argparse.Namespace, character: Character, motion: Motion) -> Motion:
    return {
        "import": lambda: motion,
        "trim": lambda: editing.trim(character, motion, options.start, options.end),
        "loop": lambda: _loop(options, character, motion),
        "ground": lambda: _ground(options, character, motion),
        "repair": lambda: _repair(character, motion),
        "mirror": lambda: editing.mirror(character, motion),
        "resample": lambda: editing.resample(character, motion, _rate(options)),
    }[options.verb]()


def _rate(options: argparse.Namespace) -> float:
    return options.rate or usual_rate(options.output)


def _edited_rig(options: argparse.Namespace, character: Character, rig: Rig) -> Rig:
    """The edit of the animation itself. It goes by way of the character only where it needs a body."""
    given = _overrides(options)
    if options.verb in ("trim", "resample"):
        for line in rig.notes:
            say(line)
        if options.verb == "trim":
            return rig_editing.trimmed(rig, options.start, options.end)
        return rig_editing.resampled(rig, _rate(options))
    if options.verb == "mirror":  # Nothing else is asked for.
        given = given.keeping("first_frame", "last_frame", "glitches", "platforms")
    source = _imported(rig, options, character, given)
    alignment = source.alignment
    if options.verb == "repair":
        return alignment.rig
    if options.verb == "mirror":
        if mirrored := rig_editing.mirrored(alignment.rig, alignment.joints):
            return mirrored
        say(
            "mirror: the rest pose is not symmetric, so joints that the character lacks keep their own motion"
        )
    result = _edited(options, character, source.motion)
    edited = clip_on_rig(
        character, source, result, getattr(options, "start", 0.0), options.verb == "ground"
    )
    if options.verb == "loop":
        return rig_editing.closed(edited)
    return rig_editing.spliced(rig, edited, alignment.frames.start)


def _info(character: Character, motion: Motion, options: argparse.Namespace) -> None:
    from deepmimic.render.contact_sheet import draw_contact_sheet
    from deepmimic.util.pictures import default_picture

    subject = ascii([Path(motion.name).name, options.take])
    picture = options.output or default_picture(Path(f"{Path(motion.name).stem}.png"), subject)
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
    draw_contact_sheet(character, motion, picture, subject)
    say(f"Wrote {picture}")


def run(words: Sequence[str]) -> int:
    """Run the command for the words after `motion`. Returns the exit status."""
    options = motion_parser().parse_args(words)
    character, path = _character(options.character_files), find(options.input, "motions")
    if options.verb == "info":
        _info(character, _read(path, options, character), options)
        return 0
    if (
        options.verb != "import"
        and not character.robot
        and is_capture(path)
        and is_capture(options.output)
    ):
        given = _overrides(options)
        rig = _edited_rig(options, character, read_rig(path, given.choice))
        lines = write_animation(rig, options.output, given)
        seconds = (rig.frames - 1) * rig.frame_time
        say("\n".join([*lines, f"Wrote {options.output}: {seconds:.3f} s, {rig.frames} frames"]))
        return 0
    rate = _rate(options) if options.verb == "resample" else None
    result = _edited(options, character, _read(path, options, character))
    result = at_written_rate(character, result, options.output, rate)
    orders = {flag: getattr(options, f"output_{flag}") for flag in ORDER_FLAGS}
    write_clip(character, result, options.output, Choice(**orders), rate)
    say(f"Wrote {options.output}: {result.length:.3f} s, {len(result.times)} frames")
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

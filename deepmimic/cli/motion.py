"""`deepmimic motion`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deepmimic.anim import editing, rig_editing
from deepmimic.anim.animations import write_animation
from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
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
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.cli.motion_flags import VERBS, MotionOptions, flags_of, motion_help
from deepmimic.cli.parsing import files_and_flags
from deepmimic.util.errors import InputError, brief, program, say
from deepmimic.util.options import check_keys, read_options
from deepmimic.util.resources import find


def _character(name: str) -> Character:
    return read_character_file(find_character(name))


def _one_clip(path: Path, character: Character, choice: Choice) -> Motion:
    motions = load_motions(path, character, choice)
    if len(motions) > 1:
        raise InputError(f"{path}: holds {len(motions)} clips. Name one of them.")
    return motions[0]


class _Edit:
    """One verb, with its flags. `start` is where in the input its result begins, in seconds."""

    def __init__(self, verb: str, options: MotionOptions, given: Overrides) -> None:
        if verb == "repair":
            given = replace(given, glitches="bridge")
        self.verb, self.options, self.start = verb, options, options.start
        self.character = _character(options.character_files)
        self._restores_travel = given.restore_travel
        # `ground` restores the travel itself.
        self.given = replace(given, restore_travel=False) if verb == "ground" else given

    def _imported(self, rig: Rig, given: Overrides) -> Retargeted:
        fitted = retarget(rig, self.character, given, "" if self.verb == "import" else None)
        say("\n".join(fitted.report))
        return fitted

    def read(self, path: Path) -> Motion:
        character, given, name = self.character, self.given, self.options.source_character
        source = _character(name) if name else None
        if is_robot_clip(path, source or character):
            motion, lines = read_robot_clip(path, character, given, source)
        elif is_capture(path):
            return self._imported(read_rig(path, given), given).motion
        elif self.verb == "import":
            source = source or _character(HUMANOID)
            clip = _one_clip(path, source, given)
            motion, lines, *_ = retarget_clip(clip, source, character, given)
        else:
            return _one_clip(path, character, given)
        say("\n".join(lines))
        return motion

    def clip(self, motion: Motion, rate: float) -> Motion:
        character, options = self.character, self.options
        match self.verb:
            case "trim":
                return editing.trim(character, motion, options.start, options.end)
            case "mirror":
                return editing.mirror(character, motion)
            case "resample":
                return editing.resample(character, motion, rate)
            case "ground":
                motion = editing.ground(character, motion)
                return (
                    editing.restore_travel(character, motion) if self._restores_travel else motion
                )
            case "repair":
                motion, lines = editing.repair(character, motion)
                say(f"glitches: {'; '.join(lines) or 'none found'}")
            case "loop":
                if not options.whole:
                    self.start, end = editing.best_cycle(
                        character, motion, options.shortest, options.longest
                    )
                    say(f"cycle: {self.start:.3f} s to {end:.3f} s")
                    motion = editing.trim(character, motion, self.start, end)
                seam = inspect(character, motion).seam
                say(f"seam: {seam.value:.2f} rad at {seam.body}, now spread over the cycle")
                return editing.ground(character, editing.close_seam(character, motion))
        return motion

    def rig(self, rig: Rig, rate: float) -> Rig:
        """The edit of the animation itself. It goes by way of the character only where it needs a body."""
        verb, given = self.verb, self.given
        if verb in ("trim", "resample"):
            for line in rig.notes:
                say(line)
            if verb == "trim":
                return rig_editing.trimmed(rig, self.start, self.options.end)
            return rig_editing.resampled(rig, rate)
        if verb == "mirror":  # Nothing else is asked for.
            given = given.keeping("first_frame", "last_frame", "glitches", "platforms")
        source = self._imported(rig, given)
        alignment = source.alignment
        if verb == "repair":
            return alignment.rig
        if verb == "mirror":
            if mirrored := rig_editing.mirrored(alignment.rig, alignment.joints):
                return mirrored
            say(
                "mirror: the rest pose is not symmetric, so joints that the character lacks keep their own motion"
            )
        result = self.clip(source.motion, rate)
        edited = clip_on_rig(self.character, source, result, self.start, verb == "ground")
        if verb == "loop":
            return rig_editing.closed(edited)
        return rig_editing.spliced(rig, edited, alignment.frames.start)


def _info(character: Character, motion: Motion, take: str | None, picture: Path | None) -> None:
    from deepmimic.render.contact_sheet import draw_contact_sheet
    from deepmimic.util.pictures import default_picture

    subject = ascii([Path(motion.name).name, take])
    picture = picture or default_picture(Path(f"{Path(motion.name).stem}.png"), subject)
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


def _read_words(verb: str, words: Sequence[str]) -> tuple[_Edit, Path]:
    if verb not in VERBS:
        raise InputError(f"motion needs one of these verbs first: {', '.join(VERBS)}")
    files, arguments = files_and_flags(words, ["--whole", "--restore_travel"])
    arguments = {"rate" if key == "fps" else key: given for key, given in arguments.items()}
    check_keys(arguments, flags_of(verb))
    if len(files) != 1:
        raise InputError(f"motion {verb} takes one clip or animation file, but got {brief(files)}")
    edit = _Edit(verb, read_options(MotionOptions, arguments), read_options(Overrides, arguments))
    return edit, find(files[0], "motions")


def run(words: Sequence[str]) -> int:
    verb = words[0] if words else ""
    if {"-h", "--help"} & set(words):
        say(motion_help(verb))
        return 0
    edit, path = _read_words(verb, words[1:])
    character, options, output = edit.character, edit.options, edit.options.output
    if verb == "info":
        _info(character, edit.read(path), edit.given.take, output)
        return 0
    if not output:
        raise InputError("Say where the result goes, with -o or --output.")
    rate = options.rate or usual_rate(output)
    # Inverse kinematics has no way back to a rig.
    keeps_rig = verb != "import" and not character.mechanics.posed_by_solver
    if keeps_rig and is_capture(path) and is_capture(output):
        rig = edit.rig(read_rig(path, edit.given), rate)
        lines = write_animation(rig, output, edit.given)
        say("\n".join([*lines, f"Wrote {output}: {rig.length:.3f} s, {rig.frames} frames"]))
        return 0
    result = at_written_rate(character, edit.clip(edit.read(path), rate), output, rate)
    orders = Choice(
        quaternion_order=options.output_quaternion_order, joint_order=options.output_joint_order
    )
    write_clip(character, result, output, orders, rate)
    say(f"Wrote {output}: {result.length:.3f} s, {len(result.times)} frames")
    if result.loops and is_robot_clip(output, character):
        say(
            "This format cannot loop, so the file holds one cycle. A name that ends in .txt keeps the loop."
        )
    if verb == "import":
        for line in clip_warnings(character, replace(result, name=str(output)), program()):
            say(f"warning: {line}")
    return 0

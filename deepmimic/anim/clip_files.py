"""Clips from, and to, whichever format a file's name says."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.animations import write_animation
from deepmimic.anim.bodies.files import save_clip_of
from deepmimic.anim.character import Character
from deepmimic.anim.editing import frame_rate, poses_at, resample
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import is_capture, read_rig
from deepmimic.anim.formats.robot_clips import ROBOT_RATES, write_robot_clip
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget, rig_of_motion
from deepmimic.anim.retarget.report import character_flag
from deepmimic.util.files import unused_name

TRAINING_RATE = 30  # Frames a second, at most.


def usual_rate(path: Path) -> float:
    """The frames a second that other programs expect of a file of that name."""
    return ROBOT_RATES.get(path.suffix.lower(), TRAINING_RATE)


def at_written_rate(
    character: Character, motion: Motion, path: Path, rate: float | None = None
) -> Motion:
    """A robot's formats have a row at each tick of `rate`, or of their usual one. Others keep any clip."""
    if not (usual := ROBOT_RATES.get(path.suffix.lower())):
        return motion
    # A file that states no rate must have that very one, so the end may lose part of a frame.
    times = np.arange(max(int(motion.length * (rate or usual) + 1e-4), 1) + 1) / (rate or usual)
    return replace(motion, times=times, poses=poses_at(character, motion, times))


def write_clip(
    character: Character,
    motion: Motion,
    path: Path,
    choice: Choice = Choice(),
    rate: float | None = None,
) -> None:
    """By the name's suffix: as a robot's clip, as a capture in metres with Y up, or as a clip."""
    if path.suffix.lower() == ".csv" or (character.robot and path.suffix.lower() == ".npz"):
        write_robot_clip(character, at_written_rate(character, motion, path, rate), path, choice)
    elif is_capture(path):
        write_animation(rig_of_motion(character, motion), path)
    else:
        save_clip_of(character, motion, path)


def clip_warnings(
    character: Character, motion: Motion, program: str, on_props: bool = False
) -> list[str]:
    """A line for each fault, with the command that mends it. A clip `on_props` is meant to leave the floor."""
    source = shlex.quote(motion.name) + character_flag(character)
    output = str(unused_name(Path("mended.txt")))
    lines = []
    for fault, remedy in faults(motion, inspect(character, motion)):
        verb, *flags = remedy.split()
        if on_props and remedy == "ground":
            continue
        command = " ".join([program, "motion", verb, source, *flags, "-o", output])
        lines.append(f"{motion.name}: {fault} Mend it with: {command}")
    return lines


def for_training(character: Character, motion: Motion) -> Motion:
    return resample(character, motion, min(frame_rate(motion), TRAINING_RATE))


def import_capture(
    path: Path, character: Character, choice: Choice = Choice()
) -> tuple[Motion, list[str]]:
    """A capture as a clip to train on, imported with no flags, and the importer's report."""
    motion, report, *_ = retarget(read_rig(path, choice), character, Overrides.of(choice))
    return for_training(character, motion), report

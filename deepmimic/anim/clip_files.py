"""Clips from, and to, whichever format a file's name says."""

import shlex
from pathlib import Path

from deepmimic.anim.character import Character
from deepmimic.anim.editing import frame_rate, resample
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import is_capture, read_rig, write_rig
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget, rig_of_motion
from deepmimic.anim.retarget.report import character_flag

TRAINING_RATE = 30  # Frames a second, at most.


def write_clip(character: Character, motion: Motion, path: Path) -> None:
    """As a capture, in metres with Y up, if the name has such a suffix; else as a clip."""
    if is_capture(path):
        write_rig(rig_of_motion(character, motion), path)
    else:
        save_motion(motion, path)


def clip_warnings(character: Character, motion: Motion, program: str) -> list[str]:
    """A line for each fault, with the command that mends it."""
    source = shlex.quote(motion.name) + character_flag(character)
    output = "mended_again.txt" if Path(motion.name).name == "mended.txt" else "mended.txt"
    lines = []
    for fault, remedy in faults(motion, inspect(character, motion)):
        verb, *flags = remedy.split()
        command = " ".join([program, "motion", verb, source, *flags, "-o", output])
        lines.append(f"{motion.name}: {fault} Mend it with: {command}")
    return lines


def for_training(character: Character, motion: Motion) -> Motion:
    return resample(character, motion, min(frame_rate(motion), TRAINING_RATE))


def import_capture(
    path: Path, character: Character, choice: Choice = Choice()
) -> tuple[Motion, list[str]]:
    """A capture as a clip to train on, imported with no flags, and the importer's report."""
    motion, report, _ = retarget(read_rig(path, choice), character, Overrides(*choice))
    return for_training(character, motion), report

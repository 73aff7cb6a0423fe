"""Clips from, and to, whichever format a file's name says."""

import shlex
from pathlib import Path

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.editing import frame_rate, resample
from deepmimic.anim.formats.registry import is_capture, read_rig, write_rig
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.anim.retarget.pipeline import Overrides, retarget, rig_of_motion
from deepmimic.util.resources import DATA

TRAINING_RATE = 30  # Frames a second, at most.


def write_clip(character: Character, motion: Motion, path: Path) -> None:
    if is_capture(path):
        write_rig(rig_of_motion(character, motion), path)
    else:
        save_motion(motion, path)


def clip_warnings(character: Character, motion: Motion, program: str) -> list[str]:
    """A line for each fault, with the command that mends it."""
    extra = {"loop": " --whole", "trim": " --start SECONDS --end SECONDS"}
    source = shlex.quote(motion.name)
    if character.name != str(DATA / HUMANOID):
        source += f" --character_files {shlex.quote(character.name)}"
    return [
        f"{motion.name}: {fault} Mend it with: {program} motion {verb} {source}{extra.get(verb, '')} -o mended.txt"
        for fault, verb in faults(motion, inspect(character, motion))
    ]


def import_capture(path: Path, character: Character) -> tuple[Motion, list[str]]:
    """A capture as a clip to train on, imported with no flags, and the importer's report."""
    motion, report = retarget(read_rig(path), character, Overrides())
    return resample(character, motion, min(frame_rate(motion), TRAINING_RATE)), report

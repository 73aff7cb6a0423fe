"""Clips from, and to, whichever format a file's name says."""

import shlex
from pathlib import Path

from deepmimic.anim.capture.bvh import write_bvh
from deepmimic.anim.capture.retarget import refuse_other_formats, rig_of_motion
from deepmimic.anim.character import Character
from deepmimic.anim.character_file import HUMANOID
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.util.resources import DATA


def is_capture(path: Path) -> bool:
    refuse_other_formats(path)
    return path.suffix.lower() == ".bvh"


def write_clip(character: Character, motion: Motion, path: Path) -> None:
    if is_capture(path):
        write_bvh(rig_of_motion(character, motion), path)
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

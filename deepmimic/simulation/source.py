"""An animation file, made ready to be followed."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from deepmimic.anim.character import Character
from deepmimic.anim.clip_files import for_training
from deepmimic.anim.formats.registry import is_capture, read_rig
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.inspection import inspect
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Retargeted, retarget, rig_of_motion
from deepmimic.anim.rig_editing import denoised, spliced

IN_PLACE_SHARE = 0.5  # Of the take, for which its feet must slide.


class Source(NamedTuple):
    rig: Rig  # As it was read.
    fitted: Retargeted  # At the file's rate.
    clip: Motion  # At the policy's.
    report: list[str]
    was_in_place: bool

    @property
    def start(self) -> float:
        """The seconds of the file that come before the clip."""
        return self.fitted.alignment.frames.start * self.rig.frame_time


def load_source(path: Path, character: Character, given: Overrides) -> Source:
    """A clip stands for an animation of the character's own bodies."""
    if is_capture(path):
        rig = read_rig(path, given.choice)
    else:
        rig = replace(rig_of_motion(character, read_clip(path, character)), up="+y", metres=1.0)
    fitted = retarget(rig, character, given)
    report, alignment = fitted.report, fitted.alignment
    calm = denoised(alignment.rig, alignment.joints)
    whole = spliced(rig, calm, alignment.frames.start) if calm else rig
    if calm:
        report.append("jitter: smoothed before the simulation")
        fitted = retarget(whole, character, given)
    clip = for_training(character, fitted.motion)
    sliding = inspect(character, clip).sliding
    in_place = bool(sliding and sliding.end - sliding.start > IN_PLACE_SHARE * clip.length)
    if sliding and in_place:
        fitted = retarget(whole, character, replace(given, restore_travel=True))
        clip = for_training(character, fitted.motion)
        report.append(
            f"travel: its standing feet slide at {sliding.value:.1f} m/s, so the character travels that way. "
            "--in_place takes that out of the result again"
        )
    return Source(rig, fitted, clip, report, in_place)

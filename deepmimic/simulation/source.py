"""An animation file, made ready to be followed."""

import math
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

# The share of a take for which its feet must slide, and of their slide that its hips may travel.
IN_PLACE_SHARE = 0.5


class Source(NamedTuple):
    rig: Rig  # As it was read.
    fitted: Retargeted  # At the file's rate.
    clip: Motion  # At the policy's.
    conclusions: list[str]
    remarks: list[str]  # What was changed, and doubts.
    was_in_place: bool

    @property
    def start(self) -> float:
        """The seconds of the file that come before the clip."""
        return self.fitted.alignment.frames.start * self.rig.frame_time

    @property
    def size(self) -> float:
        """The figure's own metres for each of the character's."""
        alignment = self.fitted.alignment
        return (alignment.rig.metres or alignment.scale) / alignment.scale


def _travel(clip: Motion) -> float:
    return math.dist(clip.poses[0, 0:3:2], clip.poses[-1, 0:3:2])


def load_source(path: Path, character: Character, given: Overrides) -> Source:
    """A clip stands for an animation of the character's own bodies."""
    is_clip = not is_capture(path)
    rig = rig_of_motion(character, read_clip(path, character)) if is_clip else read_rig(path, given)
    fitted = retarget(rig, character, given, None)
    alignment = fitted.alignment
    conclusions = [line for line in fitted.report if line not in fitted.remarks]
    report = list(fitted.remarks)
    calm = denoised(alignment.rig, alignment.joints)
    whole = spliced(rig, calm, alignment.frames.start) if calm else rig
    if calm:
        report.append("jitter: smoothed before the simulation")
        fitted = retarget(whole, character, given, None)
    clip = for_training(character, fitted.motion)
    sliding = inspect(character, clip).sliding
    in_place = bool(
        sliding
        and sliding.end - sliding.start > IN_PLACE_SHARE * clip.length
        and _travel(clip) < IN_PLACE_SHARE * sliding.value * clip.length
    )
    if sliding and in_place:
        fitted = retarget(whole, character, replace(given, restore_travel=True), None)
        clip = for_training(character, fitted.motion)
        report.append(
            f"travel: its standing feet slide at {sliding.value:.1f} m/s, so the character travels that way. "
            "--in_place takes that out of the result again"
        )
    return Source(rig, fitted, clip, conclusions, report, in_place)

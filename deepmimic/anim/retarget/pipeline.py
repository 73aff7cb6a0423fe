"""From a capture file, or another character's clip, to a clip for a character."""

import shlex
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.editing import close_seam, frame_rate, resample
from deepmimic.anim.formats.rig import Placement, Rig, rig_of
from deepmimic.anim.glitches import (
    Repair,
    bridge_glitches,
    broken_start,
    describe_repairs,
    frame_span,
)
from deepmimic.anim.ground_contact import find_support, stretches
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.added_poses import added_frames
from deepmimic.anim.retarget.canonical_frames import (
    UP,
    Frames,
    canonical_frames,
    frame_from,
    leg_length,
    level_soles,
    middle,
    standing_frame,
)
from deepmimic.anim.retarget.foot_planting import on_both_feet, planted_poses
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.limb_search import find_roles
from deepmimic.anim.retarget.overrides import Overrides, UnclearCapture
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.roles import LIMBS, ROLES, SIDES, Roles, limb, read_mapping
from deepmimic.anim.retarget.turned_feet import bridge_turned_feet
from deepmimic.anim.retarget.world_axes import (
    AXES,
    degrees_between,
    facing,
    unit_name,
    up_direction,
)
from deepmimic.anim.sliding import lost_travel
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, program
from deepmimic.util.resources import DATA

SUSPECT_LEAN = 9  # Degrees.
PLATFORM_HEIGHT = 0.12  # Metres. Less is a capture's drift, and is taken out without a word.


class Alignment(NamedTuple):
    """How a clip lies in the file that it came from.

    A point of the file goes to `scale * rotation.apply(point - origin)`, before it is set on the floor.
    """

    joints: Roles  # The rig's joint for each role.
    scale: float  # Metres per unit of the file.
    rotation: Rotation  # From the file's axes to the clip's: Y up, and +X forward.
    origin: Array  # (3,), in the file's units and axes.
    frames: range  # The file's frames that the clip has.


class Retargeted(NamedTuple):
    """A clip, lines that say what was concluded and repaired, and how the clip lies in its source."""

    motion: Motion
    report: list[str]
    alignment: Alignment


def character_flag(character: Character, flag: str = "character_files") -> str:
    """The words, after a space, that name a character in a command. The default needs none."""
    return (
        "" if character.name == str(DATA / HUMANOID) else f" --{flag} {shlex.quote(character.name)}"
    )


class _Import:
    """The steps of one import. Each adds to the report."""

    def __init__(self, rig: Rig, character: Character, given: Overrides, flags: str) -> None:
        self.source, self.given, self.fitter = rig.source, given, PoseFitter(character)
        self.flags = flags + character_flag(character)
        self.report = [f"frames: {rig.frames}, at {1 / rig.frame_time:.4g} a second"]
        self.remarks: list[str] = []
        self.repairs: list[Repair] = []

    def command(self, **changes: Any) -> str:
        """A whole command, as training also imports but has none of these flags."""
        flags = replace(self.given, **changes).flags()
        output = "imported.txt" if self.source.endswith("clip.txt") else "clip.txt"
        return (
            f"{program()} motion import {shlex.quote(self.source)}{self.flags} {flags} -o {output}"
        )

    def repaired(self, line: str, flag: str) -> None:
        advised = (
            "" if getattr(self.given, flag) else f". To undo: {self.command(**{flag: 'keep'})}"
        )
        self.remarks.append(line + advised)

    def joints(self, rig: Rig) -> Roles:
        mapping = read_mapping(self.given.mapping, rig) if self.given.mapping else {}
        roles = find_roles(rig, mapping, self.remarks)
        rows = {"trunk": [roles[role] for role in ROLES[:3] if role in roles]}
        rows |= {f"{side} {kind}": limb(roles, side, kind) for side, kind in LIMBS}
        self.report += [f"{name}: {', '.join(map(rig.label, row))}" for name, row in rows.items()]
        return roles

    def _unwanted(self, rig: Rig, roles: Roles, choice: str | None) -> int:
        """How many frames at the rig's start are to go."""
        if choice == "keep" or rig.frames < 3:
            return 0
        count = max(added_frames(rig, roles), choice == "skip")
        if self.given.glitches != "keep":
            rest = rig.select(slice(count, None))
            count += broken_start(rest, _carriers(rig, roles), leg_length(sampled(rest), roles))
        return count

    def motion_only(self, rig: Rig, roles: Roles) -> tuple[Rig, range]:
        """The rig without added poses and glitches, and which of its frames are left."""
        start = self._unwanted(rig, roles, self.given.first_frame)
        backwards = rig.select(slice(start, None)).select(slice(None, None, -1))
        stop = rig.frames - self._unwanted(backwards, roles, self.given.last_frame)
        for flag, first, last in (
            ("first_frame", 0, start - 1),
            ("last_frame", stop, rig.frames - 1),
        ):
            if first <= last:
                span = frame_span(first, last)
                self.repaired(
                    f"{flag.replace('_', ' ')}: left out {span}, as no part of the motion", flag
                )
        rig = rig.select(slice(start, stop))
        if self.given.glitches != "keep":
            rig, self.repairs = bridge_glitches(
                rig, _carriers(rig, roles), leg_length(sampled(rig), roles)
            )
        return rig, range(start, stop)

    def body_frames(self, placed: Placement, roles: Roles, start: int) -> Frames:
        frames = canonical_frames(placed, roles)
        if self.given.glitches != "keep":
            frames, more = bridge_turned_feet(frames, roles)
            if repairs := self.repairs + more:
                self.repaired(
                    f"glitches: bridged {describe_repairs(placed.rig, repairs, start)}", "glitches"
                )
        return frames

    def upright(self, rig: Rig, roles: Roles) -> tuple[str, Rotation]:
        """The file's up axis, and the rotation that makes the floor's normal +Y."""
        up, normal, rival, lean = up_direction(rig, roles, self.given)
        if rival:
            self.remarks.append(
                f"posture: lying and standing look alike here, and the floor's height chose {up} as up. "
                f"If that is wrong: {self.command(up_axis=rival)}"
            )
        if self.given.facing and self.given.facing[1] == up[1]:
            raise InputError(
                f"{rig.source}: --facing {self.given.facing} must be along the ground, but {up} is up"
            )
        if (tilt := degrees_between(normal, AXES[up])) > 0:
            self.repaired(
                f"tilt: the floor is {tilt:.0f} degrees off {up}, and was levelled", "tilt"
            )
        if lean > SUSPECT_LEAN:
            self.remarks.append(
                f"tilt: the figure is {lean:.0f} degrees off balance throughout. "
                f"If the floor is tilted instead: {self.command(tilt='level')}"
            )
        return up, frame_from(normal, AXES["+x" if "z" in up else "+z"]).inv()

    def grounded(self, times: Array, hips: Array, frames: Frames, both: Array, start: int) -> Array:
        """Poses on the floor. `both` is from `on_both_feet`, and the first frame is the file's `start`."""
        fitter, character = self.fitter, self.fitter.character
        lift, supports = find_support(character, times, fitter.poses(hips, frames))
        # By the feet alone, as a trunk that is thicker than the actor's lies deeper.
        feet = [fitter.roles[f"{side}_ankle"] for side in SIDES]
        feet = [foot for foot in feet if foot < len(character.bodies)]
        standing = supports[:, feet].any(axis=1)
        supports[:, feet] |= (both & standing)[:, None]
        floor = np.percentile(lift[standing], 95) if standing.any() else lift.max()
        raised = [
            part
            for part in stretches(floor - lift > PLATFORM_HEIGHT)
            if standing[part].sum() * times[1] > 0.1
        ]
        if raised and self.given.platforms == "keep":
            supports[floor - lift > PLATFORM_HEIGHT] = False
            lift = np.full_like(lift, floor)
        elif raised:
            places = []
            for part in raised:
                on = np.arange(len(times))[part][standing[part]]
                places.append(
                    f"{floor - lift[on].min():.2f} m up from {times[on[0]]:.2f} s to {times[on[-1]]:.2f} s "
                    f"({frame_span(start + on[0], start + on[-1])})"
                )
            self.repaired(f"platforms: flattened where it stands {', '.join(places)}", "platforms")
        hips = hips + lift[:, None] * UP
        if self.given.restore_travel:
            travel = lost_travel(character, times, fitter.poses(hips, frames))
            self.remarks.append(
                f"travel: added {np.linalg.norm(travel[-1]):.2f} m that the feet slid"
            )
            hips = hips + travel
            supports = find_support(character, times, fitter.poses(hips, frames))[1]
        return planted_poses(fitter, times, hips, frames, supports)

    def run(self, rig: Rig) -> Retargeted:
        roles = self.joints(rig)
        rig, kept = self.motion_only(rig, roles)
        leg, (up, world) = leg_length(sampled(rig), roles), self.upright(rig, roles)
        scale = self.given.scale or self.fitter.leg_length / leg
        placed = Placement(rig, world, scale)
        stands = standing_frame(Placement(rig.zero_pose()), roles) is not None
        frames = level_soles(
            placed,
            roles,
            self.body_frames(placed, roles, kept.start),
            np.radians(8 if stands else 40),
        )
        hips, ahead = middle(placed, roles, "hip"), self.given.facing
        forward = world.apply(AXES[ahead]) if ahead else facing(frames["pelvis"], hips)
        rest = (
            "the zero pose" if stands else "the mean of the motion, as the zero pose does not stand"
        )
        self.report += [
            f"units: {unit_name(leg)}. The leg is {leg:.4g} long, and one unit becomes {scale:.4g} m",
            f"up axis: {up}",
            "facing: ({:.2f}, {:.2f}, {:.2f}) becomes +x".format(
                *world.inv().apply(forward).round(2) + 0.0
            ),
            f"rest pose: {rest}",
        ]

        unturn, origin = frame_from(UP, np.cross(forward, UP)).inv(), hips[0] * [1, 0, 1]
        hips = unturn.apply(hips - origin)
        if not np.abs(hips).max() < 1e5:
            raise InputError(
                f"{rig.source}: the hips travel over 100 km. Check the file, or give --scale."
            )
        times = np.arange(rig.frames) * rig.frame_time
        frames = {role: unturn * frame for role, frame in frames.items()}
        poses = self.grounded(times, hips, frames, on_both_feet(placed, roles), kept.start)
        return Retargeted(
            Motion(rig.source, times, poses, loops=False),
            self.report + self.remarks,
            Alignment(roles, scale, unturn * world, world.inv().apply(origin) / scale, kept),
        )


def _carriers(rig: Rig, roles: Roles) -> set[int]:
    """The joints whose turning reaches the character. A hand's does not."""
    ends = (rig.parents[joint] if "wrist" in role else joint for role, joint in roles.items())
    return {link for joint in ends for link in rig.ancestry(joint)}


def retarget(rig: Rig, character: Character, given: Overrides, flags: str = "") -> Retargeted:
    """A rig in any units and axes as a clip. `flags` are further words for the commands in messages."""
    job = _Import(rig, character, given, flags)
    try:
        return job.run(rig)
    except UnclearCapture as doubt:
        commands = "\n  or: ".join(job.command(**{doubt.flag: choice}) for choice in doubt.choices)
        raise InputError(f"{rig.source}: {doubt}.\n  Run: {commands}") from None


def rig_of_motion(character: Character, motion: Motion) -> Rig:
    """In metres with Y up, and at the clip's mean frame rate, as a rig has only one."""
    even = resample(character, motion, frame_rate(motion))
    return replace(rig_of(character, even.poses, even.times[1]), source=motion.name)


def retarget_clip(
    motion: Motion, source: Character, character: Character, given: Overrides
) -> Retargeted:
    """A clip of `source` for another character. Its axes are known, and its frames stay unless asked."""
    kept = {
        name: getattr(given, name) or "keep"
        for name in ("first_frame", "last_frame", "glitches", "tilt")
    }
    known = replace(given, up_axis=given.up_axis or "+y", facing=given.facing or "+x", **kept)
    flags = character_flag(source, "source_character")
    result = retarget(rig_of_motion(source, motion), character, known, flags)
    return result._replace(motion=close_seam(character, result.motion)) if motion.loops else result

"""From a capture file, or another character's clip, to a clip for a character."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.builder import MeasuredBody
from deepmimic.anim.bodies.layout import body_size, stock_humanoid
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, frame_rate, ground, resample
from deepmimic.anim.formats.rig import AXES, Placement, Rig, rig_of
from deepmimic.anim.glitches import describe_repairs
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import turned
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
from deepmimic.anim.retarget.cleaning import cleaned
from deepmimic.anim.retarget.foot_planting import on_both_feet
from deepmimic.anim.retarget.grounding import grounded_poses
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.limb_search import find_roles
from deepmimic.anim.retarget.overrides import Overrides, UnclearCapture
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.report import Report, character_flag
from deepmimic.anim.retarget.rig_measures import has_bones_of
from deepmimic.anim.retarget.robot.animals import find_animal
from deepmimic.anim.retarget.robot.fitting import Fitted, fit_loop
from deepmimic.anim.retarget.robot.from_animal import fit_to_animal
from deepmimic.anim.retarget.robot.from_human import fit_to_human, hip_height
from deepmimic.anim.retarget.robot.limbs import Limbs, find_limbs
from deepmimic.anim.retarget.roles import LIMBS, ROLES, Roles, limb, stated_roles
from deepmimic.anim.retarget.turned_parts import bridge_turned_parts, untwisted_legs
from deepmimic.anim.retarget.world_axes import (
    ADULT_LEG,
    degrees_between,
    facing,
    unit_name,
    unit_size,
    up_direction,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

SUSPECT_LEAN = 10  # Degrees off balance, from which a tilt that is not believed is mentioned.


class Alignment(NamedTuple):
    """How a clip lies in the file that it came from.

    A point of the file goes to `scale * rotation.apply(point - origin)`, before it is set on the floor.
    """

    joints: Roles  # The rig's joint for each role.
    scale: float  # Metres per unit of the file.
    rotation: Rotation  # From the file's axes to the clip's: Y up, and +X forward.
    origin: Array  # (3,), in the file's units and axes.
    frames: range  # The file's frames that the clip has.
    rig: Rig  # Those frames, repaired, with the units and the up axis that were found.
    parts: Frames  # Its canonical frames, in the clip's axes.
    flattened: Array  # (frames,): the metres by which the clip was brought down from platforms.

    def place(self, rig: Rig | None = None) -> Placement:
        """Its own rig, or other frames of it, in the clip's axes and metres, about the file's origin."""
        return Placement(rig or self.rig, self.rotation, self.scale)


class Retargeted(NamedTuple):
    """A clip, lines that say what was concluded and repaired, and how the clip lies in its source."""

    motion: Motion
    report: list[str]
    alignment: Alignment
    remarks: list[str]  # The report's last lines: the repairs and the doubts.


def _joints(rig: Rig, report: Report) -> Roles:
    roles = find_roles(rig, stated_roles(rig, report.given.mapping), report.remarks)
    rows = {"trunk": [roles[role] for role in ROLES[:3] if role in roles]}
    rows |= {f"{side} {kind}": limb(roles, side, kind) for side, kind in LIMBS}
    report.conclusions += [
        f"{name}: {', '.join(map(rig.label, row))}" for name, row in rows.items()
    ]
    return roles


def _upright(rig: Rig, roles: Roles, report: Report) -> Rotation:
    """The rotation that makes the floor's normal +Y."""
    ahead, (up, normal, rival, lean) = report.given.facing, up_direction(rig, roles, report.given)
    if ahead and ahead[1] == up[1]:
        raise InputError(f"{rig.source}: --facing {ahead} must be along the ground, but {up} is up")
    report.conclusions.append(f"up axis: {up}")
    if rival:
        report.remarks.append(
            f"posture: lying and standing look alike here, and the floor's height chose {up} as up. "
            f"If that is wrong: {report.command(up_axis=rival)}"
        )
    if tilt := degrees_between(normal, AXES[up]):
        report.repaired("tilt", f"the floor is {tilt:.0f} degrees off {up}, and was levelled")
    if lean > SUSPECT_LEAN:
        report.remarks.append(
            f"tilt: the figure is {lean:.0f} degrees off balance throughout. "
            f"If the floor is tilted instead: {report.command(tilt='level')}"
        )
    return frame_from(normal, AXES["+x" if "z" in up else "+z"]).inv()


def _with_world(rig: Rig, world: Rotation, metres: float) -> Rig:
    """With the up axis that `world` turns to Y, and those metres to a unit unless the file states them."""
    up = max(AXES, key=lambda name: world.apply(AXES[name])[1])
    return replace(rig, up=up, metres=rig.metres or metres)


def _retarget(rig: Rig, fitter: PoseFitter, report: Report, ratio: float = 1.0) -> Retargeted:
    """`ratio` is the size of the character that the user means, against the fitter's."""
    given = report.given
    report.remarks += rig.notes
    report.conclusions += [f"take: {rig.take}"] if rig.take else []
    report.conclusions.append(f"frames: {rig.frames}, at {1 / rig.frame_time:.4g} a second")
    roles = _joints(rig, report)
    rig, kept, repairs = cleaned(rig, roles, report)
    leg = leg_length(sampled(rig), roles)
    scale = given.scale / ratio if given.scale else fitter.leg_length / leg
    report.conclusions.append(
        f"units: {unit_name(leg)}. The leg is {leg:.4g} long, and one unit becomes {ratio * scale:.4g} m"
    )
    world = _upright(rig, roles, report)
    placed = Placement(rig, world, scale)

    frames = canonical_frames(placed, roles)
    if given.glitches != "keep":
        frames, more = bridge_turned_parts(frames, roles)
        frames = untwisted_legs(frames)
        if repairs := repairs + more:
            report.repaired("glitches", f"bridged {describe_repairs(rig, repairs, kept.start)}")
    stands = standing_frame(Placement(rig.zero_pose()), roles) is not None
    frames = level_soles(placed, roles, frames, np.radians(8 if stands else 40))
    hips = middle(placed, roles, "hip")
    forward = world.apply(AXES[given.facing]) if given.facing else facing(frames["pelvis"], hips)
    unturn, origin = frame_from(UP, np.cross(forward, UP)).inv(), hips[0] * [1, 0, 1]
    hips = unturn.apply(hips - origin)
    if not np.abs(hips).max() < 1e5:
        raise InputError(
            f"{rig.source}: the hips travel over 100 km. Check the file, or give --scale."
        )
    frames = {role: unturn * frame for role, frame in frames.items()}
    poses, flattened = grounded_poses(
        fitter, rig.times, hips, frames, on_both_feet(placed, roles), kept.start, report
    )
    if given.restore_travel and not given.facing:  # Only now does it show where it goes.
        further = frame_from(UP, np.cross(facing(frames["pelvis"], poses[:, :3]), UP)).inv()
        poses = turned(poses, float(further.as_rotvec()[1]))
        unturn, frames = further * unturn, {role: further * own for role, own in frames.items()}
    rest = "the zero pose" if stands else "the mean of the motion, as the zero pose does not stand"
    report.conclusions += [
        "facing: ({:.2f}, {:.2f}, {:.2f}) becomes +x".format(
            *(unturn * world).inv().apply(AXES["+x"]).round(2) + 0.0
        ),
        f"rest pose: {rest}",
    ]
    rig = _with_world(rig, world, unit_size(leg) or scale)
    origin = world.inv().apply(origin) / scale
    alignment = Alignment(roles, scale, unturn * world, origin, kept, rig, frames, flattened)
    motion = Motion(rig.source, rig.times, poses, loops=False)
    return Retargeted(motion, report.conclusions + report.remarks, alignment, report.remarks)


def _onto_quadruped(rig: Rig, robot: Character, limbs: Limbs, report: Report) -> Retargeted:
    if not (animal := find_animal(rig)):
        raise InputError(
            f"{rig.source}: is not a take of an animal on four legs, so it cannot be fitted to the quadruped "
            f"{robot.name}. Give that a dog's take, or a clip of its own joint angles."
        )
    motion, gait, lines = fit_to_animal(robot, limbs, animal, report)
    flat = np.zeros(rig.frames)
    alignment = Alignment({}, gait.scale, gait.turn, gait.origin, range(rig.frames), rig, {}, flat)
    remarks = [*rig.notes, *lines]
    return Retargeted(motion, report.conclusions + remarks, alignment, remarks)


def _onto_robot(rig: Rig, robot: Character, report: Report, loops: bool) -> Retargeted:
    """A biped's clip is by way of the stock humanoid, at whose size the floor and the standing feet are judged."""
    limbs, human = find_limbs(robot), PoseFitter(stock_humanoid())
    if len(limbs.legs) == 4:
        return _onto_quadruped(rig, robot, limbs, report)
    if find_animal(rig):
        raise InputError(
            f"{rig.source}: is a take of an animal on four legs, so it cannot be fitted to the biped "
            f"{robot.name}. Give that a human's take, or a clip of its own joint angles."
        )
    ratio = limbs.hip_height / hip_height(human)
    found = _retarget(rig, human, report, ratio)
    fit = functools.partial(fit_to_human, robot, limbs, human)
    if loops:
        cycle = ground(human.character, close_seam(human.character, found.motion))
        motion, lines = fit_loop(robot, human.character, cycle, fit)
    else:
        motion, lines = fit(found.motion)
    alignment = found.alignment._replace(scale=ratio * found.alignment.scale)
    return Retargeted(motion, found.report + lines, alignment, found.remarks + lines)


def _onto_body(rig: Rig, body: MeasuredBody, report: Report, loops: bool) -> Retargeted:
    """By way of the stock humanoid, as the general policy learned, so that the limbs keep out of the body."""
    stock, size = stock_humanoid(), body_size(body)
    found = _retarget(rig, PoseFitter(stock), report, size)
    motion, own = close_seam(stock, found.motion) if loops else found.motion, found.alignment
    alignment = own._replace(scale=size * own.scale, flattened=size * own.flattened)
    return found._replace(motion=on_body(body, motion), alignment=alignment)


@contextlib.contextmanager
def _reporting(rig: Rig, given: Overrides, flags: str | None) -> Iterator[Report]:
    """A doubt in the block becomes an error that offers each way to settle it."""
    # A scene comes from an editor, where its floor is level and its sudden moves are meant.
    if rig.binding:
        given = given.keeping("glitches", "tilt")
    report = Report(rig.source, given, flags)
    try:
        yield report
    except UnclearCapture as doubt:
        commands = (report.command(**{doubt.flag: choice}) for choice in doubt.choices)
        raise InputError(f"{rig.source}: {doubt}.\n  Run: " + "\n  or: ".join(commands)) from None


def joint_roles(rig: Rig, given: Overrides, flags: str | None = None) -> Roles:
    with _reporting(rig, given, flags) as report:
        return _joints(rig, report)


def understood(rig: Rig, given: Overrides) -> tuple[Rig, Roles]:
    """The rig with its up axis and its units, and its joints' roles. Nothing is repaired."""
    with _reporting(rig, given, None) as report:
        roles = _joints(rig, report)
        leg = leg_length(sampled(rig), roles)
        world = _upright(rig, roles, report)
    return _with_world(rig, world, unit_size(leg) or ADULT_LEG / leg), roles


def retarget(
    rig: Rig,
    character: Character,
    given: Overrides,
    flags: str | None = "",
    loops: bool = False,
    as_it_is: bool = False,
) -> Retargeted:
    """A rig in any units and axes as a clip. `flags` are those of a `Report`, less the character's.

    A measured body has a take adapted to its build, unless that is its own rig's or is wanted `as_it_is`.
    """
    flags = None if flags is None else flags + character_flag(character)
    with _reporting(rig, given, flags) as report:
        if character.mechanics.posed_by_solver:
            return _onto_robot(rig, character, report, loops)
        if isinstance(character, MeasuredBody) and not (
            as_it_is
            or has_bones_of(rig, joint_roles(rig, given, flags), Measures(*character.measures))
        ):
            return _onto_body(rig, character, report, loops)
        found = _retarget(rig, PoseFitter(character), report)
        return found._replace(motion=close_seam(character, found.motion)) if loops else found


def rig_of_motion(character: Character, motion: Motion) -> Rig:
    """In metres with Y up, and at the clip's mean frame rate, as a rig has only one."""
    even = resample(character, motion, frame_rate(motion))
    rig = rig_of(character, even.poses, even.times[1])
    return replace(rig, source=motion.name, up="+y", facing="+x", metres=1.0)


def retarget_clip(
    motion: Motion, source: Character, character: Character, given: Overrides
) -> Retargeted:
    """A clip of `source` for another character. Its axes are known, and its frames stay unless asked."""
    known = replace(given, up_axis=given.up_axis or "+y", facing=given.facing or "+x")
    known = known.keeping("first_frame", "last_frame", "glitches", "tilt")
    flags = character_flag(source, "source_character")
    if motion.loops and character.mechanics.posed_by_solver and len(find_limbs(character).legs) > 2:
        # A quadruped is fitted to the rig itself, so the rig must hold the cycles.
        found: list[Retargeted] = []

        def fit(cycles: Motion) -> Fitted:
            found.append(retarget(rig_of_motion(source, cycles), character, known, flags))
            return found[0].motion, found[0].report

        cycle = fit_loop(character, source, motion, fit)[0]
        return found[0]._replace(motion=cycle)
    return retarget(rig_of_motion(source, motion), character, known, flags, motion.loops)

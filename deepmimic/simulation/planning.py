"""From a source and the animator's controls to a plan."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.bodies.layout import stature, stock_humanoid
from deepmimic.anim.character import Character
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, body_heights
from deepmimic.anim.kinematics import JOINT, ROTATION, posed
from deepmimic.anim.retarget.part_names import GROUPS, moving_roles
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.soles import across_flights
from deepmimic.env.rollout import Push
from deepmimic.simulation.continuing import continued
from deepmimic.simulation.controls import Controls
from deepmimic.simulation.leeway import LOOSE, Leeway, leeways_along
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.parts import roles_of
from deepmimic.simulation.plan import AHEAD, RATE, Plan
from deepmimic.simulation.resampling import splined
from deepmimic.simulation.source import Source
from deepmimic.simulation.supports import (
    Support,
    flights,
    given_boxes,
    grounds_under,
    inferred_supports,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.smoothing import smoothed

# Seconds from a hit's start: assist begins to come back at the first, and is free again at the second.
LETTING_GO = 0.7, 1.7
# The strength of an arm that is hit, which would else not give, and the seconds between which it comes back.
FLINCH, FLINCH_SECONDS = 0.5, (0.25, 0.7)
HIT_PATH = 0.06  # Metres.
WEAKENING = 0.1  # Seconds over which a strength falls. It comes back over four times as long.
OVERLAP, SEAT_GAP = 0.005, 0.07  # Metres.


class Planned(NamedTuple):
    plan: Plan
    supports: list[Support]
    hits: list[
        tuple[float, str, Array]
    ]  # Seconds of the plan, the role, and newtons in the clip's axes.


def passing_through(character: Character, poses: Array) -> Character:
    """With no contact between bodies that the take itself puts inside each other, as a cartoon's may."""
    bodies, cores = posed(character, poses[:: 1 + len(poses) // 5000]).bodies, []
    for index, body in enumerate(character.bodies):
        (shape,), turns = body.shapes, to_rotations(bodies[:, index, ROTATION : ROTATION + 4])
        half = np.array(shape.half_extents)
        line = shape.position + np.outer(np.linspace(-1, 1, 5), half * (half == half.max()))
        points = bodies[:, index, None, JOINT : JOINT + 3] + line @ turns.inv().as_matrix()
        cores.append((points, shape.radius + np.median(half)))
    changed = []
    for later, (points, radius) in enumerate(cores):
        inside = tuple(
            earlier
            for earlier, (others, other_radius) in enumerate(cores[:later])
            if character.collide(earlier, later)
            and np.linalg.norm(points[:, None] - others[:, :, None], axis=3).min()
            < radius + other_radius - OVERLAP
        )
        own = character.bodies[later]
        changed.append(replace(own, passes_through=(*own.passes_through, *inside)))
    return replace(character, bodies=tuple(changed))


def bare_plan(
    character: Character, poses: Array, boxes: Array, assist: float | None, leeway: Leeway
) -> tuple[Plan, list[Support]]:
    """For poses that already go on for AHEAD rows past its end, and with its flights."""
    count = len(poses) - AHEAD
    times, grounds = np.arange(count) / RATE, grounds_under(character, poses[:count], boxes)
    clearances, feet = body_heights(character, poses[:count]) - grounds, feet_of(character)
    standing = clearances[:, feet] < SUPPORT_HEIGHT
    levels = np.where(standing, grounds[:, feet], np.inf).min(axis=1)
    flown, carried = flights(times, clearances.min(axis=1)), np.zeros(count)
    for flight in flown if assist != 0 else ():
        carried[(times >= flight.start) & (times <= flight.end)] = 1
    seated = (grounds[:, 0] > 0) & (clearances[:, 0] < SEAT_GAP)
    least = np.full(count, assist or 0.0)
    plan = Plan(
        poses,
        across_flights(levels, np.isfinite(levels), 1 / RATE),
        carried,
        smoothed(1.0 * seated, RATE / 10),
        np.zeros((count, len(character.bodies), 3)),
        np.ones((count, len(character.bodies))),
        np.ones(count),
        carried.copy() if assist is None else least,
        np.ones(count) if assist is None else least.copy(),
        boxes,
        leeways_along(leeway, poses[:count], boxes),
        leeway == LOOSE,
    )
    return plan, flown


def gives_way(character: Character, plan: Plan) -> Array:
    """(rows,): whether the legs or the back are weak. Nothing should hold it up then."""
    bearing = {body for foot in feet_of(character) for body in character.ancestors(foot)}
    return plan.strengths[:, [*bearing, character.body_id("chest")]].min(axis=1) < 1


def _check_time(source: Source, seconds: float, what: str) -> None:
    step = source.rig.frame_time
    start, end = (
        source.start + frame * step for frame in (source.kept.start, source.kept.stop - 1)
    )
    if not (start if source.first > source.read.frames.start else 0) <= seconds < end:
        raise InputError(
            f"{source.rig.source}: {what} needs a time from {max(start, 0):.2f} s and before {end:.2f} s, "
            f"not {seconds:g}. --extend makes the take longer."
        )


def hit_scale(character: Character) -> float:
    """So that a hit upsets any body as it does the stock humanoid. The speed that topples goes with √height."""
    own, stock = (sum(body.mass for body in each.bodies) for each in (character, stock_humanoid()))
    return float(own / stock) * math.sqrt(stature(character))


def _add_controls(
    plan: Plan, fitter: PoseFitter, source: Source, controls: Controls
) -> list[tuple[float, str, Array]]:
    times, hits = np.arange(plan.steps + 1) / RATE, []
    felt = hit_scale(fitter.character)
    for hit in controls.hits:
        _check_time(source, hit.seconds, "a hit")
        roles = roles_of(hit.part, source.read, "hit")
        force = source.footing.alignment.rotation.apply(hit.force)
        steps = Push(max(hit.seconds - source.start, 0), force).steps(RATE)
        for role in roles:
            plan.pushes[steps.start : steps.stop, fitter.roles[role]] += felt * force / len(roles)
        since = times - steps.start / RATE
        for arm in (GROUPS["right_arm"], GROUPS["left_arm"]):
            if set(arm) & set(roles) and force.any():
                flinch = np.interp(since, (-1 / RATE, 0, *FLINCH_SECONDS), (1, FLINCH, FLINCH, 1))
                bodies = [fitter.roles[role] for role in arm]
                plan.strengths[:, bodies] = np.minimum(plan.strengths[:, bodies], flinch[:, None])
        held = np.where(since < -1e-6, 1, np.interp(since, LETTING_GO, (0, 1)))
        np.minimum(plan.held, held if force.any() else 1, out=plan.held)
        # A reaction is seen against the path, so that must be kept.
        np.minimum(plan.leeways[:, 2], HIT_PATH, out=plan.leeways[:, 2])
        hits.append((steps.start / RATE, roles[len(roles) // 2], force))
    for part, share, start, end in controls.strengths:
        if start:
            _check_time(source, start, "a strength")
        start, end = (start or -1e6) - source.start, min(end, 1e6) - source.start
        shares = np.interp(times, (start, start + WEAKENING), (0, 1))
        shares = np.minimum(shares, np.interp(times, (end, end + 4 * WEAKENING), (1, 0)))
        roles = moving_roles(roles_of(part, source.read, "strength"))
        bodies = sorted({fitter.roles[role] for role in roles})
        plan.strengths[:, bodies] += shares[:, None] * (share - plan.strengths[:, bodies])
    weak = 1.0 * gives_way(fitter.character, plan)
    recovering = scipy.ndimage.maximum_filter1d(weak, RATE + 1, origin=RATE // 2)
    np.minimum(plan.held, 1 - recovering, out=plan.held)
    return hits


def planned(
    fitter: PoseFitter,
    source: Source,
    options: SimulateOptions,
    controls: Controls,
    leeway: Leeway,
) -> Planned:
    character, rig = fitter.character, source.footing.alignment.rig
    times = np.arange(max(math.floor(rig.length * RATE + 1e-3), 1) + 1) / RATE
    poses = splined(character, rig.times, source.poses, times)
    if options.terrain:
        boxes, supports = given_boxes(options.terrain, source.footing), list[Support]()
    else:
        boxes, supports = inferred_supports(character, times, poses)
    length = (max(source.kept.stop, rig.frames) - 1) * rig.frame_time
    count = max(math.ceil(length * RATE - 1e-3), 1) + 1
    stops = bool(options.extend) and not source.cycle
    poses = continued(character, poses, count + AHEAD, stops)
    plan, flown = bare_plan(character, poses, boxes, options.assist, leeway)
    plan = plan._replace(searches_first=plan.searches_first and not controls.hits)
    return Planned(plan, supports + flown, _add_controls(plan, fitter, source, controls))

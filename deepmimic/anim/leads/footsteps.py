"""The steps that bring a moving robot to rest, and the path of its centre of mass over them.

The body is taken for an inverted pendulum of fixed height, whose centre of pressure stays under the
feet that bear it. That is linear in the path and in the places of the steps, so least squares finds both.
Places here are an X and a Z.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array

GRAVITY = 9.81
# In time constants of the pendulum, which is 0.27 s for a G1: a foot's swing, the time on all feet between
# two swings, and that after the last.
SWING, BETWEEN, SETTLING = 1.35, 0.35, 2.2
WAITS = (0.0, 0.7, 1.5)  # Before the first swing, in which a standing robot shifts its weight.
# A foot that is in the air already has this share of a swing left, and these seconds for each metre of height.
LATE_SWING, SWING_PER_METRE = 0.85, 0.5
MOST_STEPS = 6
# Costs are in squared metres: of the centre of pressure for each second, of a landing's distance from under
# its hip, of a foot's travel, and of a step as such.
PRESSURE_WEIGHT, LANDING_WEIGHT, TRAVEL_WEIGHT, STEP_COST, EXACT = 30.0, 5.0, 0.5, 0.005, 1e5


class Start(NamedTuple):
    """Arrays of two rows are for the two groups of feet."""

    center: Array
    velocity: Array
    height: float  # Of the centre of mass.
    feet: Array  # The middle of each group, once it is on the ground.
    lifts: Array  # Metres from the ground up to each group, or 0 for one that stands.
    stance: Array  # From the centre of mass to each group, in the final pose.
    is_in_stance: bool  # Whether the feet already stand as they do in that pose.


class Step(NamedTuple):
    group: int
    lift: float  # In seconds.
    land: float


class Plan(NamedTuple):
    cost: float
    steps: list[Step]
    landings: Array  # (steps, 2)
    centers: Array  # (frames, 2). The first is the start's.


def _timed(start: Start, first: int, wait: float, count: int, unit: float) -> list[Step]:
    steps, now = [], wait * unit
    for number in range(count):
        seconds = SWING * unit
        if number == 0 and start.lifts[first]:
            seconds = LATE_SWING * seconds + SWING_PER_METRE * start.lifts[first]
        steps.append(Step((first + number) % 2, now, now + seconds))
        now += seconds + BETWEEN * unit
    return steps


def _fit(start: Start, steps: list[Step], unit: float, frame_time: float) -> Plan:
    frames = math.ceil(((steps[-1].land if steps else unit) + SETTLING * unit) / frame_time) + 1
    times, unknowns = np.arange(frames) * frame_time, frames + len(steps)
    # A row is a place: its share of each unknown, and then a constant X and Z.
    rows = np.eye(unknowns, unknowns + 2)
    centers, landings = rows[:frames], rows[frames:]

    def fixed(place: Array) -> Array:
        return np.r_[np.zeros(unknowns), place]

    feet = [fixed(place) for place in start.feet]
    knots = [] if steps and not steps[0].lift else [(0.0, (feet[0] + feet[1]) / 2)]
    errors = []
    for step, landing in zip(steps, landings, strict=True):
        knots += [(step.lift, feet[1 - step.group]), (step.land, feet[1 - step.group])]
        errors.append(math.sqrt(TRAVEL_WEIGHT) * (landing - feet[step.group]))
        feet[step.group] = landing
        under_hip = centers[round(step.land / frame_time)] + fixed(start.stance[step.group])
        errors.append(math.sqrt(LANDING_WEIGHT) * (landing - under_hip))
    knots.append((knots[-1][0] + unit, centers[-1]))
    moments, places = zip(*knots, strict=True)
    shares = np.array([np.interp(times[1:-1], moments, own) for own in np.eye(len(knots))])
    pressures = centers[1:-1] - np.diff(centers, 2, axis=0) * (unit / frame_time) ** 2
    errors += list(math.sqrt(PRESSURE_WEIGHT * frame_time) * (pressures - shares.T @ places))
    exact = [
        centers[0] - fixed(start.center),
        centers[1] - fixed(start.center + frame_time * start.velocity),
        centers[-1] - centers[-2],
    ]
    ends = [foot - centers[-1] - fixed(own) for foot, own in zip(feet, start.stance, strict=True)]
    exact += ends if steps else [ends[0] + ends[1]]
    table = np.vstack([errors, math.sqrt(EXACT) * np.array(exact)])
    matrix, constants = table[:, :-2], table[:, -2:]
    found = np.linalg.solve(matrix.T @ matrix, -matrix.T @ constants)
    cost = np.sum((matrix @ found + constants) ** 2) + STEP_COST * len(steps)
    return Plan(float(cost), steps, found[frames:], found[:frames])


def plan_stop(start: Start, frame_time: float) -> Plan:
    """The best of all numbers of steps, with either group first."""
    unit = math.sqrt(start.height / GRAVITY)
    openings, fewest = list(itertools.product((0, 1), WAITS)), 2
    if start.lifts.any():
        # The higher foot is in its swing already. Two whole steps after it leave room to mend errors.
        openings, fewest = [(int(start.lifts.argmax()), 0.0)], 3
    choices = [
        _timed(start, *opening, count, unit)
        for opening in openings
        for count in range(fewest, MOST_STEPS + 1)
    ]
    choices += [[]] * start.is_in_stance
    return min(
        (_fit(start, steps, unit, frame_time) for steps in choices), key=lambda own: own.cost
    )

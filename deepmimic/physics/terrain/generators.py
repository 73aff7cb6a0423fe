"""Random courses along +X. Each takes its ranges, a source of chance, a difficulty and a length in metres."""

import math
from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

import numpy as np

from deepmimic.physics.terrain.course import MAX_BOXES, Course

Ranges = Mapping[str, tuple[float, float]]
PIT = -2.0  # The floor's height. No walkway is lower than 0.
# Metres of flat before the first obstacle, and at each end.
RUN_UP, BEHIND, RUN_OUT = 2.0, 3.0, 8.0
EASY_BEAM_WIDTH, UPWARD_SHARE = 1.2, 0.55
MAX_BEAM_HEADING = math.radians(35)


class _Walkway:
    """Slabs end to end, each with a top from (x0, y0) to (x1, y1)."""

    def __init__(self, length: float, run_up: float) -> None:
        self._length, self._x, self._y = length, -BEHIND, 0.0
        self._slabs: list[tuple[float, float, float, float]] = []
        self._obstacles: list[float] = []
        self.slab(BEHIND + run_up)

    def wants_more(self) -> bool:
        return self._x < self._length and len(self._slabs) < MAX_BOXES - 32

    def slab(self, length: float, climb: float = 0.0) -> None:
        self._slabs.append((self._x, self._y, self._x + length, self._y + climb))
        self.skip(length, climb)

    def skip(self, length: float, rise: float) -> None:
        self._x, self._y = self._x + length, self._y + rise

    def end_obstacle(self) -> None:
        self._obstacles.append(self._x)

    def course(self, width: float) -> Course:
        end = self._x + RUN_OUT / 2
        self.slab(RUN_OUT)
        lowest, boxes = min(slab[1] for slab in self._slabs), []
        for x0, y0, x1, y1 in self._slabs:
            tilt, top = math.atan2(y1 - y0, x1 - x0), (y0 + y1) / 2 - lowest
            half = (top - PIT) / 2 if y0 == y1 else 0.15  # A level slab reaches down to the floor.
            middle = (x0 + x1) / 2 + half * math.sin(tilt), top - half * math.cos(tilt), 0.0
            turn = math.cos(tilt / 2), 0.0, 0.0, math.sin(tilt / 2)
            boxes.append((*middle, *turn, math.hypot(x1 - x0, y1 - y0) / 2, half, width / 2))
        return Course(np.array(boxes), obstacles=tuple(self._obstacles), end=end)


def _run_up(ranges: Ranges, random: Random) -> float:
    return random.uniform(RUN_UP, max(ranges["Flat"][1], 2 * RUN_UP))


def _obstacles(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    way = _Walkway(length, _run_up(ranges, random))
    kinds = [key for key in ("GapWidth", "WallHeight", "StepHeight") if any(ranges[key])]
    while kinds and way.wants_more():
        kind = random.choice(kinds)
        size = difficulty * random.uniform(*ranges[kind])
        way.skip(*((size, 0.0) if kind == "GapWidth" else (0.0, size)))
        if kind == "WallHeight":
            way.slab(random.uniform(*ranges["WallThickness"]))
            way.skip(0.0, -size)
        way.end_obstacle()
        way.slab(random.uniform(*ranges["Flat"]))
    return way.course(random.uniform(*ranges["Width"]))


def _gaps(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    way = _Walkway(length, _run_up(ranges, random))
    while way.wants_more():
        for left in reversed(range(random.randint(*map(round, ranges["GapCount"])))):
            way.skip(difficulty * random.uniform(*ranges["GapWidth"]), 0.0)
            way.end_obstacle()
            way.slab(random.uniform(*ranges["GapSpacing" if left else "Flat"]))
    return way.course(random.uniform(*ranges["Width"]))


def _stairs(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    way = _Walkway(length, random.uniform(0.7, 1.3))
    while way.wants_more():
        way.skip(0.0, difficulty * random.uniform(*ranges["Rise"]))
        way.end_obstacle()
        way.slab(random.uniform(*ranges["Tread"]))
    return way.course(random.uniform(*ranges["Width"]))


def _flights(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    way = _Walkway(length, random.uniform(0.5, 1.2))
    while way.wants_more():
        rise, tread = difficulty * random.uniform(*ranges["Rise"]), random.uniform(*ranges["Tread"])
        rise *= 1 if random.random() < UPWARD_SHARE else -1
        for _ in range(random.randint(*map(round, ranges["Steps"]))):
            way.skip(0.0, rise)
            way.end_obstacle()
            way.slab(tread)
        way.slab(random.uniform(*ranges["Flat"]))
    return way.course(random.uniform(*ranges["Width"]))


def _ramps(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    way = _Walkway(length, _run_up(ranges, random) / 2)
    while way.wants_more():
        run, slope = random.uniform(*ranges["Length"]), random.uniform(*ranges["Slope"])
        way.slab(run, run * math.tan(math.radians(difficulty * slope)))
        way.end_obstacle()
        way.slab(random.uniform(*ranges["Flat"]))
    return way.course(random.uniform(*ranges["Width"]))


def _beam(ranges: Ranges, random: Random, difficulty: float, length: float) -> Course:
    width = random.uniform(*ranges["Width"])
    width += (1 - difficulty) * max(EASY_BEAM_WIDTH - width, 0)
    x, z, heading, ends = 0.5, 0.0, 0.0, []
    boxes = [(x - 1, PIT / 2, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, -PIT / 2, max(width / 2, 0.75))]
    while x < length + RUN_OUT / 2 and len(boxes) < MAX_BOXES:
        half = random.uniform(*ranges["Length"]) / 2
        along, across = half * math.cos(heading), -half * math.sin(heading)
        turn = math.cos(heading / 2), 0.0, math.sin(heading / 2), 0.0
        # Each piece is longer by what closes the outside of a bend.
        boxes.append((x + along, PIT / 2, z + across, *turn, half + width / 6, -PIT / 2, width / 2))
        x, z = x + 2 * along, z + 2 * across
        ends.append(x)
        bend = math.radians(difficulty * random.uniform(*ranges["Bend"]))
        heading += bend if abs(heading + bend) < MAX_BEAM_HEADING else -bend
    return Course(np.array(boxes), obstacles=tuple(ends), end=x - 1)


class Generator(NamedTuple):
    make: Callable[[Ranges, Random, float, float], Course]
    ranges: Ranges  # Those that a file leaves out.


_WIDE = {"Width": (12.0, 12.0)}
# The first four have the ranges of Peng et al. 2018, where it gives any.
GENERATORS = {
    "obstacles": Generator(_obstacles, {
        "Flat": (5, 8), "GapWidth": (0.2, 1), "WallHeight": (0.25, 0.4), "WallThickness": (0.2, 0.2),
        "StepHeight": (-0.35, 0.35), **_WIDE,
    }),
    "gaps": Generator(_gaps, {
        "Flat": (1, 2), "GapCount": (1, 4), "GapWidth": (0.1, 0.3), "GapSpacing": (0.2, 0.4), **_WIDE,
    }),
    "beam": Generator(_beam, {"Width": (0.4, 0.4), "Length": (1, 2), "Bend": (-30, 30)}),
    "stairs": Generator(_stairs, {"Rise": (0.01, 0.2), "Tread": (0.28, 0.28), **_WIDE}),
    "flights": Generator(_flights, {
        "Rise": (0.1, 0.19), "Tread": (0.25, 0.38), "Steps": (1, 10), "Flat": (0.5, 1.8), **_WIDE,
    }),
    "ramps": Generator(_ramps, {"Slope": (-15, 15), "Length": (1, 4), "Flat": (0.5, 2), **_WIDE}),
}  # fmt: skip
# What any file may ask for.
BOUNDS = {
    "Flat": (0.1, 100), "GapWidth": (0, 10), "WallHeight": (0, 5), "WallThickness": (0.02, 10),
    "StepHeight": (-5, 5), "Width": (0.05, 100), "GapCount": (1, 30), "GapSpacing": (0.05, 10),
    "Length": (0.1, 100), "Bend": (-35, 35), "Rise": (-1, 1), "Tread": (0.05, 10), "Slope": (-45, 45),
    "Steps": (1, 30),
}  # fmt: skip

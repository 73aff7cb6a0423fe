"""Finding every pair of like branches in a rig that could be arms or legs, by their shape."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from deepmimic.anim.formats.rig import Placement, Rig, holds_still
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.joint_names import END_WORDS, MIDDLE_WORDS, TOP_WORDS, named

# The frames that are looked at; the joints along one limb, and the ways down one branch, that are.
SAMPLE_FRAMES, MAX_CHAIN, MAX_WAYS = 200, 24, 6
Triple = tuple[int, ...]  # A limb's top, middle and end joints.


class Pair(NamedTuple):
    """Two limbs, and their mean length in the rig's units."""

    first: Triple
    second: Triple
    length: float

    @property
    def joints(self) -> Triple:
        return self.first + self.second


class _Bone(NamedTuple):
    start: int
    end: int
    length: float
    rating: float  # Below 1 if it passes over joints.


def sampled(rig: Rig) -> Placement:
    """Evenly spaced frames, few enough to search quickly, in the rig's units and axes."""
    return Placement(rig.select(slice(None, None, math.ceil(rig.frames / SAMPLE_FRAMES))))


class Branches:
    """Measures of a rig's tree, in its units."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.placed = rig, sampled(rig)
        # A joint that slides about, such as a prop or an IK handle, is not on a bone.
        self.lengths = []
        for rows in self.placed.rig.translations:
            length = float(np.median(np.linalg.norm(rows, axis=1)))
            self.lengths.append(length if holds_still(rows, length) else 0.0)
        self.reach = np.zeros(len(rig.names))  # From each joint's parent, the longest way down.
        for joint in reversed(range(len(rig.names))):
            self.reach[joint] = self.lengths[joint] + self.reach[rig.children[joint]].max(initial=0)
        self._triples = functools.cache(self._best_triples)
        self.distance = functools.cache(self._distance)

    def named(self, joint: int, words: str) -> bool:
        """Whether the joint's name matches a pattern, in any case."""
        return named(self.rig.names[joint], words)

    def chain(self, joint: int) -> list[int]:
        """The longest way down from a joint."""
        return next(self._ways([joint]))

    def _ways(self, line: list[int]) -> Iterator[list[int]]:
        below = self.rig.children[line[-1]] if len(line) < MAX_CHAIN else []
        for child in sorted(below, key=lambda child: -self.reach[child]):
            # Fingers and toes would use up the ways, and all lead through the same limb.
            yield from itertools.islice(self._ways([*line, child]), 3)
        if not below:
            yield line

    def _distance(self, start: int, end: int) -> float:
        """Nearly the least over the motion, as a frame or two may be broken."""
        lengths = np.sort(np.linalg.norm(self.placed.bone(start, end), axis=1))
        return float(lengths[len(lengths) // 20])

    def _bones(self, chain: list[int]) -> Iterator[_Bone]:
        """Stretches that stay straight."""
        tiny = 1e-3 * self.reach[chain[0]]
        for (first, start), (last, end) in itertools.combinations(enumerate(chain), 2):
            parts = [self.lengths[joint] for joint in chain[first + 1 : last + 1]]
            # Of joints in one place, the last stands for all: its rotation includes the others'.
            after = chain[last + 1 : last + 2]
            helper = after and self.lengths[after[0]] < tiny and self.rig.names[after[0]]
            if parts[0] <= tiny or helper or (parts[-1] < tiny and not self.rig.names[end]):
                continue
            parts = [part for part in parts if part > tiny]
            if len(parts) == 1 or self.distance(start, end) > 0.995 * sum(parts):
                # Twist joints divide a bone evenly. A stiff hand only adds a little to it.
                rating = 0.85 if min(parts) > 0.45 * max(parts) else 0.5
                yield _Bone(start, end, sum(parts), rating ** (len(parts) - 1))

    def _rating(self, upper: _Bone, lower: _Bone) -> float:
        """Higher for long bones in a limb's proportions, with a joint between them that bends."""
        odd = math.log(lower.length / upper.length / 0.9)
        # Short forearms are common. A short bone above a long one is a collar bone or a hip.
        rating = (upper.length + lower.length) * math.exp(
            -((odd / (0.45 if odd > 0 else 0.9)) ** 2)
        )
        directions = [unit(self.placed.bone(bone.start, bone.end)) for bone in (upper, lower)]
        bends = np.arccos(np.sum(directions[0] * directions[1], axis=1).clip(-1, 1))
        rating *= 1.3 if np.ptp(bends) > 0.15 else 1
        rating *= 1.5 if self.named(lower.start, MIDDLE_WORDS) else 1
        rating *= 1.5 if self.named(upper.start, TOP_WORDS) else 1
        rating *= 1.2 if self.named(lower.end, END_WORDS) else 1
        return rating * upper.rating * lower.rating * (1 if self.rig.names[lower.end] else 0.6)

    def _best_triples(self, top: int) -> list[tuple[float, Triple]]:
        ways = itertools.islice(self._ways([top]), MAX_WAYS)
        bones = {bone for way in ways for bone in self._bones(way)}
        rated: list[tuple[float, Triple]] = [
            (self._rating(upper, lower), (upper.start, lower.start, lower.end))
            for upper, lower in itertools.product(bones, repeat=2)
            if upper.end == lower.start
        ]
        # Of two ends in one place, such as a foot and a heel, the one that carries more.
        rated.sort(key=lambda entry: (entry[0], self.reach[entry[1][2]], entry[1]), reverse=True)
        return [entry for entry in rated[:6] if entry[0] > 0.3 * rated[0][0]]

    def _pair(self, first: int, second: int) -> tuple[float, Pair] | None:
        """The limbs of two branches if they are alike, after how far they differ."""
        options = itertools.product(self._triples(first), self._triples(second))
        for (_, one), (_, other) in sorted(options, key=lambda two: -two[0][0] * two[1][0]):
            sizes = np.array(
                [
                    [self.distance(*bone) for bone in itertools.pairwise(joints)]
                    for joints in (one, other)
                ]
            )
            # Collar bones may start in one place; shoulders do not.
            apart = self.distance(one[0], other[0]) > 0.15 * sizes[0, 0]
            if apart and np.allclose(sizes[0], sizes[1], rtol=0.2, atol=0):
                gap = np.ptp(sizes, axis=0).sum() + abs(self.lengths[first] - self.lengths[second])
                return gap / sizes.sum(), Pair(one, other, sizes.sum() / 2)
        return None

    def pairs(self) -> list[Pair]:
        """Like branches of one joint. What hangs from a limb, as fingers do, is left out."""
        rig, found = self.rig, list[Pair]()
        carried = np.zeros(len(rig.names))  # The length of the longest pair below each joint.
        for joint in reversed(range(len(rig.names))):
            children = rig.children[joint]
            carried[joint] = carried[children].max(initial=0)
            # A branch that carries a long pair is the trunk.
            tops = [top for top in children if carried[top] < 0.25 * self.reach[top]]
            tops = [top for top in tops if self.reach[top] > 0.1 * self.reach[1:].max()]
            tops = sorted(tops, key=self.reach.__getitem__)[-12:]
            options = [(self._pair(*two), two) for two in itertools.combinations(tops, 2)]
            # The most alike first, so that a tail is not paired with a leg.
            for (_, pair), two in sorted((match, two) for match, two in options if match):
                if set(two) <= set(tops):
                    tops = [top for top in tops if top not in two]
                    found = [old for old in found if not {*two} & {*rig.ancestry(old.first[0])}]
                    found.append(pair)
                    carried[joint] = max(carried[joint], pair.length)
        return found

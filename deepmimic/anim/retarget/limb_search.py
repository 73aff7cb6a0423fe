"""Finding a humanoid's limbs in a rig: by its shape, with names to break ties."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.formats.rig import Placement, Rig, holds_still
from deepmimic.anim.poses import unit
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import read_json

SIDES = ("right", "left")
LIMB_JOINTS = {"leg": ("hip", "knee", "ankle"), "arm": ("shoulder", "elbow", "wrist")}
LIMBS = [(side, kind) for kind in LIMB_JOINTS for side in SIDES]
ROLES = (
    "pelvis",
    "chest",
    "head",
    *(f"{side}_{part}" for side, kind in LIMBS for part in LIMB_JOINTS[kind]),
)
Roles = dict[str, int]  # The joint that plays each part. Only the head may be missing.

_WORDS = {
    "leg": "leg|thigh|femur|knee|shin|calf|tibia|ankle|foot|toe",
    "arm": "arm(?!ature)|shoulder|shldr|humerus|elbow|radius|wrist|hand|clavicle|collar",
}
_MIDDLE_WORDS = "knee|shin|calf|tibia|elbow|radius|(fore|low|lower).?(arm|leg)"
_SIDE_WORDS = {
    "right": r"(?i:right)|(?<![A-Za-z])[Rr](?![a-z])|(?<![A-Za-z])r(?=[a-z]{3})",
    "left": r"(?i:left)|(?<![A-Za-z])[Ll](?![a-z])|(?<![A-Za-z])l(?!eg|ow)(?=[a-z]{3})",
}
# The frames that are looked at, and the joints along one limb that are.
SAMPLE_FRAMES, MAX_CHAIN = 200, 24
MAPPING_HINT = (
    "Name the joints in a file given as --mapping; `deepmimic motion import --help` shows how."
)


class Pair(NamedTuple):
    """Two limbs, each as its three joints."""

    first: tuple[int, ...]
    second: tuple[int, ...]
    length: float


def limb(roles: Roles, side: str, kind: str) -> list[int]:
    return [roles[f"{side}_{part}"] for part in LIMB_JOINTS[kind]]


def sampled(rig: Rig) -> Placement:
    return Placement(rig.select(slice(None, None, math.ceil(rig.frames / SAMPLE_FRAMES))))


class _Search:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.placed = rig, sampled(rig)
        # A joint that slides about, such as a prop or an IK handle, is not on a bone.
        self.lengths = []
        for rows in self.placed.rig.translations:
            length = float(np.median(np.linalg.norm(rows, axis=1)))
            self.lengths.append(length if holds_still(rows, length) else 0.0)
        # From each joint's parent: the longest way down, and the longest side branch.
        self.reach, self.branch = np.zeros((2, len(rig.names)))
        for joint in reversed(range(len(rig.names))):
            below = rig.children[joint]
            longest, second, *_ = sorted([0, 0, *self.reach[below]], reverse=True)
            self.reach[joint] = self.lengths[joint] + longest
            self.branch[joint] = max([second, *self.branch[below]])

    def chain(self, joint: int) -> list[int]:
        line = [joint]
        while self.rig.children[line[-1]] and len(line) < MAX_CHAIN:
            line.append(max(self.rig.children[line[-1]], key=self.reach.__getitem__))
        return line

    def distance(self, start: int, end: int) -> float:
        """Nearly the least over the motion, as a frame or two may be broken."""
        lengths = np.sort(np.linalg.norm(self.placed.bone(start, end), axis=1))
        return float(lengths[len(lengths) // 20])

    def _bones(self, chain: list[int]) -> Iterator[tuple[int, int, float, int]]:
        """Stretches that stay straight: start, end, length, and the number of joints skipped."""
        tiny = 1e-3 * self.reach[chain[0]]
        for (first, start), (last, end) in itertools.combinations(enumerate(chain), 2):
            parts = [self.lengths[joint] for joint in chain[first + 1 : last + 1]]
            # Of joints in one place, the last stands for all: its rotation includes the others'.
            after = chain[last + 1 : last + 2]
            helper = after and self.lengths[after[0]] < tiny and self.rig.names[after[0]]
            helper = helper or (parts[-1] < tiny and not self.rig.names[end])
            skipped = sum(part > tiny for part in parts) - 1
            if (
                parts[0] > tiny
                and not helper
                and (not skipped or self.distance(start, end) > 0.995 * sum(parts))
            ):
                yield start, end, sum(parts), skipped

    def _triples(self, chain: list[int]) -> list[tuple[float, tuple[int, ...]]]:
        """Two bones in a row, rated higher the longer and the more alike they are."""
        rated: list[tuple[float, tuple[int, ...]]] = []
        for upper, lower in itertools.product(list(self._bones(chain)), repeat=2):
            if upper[1] == lower[0]:
                odd = math.log(lower[2] / upper[2] / 0.9) / 0.45
                named = re.search(_MIDDLE_WORDS, self.rig.names[lower[0]], re.IGNORECASE)
                rating = (
                    min(upper[2], lower[2]) * math.exp(-(odd**2)) * 0.8 ** (upper[3] + lower[3])
                )
                rated.append((rating * (1.5 if named else 1), (upper[0], *lower[:2])))
        return sorted(rated, reverse=True)[:4]

    def _pair(self, first: int, second: int) -> Pair | None:
        options = itertools.product(*(self._triples(self.chain(top)) for top in (first, second)))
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
                return Pair(one, other, sizes.sum() / 2)
        return None

    def pairs(self) -> Iterator[Pair]:
        """Branches of one joint that are alike and do not fork widely."""
        for children in self.rig.children:
            tops = [top for top in children if self.branch[top] < 0.45 * self.reach[top]]
            tops = sorted(tops, key=self.reach.__getitem__)[-8:]
            for first, second in itertools.combinations(tops, 2):
                alike = self.reach[first] > max(
                    0.7 * self.reach[second], 0.1 * self.reach[1:].max()
                )
                if alike and (pair := self._pair(first, second)):
                    yield pair

    def named(self, pair: Pair, kind: str) -> int:
        names = (self.rig.names[joint] for joint in (*pair.first, *pair.second))
        return sum(bool(re.search(_WORDS[kind], name, re.IGNORECASE)) for name in names)

    def limbs(self) -> dict[str, Pair]:
        options = [
            {"leg": legs, "arm": arms}
            for legs, arms in itertools.permutations(self.pairs(), 2)
            if not {*legs.first, *legs.second} & {*arms.first, *arms.second}
        ]
        if not options:
            raise InputError(
                f"{self.rig.source}: cannot find two legs and two arms. {MAPPING_HINT}"
            )

        def rating(option: dict[str, Pair]) -> tuple[float, ...]:
            legs, arms = option["leg"], option["arm"]
            hips, shoulders = (
                self.rig.fork(pair.first[0], pair.second[0]) for pair in (legs, arms)
            )
            return (
                sum(self.named(pair, kind) > 0 for kind, pair in option.items()),
                legs.length + arms.length,
                len(self.rig.ancestry(shoulders)) > len(self.rig.ancestry(hips)),
                legs.length,
            )

        return max(options, key=rating)

    def _named_side(self, pair: Pair) -> float:
        """Above zero if the names say that the first limb is the right one."""
        return sum(
            sign * way * bool(re.search(_SIDE_WORDS[side], self.rig.names[joint]))
            for sign, joints in ((1, pair.first), (-1, pair.second))
            for way, side in ((1, "right"), (-1, "left"))
            for joint in joints
        )

    def sides(self, legs: Pair, arms: Pair, notes: list[str]) -> list[bool]:
        """Whether the first leg, and the first arm, is the right one. Knees and toes point forward."""
        placed, across = self.placed, unit(self.placed.bone(legs.second[0], legs.first[0]))
        evidence = 0.0
        for hip, knee, ankle in (legs.first, legs.second):
            thigh, shin = unit(placed.bone(hip, knee)), unit(placed.bone(knee, ankle))
            foot = unit(placed.bone(ankle, self.chain(ankle)[-1]))
            evidence += np.mean(
                np.sum((np.cross(shin, thigh) + np.cross(shin, foot)) * across, axis=1)
            )
        named = self._named_side(legs)
        if abs(evidence) < 0.1 and not named:
            raise InputError(f"{self.rig.source}: cannot tell left from right. {MAPPING_HINT}")
        if abs(evidence) < (0.5 if named else 0.1):
            evidence = named
        elif evidence * named < 0:
            notes.append("sides: by the shape. The names say otherwise, so the file is mirrored")
        parallel = np.sum(placed.bone(arms.second[0], arms.first[0]) * across)
        return [evidence > 0, evidence * parallel > 0]

    def trunk(self, roles: Roles) -> Roles:
        rig = self.rig
        top = rig.fork(roles["right_shoulder"], roles["left_shoulder"])
        found = {
            "pelvis": rig.fork(roles["right_hip"], roles["left_hip"]),
            "chest": rig.parents[top] if top and "neck" in rig.names[top].lower() else top,
        }
        taken = {joint for role in roles.values() for joint in rig.ancestry(role)}
        # In some rigs the neck hangs from a joint below the one that carries the arms.
        for fork in rig.ancestry(top)[:-3:-1]:
            if free := [
                joint for joint in rig.children[fork] if joint not in taken and rig.names[joint]
            ]:
                necks = [
                    joint for joint in free if re.search("neck|head", rig.names[joint].lower())
                ]
                chain = [
                    joint
                    for joint in self.chain(max(necks or free, key=self.reach.__getitem__))
                    if rig.names[joint]
                ]
                heads = [joint for joint in chain if "head" in rig.names[joint].lower()]
                forks = [joint for joint in chain if len(rig.children[joint]) > 1]
                return found | {"head": (heads + forks + chain[-1:])[0]}
        return found


def find_roles(rig: Rig, given: Roles, notes: list[str]) -> Roles:
    """`given` wins over what is found. Doubts are added to `notes`."""
    search, roles = _Search(rig), Roles()
    if not set(ROLES[3:]) <= set(given):
        limbs = search.limbs()
        for (kind, pair), first_is_right in zip(
            limbs.items(), search.sides(limbs["leg"], limbs["arm"], notes), strict=True
        ):
            for side, joints in zip(
                SIDES if first_is_right else SIDES[::-1], pair[:2], strict=True
            ):
                roles |= {
                    f"{side}_{part}": joint
                    for part, joint in zip(LIMB_JOINTS[kind], joints, strict=True)
                }
    roles |= given
    bones = [
        (f"{side}_{start}", f"{side}_{end}")
        for side, kind in LIMBS
        for start, end in itertools.pairwise(LIMB_JOINTS[kind])
    ]
    for start, end in [*bones, ("right_hip", "left_hip"), ("right_shoulder", "left_shoulder")]:
        if not search.distance(roles[start], roles[end]):
            raise InputError(
                f"{rig.source}: {start} ({rig.label(roles[start])}) and {end} ({rig.label(roles[end])}) "
                f"are in one place. {MAPPING_HINT}"
            )
    return search.trunk(roles) | roles


def read_mapping(path: Path, rig: Rig) -> Roles:
    fields = read_json(path)
    fields.allow_only(ROLES)
    joints = {name.lower(): joint for joint, name in enumerate(rig.names) if name}
    names = {role: fields.text(role) for role in ROLES if role in fields}
    for role, name in names.items():
        if name.lower() not in joints:
            raise InputError(
                f"{path}, {role}: {rig.source} has no joint {brief(name)}.{suggestion(name, rig.names)}"
            )
    return {role: joints[name.lower()] for role, name in names.items()}

"""Choosing a humanoid's limbs and trunk in a rig: by its shape, names and skin, and only then by its motion."""

import contextlib
import itertools
import json
import re
from pathlib import Path

import numpy as np

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.joint_names import (
    BONE_WORDS,
    END_WORDS,
    MIDDLE_WORDS,
    NEARBY_WORDS,
    NO_LIMB_WORDS,
    SIDE_WORDS,
    TOP_WORDS,
)
from deepmimic.anim.retarget.limb_pairs import Branches, Pair
from deepmimic.anim.retarget.overrides import UnclearCapture
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, ROLES, SIDES, Roles
from deepmimic.util.files import unused_name

SURE_SIDE = 0.5  # A handedness that outweighs the names.
Limbs = dict[str, Pair]  # By kind.


def _unclear(cause: str, example: dict[str, str] | None = None) -> UnclearCapture:
    wanted = (
        f"that says which joint is which, such as {json.dumps(example, ensure_ascii=False)}"
        if example
        else f"with the names of {', '.join(ROLES[3:])}, as in " + '{"left_knee": "LeftLeg"}'
    )
    file = unused_name(Path("mapping.json")).name
    return UnclearCapture(f"{cause}. Write a file {file} {wanted}", "mapping", file)


class _Search(Branches):
    def __init__(self, rig: Rig, given: Roles) -> None:
        super().__init__(rig)
        self.given = given

    def _given_sides(self, pair: Pair, kind: str) -> list[bool]:
        """For each given joint of that kind on the pair's branches: whether it makes the first the right."""
        rig = self.rig
        depth = len(rig.ancestry(rig.fork(pair.first[0], pair.second[0])))
        return [
            (joints is pair.first) == (side == "right")
            for joints in (pair.first, pair.second)
            for side, part in itertools.product(SIDES, LIMB_JOINTS[kind])
            if rig.ancestry(joints[0])[depth] in rig.ancestry(self.given.get(f"{side}_{part}", 0))
        ]

    def _moves(self, pair: Pair) -> bool:
        rotations = self.placed.rig.quaternions
        return any(np.ptp(rotations[joint], axis=0).max() > 1e-3 for joint in pair.joints)

    def _same_place(self, one: Pair, other: Pair) -> bool:
        """As a rig's control bones and deforming bones are."""
        return all(
            min(self.distance(joint, twin) for twin in other.joints) < 0.02 * one.length
            for joint in one.joints
        )

    def _signs(self, pair: Pair, kind: str) -> list[bool]:
        """What sets a limb of that kind apart from handles, hair, wings and skirts, the surest first."""
        bones = (*pair.first[:2], *pair.second[:2])
        is_other = any(self.named(joint, NO_LIMB_WORDS) for joint in bones)
        carried = {joint for bone in bones for joint in self.rig.below(bone)}
        is_named = any(self.named(joint, BONE_WORDS[kind]) for joint in pair.joints)
        return [
            bool(self._given_sides(pair, kind)),
            is_named and not is_other,
            not is_other,
            bool(self.rig.skinned & carried),
            self.rig.skinned >= {*bones},
            is_named or any(self.named(joint, NEARBY_WORDS[kind]) for joint in pair.joints),
            self._moves(pair),
        ]

    def _evidence(self, option: Limbs) -> tuple[int, ...]:
        return tuple(map(sum, zip(*map(self._signs, option.values(), option), strict=True)))

    def is_named(self, limbs: Limbs) -> bool:
        """Whether names confirm each limb's joints. A straight one cannot show where they are."""
        middles = {"leg": f"{MIDDLE_WORDS}|(?<!up)(?<!upper)leg", "arm": MIDDLE_WORDS}
        return all(
            (self.rig.parents[middle] == top or self.named(top, TOP_WORDS))
            and self.named(middle, middles[kind])
            and self.named(end, END_WORDS)
            for kind, pair in limbs.items()
            for top, middle, end in pair[:2]
        )

    def _likeness(self, option: Limbs) -> tuple[float, ...]:
        """Arms hang further from the root than legs, or else are shorter."""
        legs, arms = option["leg"], option["arm"]
        hips, shoulders = (self.rig.fork(pair.first[0], pair.second[0]) for pair in (legs, arms))
        deeper = len(self.rig.ancestry(shoulders)) > len(self.rig.ancestry(hips))
        return legs.length + arms.length, deeper, legs.length

    def limbs(self) -> Limbs:
        pairs = sorted(self.pairs(), key=lambda pair: -pair.length)[:16]
        options = [
            {"leg": legs, "arm": arms}
            for legs, arms in itertools.permutations(pairs, 2)
            if 0.25 < arms.length / legs.length < 4
        ]
        if not options:
            raise _unclear("cannot find two legs and two arms")
        surest = max(map(self._evidence, options))
        options = [option for option in options if self._evidence(option) == surest]
        best = max(options, key=self._likeness)
        # Ears, and other pairs much shorter than the limbs, raise no doubt.
        shortest = 0.5 * min(pair.length for pair in best.values())
        rivals = [
            pair
            for pair in pairs
            if pair.length > shortest
            and any(pair in option.values() for option in options)
            and not any(self._same_place(pair, chosen) for chosen in best.values())
        ]
        if rivals:
            label, alike = self.rig.label, sorted([*best.values(), *rivals])
            listed = "; ".join(f"{label(one[0])} and {label(other[0])}" for one, other, _ in alike)
            # Hair and wings tend to hang further from the root than limbs do.
            nearest = sorted(
                alike,
                key=lambda pair: len(
                    self.rig.ancestry(self.rig.fork(pair.first[0], pair.second[0]))
                ),
            )
            example = {
                f"{SIDES[self._named_side(pair) < 0]}_{LIMB_JOINTS[kind][0]}": label(pair.first[0])
                for kind, pair in zip(LIMB_JOINTS, nearest, strict=False)
            }
            raise _unclear(
                f"cannot tell which of {len(alike)} like pairs of limbs are the legs and the arms: {listed}",
                example,
            )
        return best

    def wrist(self, joint: int) -> int:
        """Of the joints in one place, the hand rather than the base of a finger."""
        while not self.lengths[joint] and self.named(self.rig.parents[joint], END_WORDS):
            joint = self.rig.parents[joint]
        return joint

    def _named_side(self, pair: Pair) -> float:
        """Above zero if the names say that the first limb is the right one."""
        return sum(
            sign * way * self.named(joint, SIDE_WORDS[side])
            for sign, joints in ((1, pair.first), (-1, pair.second))
            for way, side in ((1, "right"), (-1, "left"))
            for joint in joints
        )

    def handedness(self, legs: Pair) -> float:
        """Above zero if the shape says that the first leg is the right one. Knees and toes point forward."""
        placed, across = self.placed, unit(self.placed.bone(legs.second[0], legs.first[0]))
        evidence = 0.0
        for hip, knee, ankle in (legs.first, legs.second):
            thigh, shin = unit(placed.bone(hip, knee)), unit(placed.bone(knee, ankle))
            foot = unit(placed.bone(ankle, self.chain(ankle)[-1]))
            evidence += np.mean(
                np.sum((np.cross(shin, thigh) + np.cross(shin, foot)) * across, axis=1)
            )
        return evidence

    def sides(self, legs: Pair, arms: Pair, evidence: float, notes: list[str]) -> list[bool]:
        """Whether the first leg, and the first arm, is the right one. `evidence` is a `handedness`."""
        placed, across = self.placed, unit(self.placed.bone(legs.second[0], legs.first[0]))
        named = self._named_side(legs)
        told = [self._given_sides(legs, "leg"), self._given_sides(arms, "arm")]
        parallel = np.sum(placed.bone(arms.second[0], arms.first[0]) * across) > 0
        if any(told):
            leg = told[0][0] if told[0] else told[1][0] == parallel
            return [leg, told[1][0] if told[1] else leg == parallel]
        if abs(evidence) < 0.1 and not named:
            example = {"right_hip": self.rig.label(legs.first[0])}
            raise _unclear("cannot tell left from right", example)
        if abs(evidence) < (SURE_SIDE if named else 0.1):
            evidence = named
        elif evidence * named < 0:
            notes.append("sides: by the shape. The names say otherwise, so the file is mirrored")
        return [evidence > 0, (evidence > 0) == parallel]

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


def _limbs(search: _Search) -> tuple[Limbs, float]:
    """And their handedness. The rest pose, which all of a rig's takes share, is asked before the motion."""
    at_rest, limbs = _Search(search.rig.zero_pose(), search.given), None
    with contextlib.suppress(UnclearCapture):
        limbs = at_rest.limbs()
    if not limbs or not at_rest.is_named(limbs):
        limbs = search.limbs()
    # Straight legs without toes show their sides only when they bend.
    handedness = at_rest.handedness(limbs["leg"]) if search.rig.binding else 0.0
    return limbs, handedness if abs(handedness) > SURE_SIDE else search.handedness(limbs["leg"])


def find_roles(rig: Rig, given: Roles, notes: list[str]) -> Roles:
    """`given` wins over what is found. Doubts are added to `notes`."""
    search, roles = _Search(rig, given), Roles()
    if not set(ROLES[3:]) <= set(given):
        limbs, evidence = _limbs(search)
        for (kind, pair), first_is_right in zip(
            limbs.items(), search.sides(limbs["leg"], limbs["arm"], evidence, notes), strict=True
        ):
            for side, joints in zip(
                SIDES if first_is_right else SIDES[::-1], pair[:2], strict=True
            ):
                roles |= {
                    f"{side}_{part}": joint
                    for part, joint in zip(LIMB_JOINTS[kind], joints, strict=True)
                }
        roles |= {role: search.wrist(joint) for role, joint in roles.items() if "wrist" in role}
    roles |= given
    bones = [
        (f"{side}_{start}", f"{side}_{end}")
        for side, kind in LIMBS
        for start, end in itertools.pairwise(LIMB_JOINTS[kind])
    ]
    for start, end in [*bones, ("right_hip", "left_hip"), ("right_shoulder", "left_shoulder")]:
        if not search.distance(roles[start], roles[end]):
            raise _unclear(
                f"{start} ({rig.label(roles[start])}) and {end} ({rig.label(roles[end])}) "
                "are in one place"
            )
    return search.trunk(roles) | roles

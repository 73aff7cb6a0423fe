"""Finding four legs in a rig, and reading its take as a gait: a trunk and four paws over a floor."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import AXES, Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import UP, frame_from
from deepmimic.anim.retarget.joint_names import NO_LIMB_WORDS
from deepmimic.anim.retarget.limb_pairs import Branches
from deepmimic.anim.retarget.overrides import UnclearCapture
from deepmimic.anim.retarget.report import Report
from deepmimic.util.arrays import Array

LEAST_TRUNK = 0.65  # From hips to shoulders, in lengths of the longer legs. A human's is near 0.5.
ALONG = 0.7  # The cosine from which a leg lies along the trunk, as a human's does.
FRONT_WORDS = "head|neck|nose|jaw|front|fore|shoulder|^(f[lr]|[lr]f)[^a-z]"
REAR_WORDS = "tail|hind|rear|^([rh][lr]|[lr]h)[^a-z]"
CROUCHED = 0.65  # Of a leg's length: an animal that keeps its hips lower is not standing.
STILL = 0.02  # Legs' lengths a second. Slower paws do not show which way the animal walks.


class Animal(NamedTuple):
    """Joints of a rig: two legs at one end of the trunk, and then the two at the other."""

    branches: Branches
    hips: list[int]
    paws: list[int]
    lengths: Array  # Of the legs, in the rig's units.


class Gait(NamedTuple):
    """A take at a robot's size, in metres, with Y up. It starts over the origin and faces +X.

    Legs are in the robot's order: front right, front left, rear right, rear left.
    """

    middle: Array  # (frames, 3): of the four hips.
    trunk: Rotation  # The identity when it stands level.
    paws: Array  # (frames, 4, 3), at height 0 when they stand.
    # A point of the rig goes to `scale * turn.apply(point - origin)`, but for its height.
    scale: float
    turn: Rotation
    origin: Array


def _pairs(points: Array) -> Array:
    """(frames, 2, 3): the middles of the two pairs among (frames, 4, 3)."""
    return points.reshape(len(points), 2, 2, 3).mean(axis=2)


def _along_trunk(placed: Placement, hips: list[int], paws: list[int]) -> Array:
    """(2,): for each pair of legs, the usual cosine with the trunk, which points away from the other pair."""
    tops, ends = _pairs(placed.positions(hips)), _pairs(placed.positions(paws))
    return np.median(np.vecdot(unit(ends - tops), unit(tops - tops[:, ::-1])), axis=0)


def find_animal(rig: Rig) -> Animal | None:
    """None for a human, even on all fours: its trunk is short, or its legs lie along it at rest."""
    branches = Branches(rig)
    pairs = [own for own in branches.pairs() if not branches.named(own.first[0], NO_LIMB_WORDS)]
    pairs = sorted(pairs, key=lambda pair: -pair.length)[:2]
    if len(pairs) < 2 or rig.humanoid:
        return None
    limbs = [joints for pair in pairs for joints in pair[:2]]
    # Four like legs on one joint may have been paired in any way. The nearest hips belong together.
    order = min(
        itertools.permutations(limbs),
        key=lambda own: sum(branches.distance(own[at][0], own[at + 1][0]) for at in (0, 2)),
    )
    hips, paws = [own[0] for own in order], [branches.chain(own[2])[-1] for own in order]
    lengths = branches.reach[hips] - np.take(branches.lengths, hips)
    tops = _pairs(branches.placed.positions(hips))
    trunk = np.median(np.linalg.norm(tops[:, 0] - tops[:, 1], axis=1))
    if trunk < LEAST_TRUNK * lengths.max() or lengths.min() < 0.5 * lengths.max():
        return None
    if np.abs(_along_trunk(branches.placed, hips, paws)).max() > ALONG:
        return None
    # In some animals' BVH files all bones lie along one axis at rest, so that it says nothing.
    at_rest = np.abs(_along_trunk(Placement(rig.zero_pose()), hips, paws))
    is_blank = not rig.binding and at_rest.min() > 0.95
    return Animal(branches, hips, paws, lengths) if is_blank or at_rest.max() < ALONG else None


def _up_axis(animal: Animal, report: Report) -> str:
    placed = animal.branches.placed
    up = (placed.positions(animal.hips) - placed.positions(animal.paws)).mean(axis=(0, 1))
    return report.given.up_axis or placed.rig.up or max(AXES, key=lambda name: AXES[name] @ up)


def _first_is_front(animal: Animal, up: Array, report: Report) -> bool:
    """By the joints' names, by the way that it is said to face, or by the way that its lower paws push."""
    branches, placed = animal.branches, animal.branches.placed
    tops = _pairs(placed.positions(animal.hips))
    middle, ahead = tops.mean(axis=1), unit(tops[:, 0] - tops[:, 1])
    votes = sum(
        sign * np.sign(np.vecdot(placed.position(joint) - middle, ahead).mean())
        for sign, words in ((1, FRONT_WORDS), (-1, REAR_WORDS))
        for joint in range(len(placed.rig.names))
        if branches.named(joint, words)
    )
    if votes:
        return votes > 0
    if report.given.facing:
        return ahead[0] @ AXES[report.given.facing] > 0
    paws = placed.positions(animal.paws)
    low = paws @ up <= np.median(paws @ up, axis=0)
    pushes = np.diff(np.vecdot(paws - middle[:, None], ahead[:, None]), axis=0) * (
        low[1:] & low[:-1]
    )
    if abs(pushes.sum()) < STILL * animal.lengths.sum() * branches.rig.length:
        nearest = max(AXES, key=lambda name: AXES[name] @ ahead[0])
        raise UnclearCapture("cannot tell its head from its tail", "facing", *(
            sign + nearest[1] for sign in "+-"
        ))  # fmt: skip
    return pushes.sum() < 0


def _in_order(animal: Animal, report: Report) -> tuple[list[int], Array]:
    """The legs in a robot's order, and the direction that is up."""
    up = AXES[name := _up_axis(animal, report)]
    order = [0, 1, 2, 3] if _first_is_front(animal, up, report) else [2, 3, 0, 1]
    hips = animal.branches.placed.positions(animal.hips)[:, order]
    right = np.cross(-np.diff(_pairs(hips), axis=1)[:, 0], up)
    for at in (0, 2):
        if np.vecdot(hips[:, at] - hips[:, at + 1], right).sum() < 0:
            order[at : at + 2] = order[at + 1], order[at]
    label = animal.branches.rig.label
    legs = [f"{label(animal.hips[leg])} to {label(animal.paws[leg])}" for leg in order]
    report.conclusions += [
        f"front legs, right and left: {legs[0]}; {legs[1]}",
        f"rear legs, right and left: {legs[2]}; {legs[3]}",
        f"up axis: {name}",
    ]
    return order, up


def read_gait(animal: Animal, rig: Rig, height: float, report: Report) -> Gait:
    """`rig` is the animal's, at any rate. Standing, its hips come to `height` metres."""
    order, up = _in_order(animal, report)
    placed = Placement(rig)
    hips, paws = (placed.positions(own)[:, order] for own in (animal.hips, animal.paws))
    turn = frame_from(up, np.cross(-np.diff(_pairs(hips), axis=1)[0, 0], up)).inv()
    origin = hips[0].mean(axis=0)
    hips, paws = ((own - origin) @ turn.as_matrix().T for own in (hips, paws))
    # The tips of the front paws and of the rear ones need not be equally deep in them.
    floors = np.percentile(paws[..., 1], 10, axis=0).reshape(2, 2).min(axis=1).repeat(2)
    paws[..., 1] -= floors
    hips[..., 1] -= floors
    standing = np.percentile(_pairs(hips)[..., 1], 60, axis=0)
    standing = np.maximum(standing, CROUCHED * animal.lengths[order].reshape(2, 2).mean(axis=1))
    scale = report.given.scale or height / standing.mean()
    report.conclusions.append(
        f"units: the hips stand {standing.mean():.4g} high, and one unit becomes {scale:.4g} m"
    )
    # A dog's shoulders are lower than its hips, and a robot's are not.
    hips[..., 1] -= standing.repeat(2)
    ahead = -np.diff(_pairs(hips), axis=1)[:, 0]
    right = unit(hips[:, 0] - hips[:, 1]) + unit(hips[:, 2] - hips[:, 3])
    trunk = frame_from(np.cross(right, ahead), np.cross(ahead, np.cross(right, ahead)))
    return Gait(scale * hips.mean(axis=1) + height * UP, trunk, scale * paws, scale, turn, origin)

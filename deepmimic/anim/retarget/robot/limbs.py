"""Finding a robot's legs, arms and trunk from its shape alone."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.poses import unit, zero_pose
from deepmimic.anim.retarget.canonical_frames import BEND_SIGNS, limb_frames
from deepmimic.anim.retarget.roles import LIMB_JOINTS, SIDES
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

FORWARD, _, RIGHT = np.eye(3)
BENT = 0.5  # The sine of an angle from which a limb at rest shows which way it bends.
LEG_SPREAD = 0.15  # The share of the longest leg's reach by which another's may fall short.


class Limbs(NamedTuple):
    """Roles are those of `canonical_frames`. Lengths are in metres."""

    bodies: dict[str, int]
    from_rest: dict[str, Rotation]  # A body's rotation is its role's frame times this.
    hips: Array  # The point between them, in the pelvis's axes.
    hip_height: float  # Above the soles, with straight legs.
    stance: float  # Between the feet.


def _unfit(character: Character, need: str) -> InputError:
    return InputError(f"{character.name}: to take a human's motion, a robot needs {need}")


def _chain(character: Character, end: int) -> list[int]:
    """The moving bodies from the root to `end`."""
    return [own for own in [end, *character.ancestors(end)][::-1] if character.carriers[own] == own]


def _split(character: Character, ends: list[int]) -> tuple[int, list[list[int]]]:
    """The last body that two ends share, and each one's own chain from there."""
    first, second = (_chain(character, end) for end in ends)
    shared = len(set(first) & set(second))
    return first[shared - 1], [first[shared:], second[shared:]]


def _hand(character: Character, rest: Array, candidates: list[int]) -> int:
    """The end of the longest chain, short of any fingers."""

    def length(end: int) -> float:
        points = np.r_[rest[_chain(character, end), JOINT:CENTER], rest[[end], CENTER:ROTATION]]
        return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())

    chain = [own for own in _chain(character, max(candidates, key=length)) if own in candidates]
    carried = [character.carriers[character.bodies[own].parent] for own in character.driven]
    return next((own for own in chain[2:] if carried.count(own) > 1), chain[-1])


def _bend(rest: Array, chain: list[int], kind: str) -> tuple[int, Array, Array]:
    """The place in the chain of the knee or the elbow, and the two bones that meet there."""
    places, axes = rest[chain, JOINT:CENTER], body_axes(rest[chain])[..., 2]
    end = places[-1] if kind == "leg" else rest[chain[-1], CENTER:ROTATION]
    uppers, lowers = places - places[0], end - places
    across = np.minimum(*(np.linalg.norm(np.cross(own, axes), axis=1) for own in (uppers, lowers)))
    # A hip or a shoulder takes two joints at least, and its bone hangs from the second of three.
    if len(chain) > 3:
        across[:2] = 0
    at = int(across.argmax())
    uppers = places - places[int(at > 2)]
    upper, lower = (own[at] - axes[at] * (own[at] @ axes[at]) for own in (uppers, lowers))
    return at, upper, lower


def _hinge(character: Character, rest: Array, joint: int, kind: str, bones: list[Array]) -> Array:
    """The joint's axis, pointing as the Z axis of the limb's frames does."""
    axis, (upper, lower) = body_axes(rest[joint])[:, 2], map(unit, bones)
    usual = RIGHT if kind == "leg" else np.cross(upper, FORWARD)
    hints = [BEND_SIGNS[kind] * np.cross(upper, lower), usual] if kind == "arm" else [usual]
    for hint in hints:
        if abs(hint @ axis) > BENT:
            return axis * np.sign(hint @ axis)
    return axis * np.sign(BEND_SIGNS[kind] * sum(character.bodies[joint].limits) or 1)


def _foot(character: Character, body: int) -> int:
    """The last body with a motor on the way to `body`, which may be a toe on a spring."""
    return [
        link for link in _chain(character, body) if not character.mechanics.links[link].passive
    ][-1]


def _leg_count(character: Character, heights: Array) -> int:
    """How many limbs of two motors or more reach about as low as the lowest, where the root is at height 0."""
    low = np.flatnonzero(heights < (1 - LEG_SPREAD) * heights.min())
    chains = [_chain(character, _foot(character, body)) for body in low.tolist()]
    ends = {chain[-1] for chain in chains} - {body for chain in chains for body in chain[:-1]}
    # Toes part only at the last joint, and still make one leg.
    return len({chain[-2] for chain in chains if chain[-1] in ends and len(chain) > 2})


def _ends(character: Character, rest: Array, heights: Array) -> dict[str, list[int]]:
    """The right and the left foot, and hand."""
    if (count := _leg_count(character, heights)) > 2:
        raise InputError(
            f"{character.name}: stands on {count} legs, and quadrupeds cannot be retargeted, "
            "nor can other robots of more than two legs. Give it a clip of its own joint angles, as CSV or NPZ."
        )
    sideways = rest[:, CENTER + 2] - rest[0, JOINT + 2]
    sides = [np.flatnonzero(sign * sideways > 0.05 * np.abs(sideways).max()) for sign in (1, -1)]
    if not all(np.isfinite(heights[side]).any() for side in sides):
        raise _unfit(character, "to stand on two legs with Z up and X forward")
    feet = [_foot(character, side[heights[side].argmin()]) for side in sides]
    legs = {chain[0] for chain in _split(character, feet)[1] if chain}
    arms = [
        [
            own
            for own in character.driven
            if own in side and not legs & {own, *character.ancestors(own)}
        ]
        for side in sides
    ]
    if len(legs) < 2 or not all(arms):
        raise _unfit(character, "two legs and two arms")
    return {"leg": feet, "arm": [_hand(character, rest, arm) for arm in arms]}


def find_limbs(character: Character) -> Limbs:
    pose = zero_pose(character)[None]
    rest, heights = posed(character, pose).bodies[0], body_heights(character, pose)[0]
    ends, bodies, frames = _ends(character, rest, heights), {}, dict[str, Rotation]()
    hips, lengths = [], []
    for kind, trunk in (("leg", "pelvis"), ("arm", "chest")):
        bodies[trunk], chains = _split(character, ends[kind])
        for side, chain in zip(SIDES, chains, strict=True):
            at, *bones = _bend(rest, chain, kind) if chain else (0, FORWARD, FORWARD)
            if not at or (kind == "leg" and len(chain) < 4):
                joints = (
                    "a hip, a knee and an ankle" if kind == "leg" else "a shoulder and an elbow"
                )
                raise _unfit(character, f"{joints} on its {side}")
            roles = [f"{side}_{part}" for part in LIMB_JOINTS[kind]]
            bodies |= {roles[0]: chain[at - 1], roles[1]: chain[at]}
            hinge = _hinge(character, rest, chain[at], kind, bones)
            frames.update(zip(roles, limb_frames(bones[0], bones[1], hinge), strict=False))
            if kind == "leg":
                # The hip is where the leg swings forward.
                top = chain[int(np.abs(body_axes(rest[chain[:at]])[:, 2, 2]).argmax())]
                hip, knee, ankle = rest[[top, chain[at], chain[-1]], JOINT:CENTER]
                bodies[roles[2]] = chain[-1]
                hips.append(hip)
                legs = np.linalg.norm([(knee - hip)[:2], (ankle - knee)[:2]], axis=1).sum()
                lengths.append(legs + ankle[1] - heights.min())
    turns = {role: Rotation.from_matrix(body_axes(rest[body])) for role, body in bodies.items()}
    middle = np.mean(hips, axis=0) - rest[bodies["pelvis"], JOINT:CENTER]
    return Limbs(
        bodies,
        {role: frames.get(role, Rotation.identity()).inv() * turn for role, turn in turns.items()},
        turns["pelvis"].inv().apply(middle),
        float(np.mean(lengths)),
        float(np.ptp(rest[ends["leg"], JOINT + 2])),
    )

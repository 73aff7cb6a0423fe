"""How a rig's bones and its body drive each other, as the arrays that `native/rig.c` works from."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import AXES, Placement, Rig
from deepmimic.anim.retarget.canonical_frames import (
    UP,
    Frames,
    canonical_frames,
    middle,
    standing_frame,
)
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.anim.retarget.rig_measures import rests_standing
from deepmimic.anim.retarget.rig_posing import typical_rotation
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, ROLES, SIDES, Roles
from deepmimic.anim.rig_bodies import RigBody
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions

# The roles of the moving bodies, and those of the limbs' ends, in the runtime's order.
_BODIES = [
    *ROLES[:3],
    *(
        f"{side}_{part}"
        for side in SIDES
        for part in (*LIMB_JOINTS["leg"], *LIMB_JOINTS["arm"][:2])
    ),
]
_ENDS = [f"{side}_{part}" for side in SIDES for part in ("ankle", "wrist")]


class GameRig(NamedTuple):
    body: RigBody
    bones: list[int]  # The rig's joint for each bone of the bundle.
    forward: Array  # (3,): where the figure faces at rest, in its file's axes.
    arrays: dict[str, Any]  # The bundle's section `rig`.

    @property
    def rig(self) -> Rig:
        return self.body.rig

    @property
    def scale(self) -> float:
        """Metres for each unit of the file."""
        return self.body.metres


def bone_rotation(placed: Placement, joint: int) -> Rotation:
    """From a bone's axes, as its file has them, to the world's."""
    turns, binding = placed.rotation(joint), placed.rig.binding
    if binding is None:
        return turns
    # Engines take a mirrored matrix apart with the minus sign on X.
    mirrored = np.pi if binding.scales[joint] < 0 else 0.0
    return turns * binding.rotations[joint] * Rotation.from_rotvec([mirrored, 0, 0])


def _sample(body: RigBody, given: Overrides) -> tuple[Placement, Frames, Rotation]:
    """The rest pose or a take, in metres; its parts' frames; and the standing figure's in the file."""
    rig, roles = body.rig, body.roles
    if rests_standing(rig, roles):
        placed = Placement(rig.at_rest(), None, body.metres)
        standing = standing_frame(Placement(rig.zero_pose()), roles)
        assert standing is not None
        return placed, canonical_frames(placed, roles), standing
    found = retarget(rig, body.character, given.keeping("tilt"), None).alignment
    back = found.rotation.inv()
    frames = {role: back * frame for role, frame in found.parts.items()}
    placed = Placement(found.rig, None, body.metres)
    facing = frames["pelvis"][0].apply(AXES["+x"])
    return (
        placed,
        frames,
        Rotation.align_vectors([back.apply(UP), facing], [UP, AXES["+x"]], [np.inf, 1])[0],
    )


def _drivers(rig: Rig, roles: Roles) -> list[tuple[int, int, float]]:
    """For each joint: two bodies that it turns with, and the second one's share."""
    own = dict.fromkeys(rig.ancestry(roles["pelvis"]), (0, 0, 0.0))
    for side, kind in LIMBS:
        for role in (f"{side}_{part}" for part in LIMB_JOINTS[kind]):
            if role in _BODIES:
                own[roles[role]] = _BODIES.index(role), _BODIES.index(role), 0.0
    # The joints along the spine and the neck share the bend between its ends.
    for body, role in enumerate(_BODIES[1:3], 1):
        line = rig.ancestry(roles[role]) if role in roles else [0]
        base = max(at for at, joint in enumerate(line) if joint in own)
        links, start = line[base + 1 :], own[line[base]][1]
        own |= {joint: (start, body, at / len(links)) for at, joint in enumerate(links, 1)}
    for joint, parent in enumerate(rig.parents):
        if joint not in own:
            own[joint] = own[parent]
    return [own[joint] for joint in range(len(rig.parents))]


def _rest(body: RigBody, rig: Rig, standing: Rotation, bones: list[int]) -> Array:
    """(bones, 7): its first frame, upright and standing over the origin."""
    upright = Rotation.align_vectors(UP, standing.apply(UP))[0]
    placed = Placement(rig.select(slice(1)), upright, body.metres)
    origin = middle(placed, body.roles, "hip")[0]
    ankles = placed.positions(body.roles[f"{side}_ankle"] for side in SIDES)[0]
    origin[1] = ankles[:, 1].min() - body.measures.ankle_height
    turns = np.vstack([to_quaternions(bone_rotation(placed, joint)) for joint in bones])
    return np.hstack([placed.positions(bones)[0] - origin, turns])


def map_rig(body: RigBody, given: Overrides) -> GameRig:
    """`given` helps to read a take, for a rig that has no rest pose."""
    rig, roles = body.rig, body.roles
    bones = [joint for joint, name in enumerate(rig.names) if name or joint in roles.values()]
    bone_of = {joint: bone for bone, joint in enumerate(bones)} | {-1: -1}
    placed, frames, standing = _sample(body, given)
    carriers = [roles.get(role, roles["chest"]) for role in _BODIES]
    turns = [
        typical_rotation(bone_rotation(placed, joint).inv() * frames[role])
        for role, joint in zip(_BODIES, carriers, strict=True)
    ]
    drivers, forward = np.array(_drivers(rig, roles))[bones], standing.apply(AXES["+x"])
    names = (rig.label(joint).replace("\n", " ").replace("\0", " ") for joint in bones)
    arrays = {
        "names": "\n".join(names).encode(errors="replace").decode(),
        "parent": [bone_of[rig.parents[joint]] for joint in bones],
        "bodies": drivers[:, :2].astype(int),
        "share": drivers[:, 2],
        "rest": _rest(body, placed.rig, standing, bones),
        "carriers": [bone_of[joint] for joint in carriers],
        "turns": [to_quaternions(turn) for turn in turns],
        "ends": [bone_of[roles[role]] for role in _ENDS],
        "scale": float(body.metres),
        "forward": forward,
    }
    return GameRig(body, bones, forward, arrays)

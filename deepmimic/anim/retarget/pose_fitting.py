"""Posing a humanoid character from a figure's frames."""

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, Character
from deepmimic.anim.formats.rig import Placement, rig_of
from deepmimic.anim.kinematics import ROTATION
from deepmimic.anim.poses import poses_from_world, zero_pose
from deepmimic.anim.retarget.canonical_frames import (
    BEND_SIGNS,
    Frames,
    leg_length,
    limb_frames,
    middle,
    standing_frame,
)
from deepmimic.anim.retarget.limb_search import find_roles
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, ROLES, limb
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations


class PoseFitter:
    """Knows which bodies play which role, and the length of the legs in metres."""

    def __init__(self, character: Character) -> None:
        self.character = character
        rig = rig_of(character, zero_pose(character)[None], 1.0)
        rest = Placement(rig)
        try:
            self.roles = roles = find_roles(rig, {}, [])
        except InputError:
            raise self._unfit(
                "two legs and two arms, with feet or names that tell left from right"
            ) from None
        standing = standing_frame(rest, roles)
        if standing is None:
            raise self._unfit("to stand on its legs when all joints are at zero")
        self.leg_length = leg_length(rest, roles)
        self._hips = middle(rest, roles, "hip")[0]
        # Each frame when the character is at rest.
        frames = {role: standing for role in roles if role in ROLES[:3] or "ankle" in role}
        for side, kind in LIMBS:
            top, joint, end = limb(roles, side, kind)
            if character.bodies[top].joint != SPHERICAL:
                raise self._unfit(f"a spherical joint at {character.bodies[top].name}")
            upper, lower = rest.bone(top, joint)[0], rest.bone(joint, end)[0]
            forward, _, right = standing.as_matrix().T
            hinge = right if kind == "leg" else np.cross(upper, forward)
            if character.bodies[joint].joint == HINGE:
                axis = rest.rotation(joint)[0].apply([0, 0, 1])
                hinge = axis * np.sign(
                    BEND_SIGNS[kind] * sum(character.bodies[joint].limits) or axis @ hinge or 1
                )
            frames.update(
                zip(
                    (f"{side}_{part}" for part in LIMB_JOINTS[kind]),
                    limb_frames(upper, lower, hinge),
                    strict=False,
                )
            )
        self._from_rest = {
            role: frame.inv() * rest.rotation(roles[role])[0] for role, frame in frames.items()
        }

    def _unfit(self, need: str) -> InputError:
        return InputError(
            f"{self.character.name}: to take a humanoid's motion, a character needs {need}"
        )

    def frames(self, bodies: Array) -> Frames:
        """The reverse of `poses`, from the `State.bodies` of a posed character."""
        return {
            role: to_rotations(bodies[:, self.roles[role], ROTATION : ROTATION + 4]) * turn.inv()
            for role, turn in self._from_rest.items()
        }

    def poses(self, hips: Array, frames: Frames) -> Array:
        """(frames, pose size). `hips` is the (frames, 3) point between them, in metres with Y up."""
        wanted = {
            self.roles[role]: frames[role] * turn
            for role, turn in reversed(self._from_rest.items())
        }
        root = wanted.setdefault(0, frames["pelvis"] * self._from_rest["pelvis"])
        return poses_from_world(self.character, hips - root.apply(self._hips), wanted)

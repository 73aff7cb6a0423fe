"""Posing a capture's own rig from a figure's frames: the reverse of `canonical_frames`."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.retarget.canonical_frames import Frames, middle
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.anim.retarget.roles import Roles
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import continuous, to_quaternions, to_rotations
from deepmimic.util.smoothing import blurred

PELVIS_REACH, CHANGE_BLUR = 0.25, 0.04  # Metres and seconds.


def typical_rotation(turns: Rotation) -> Rotation:
    """The median of rotations that are mostly alike."""
    rows = to_quaternions(turns)
    return to_rotations(
        np.median(rows * np.sign(rows @ to_quaternions(turns.mean()))[:, None], axis=0)
    )


def pelvis_joints(placed: Placement, roles: Roles) -> tuple[int, int]:
    """The top joint of the pelvis, and the joint by which the figure is moved. `placed` is in metres."""
    rig = placed.rig
    top = rig.fork(roles["pelvis"], roles["chest"])
    # Some rigs hang their legs from the spine. The joints above it are then the pelvis too.
    pelvis = roles["pelvis"]
    while (
        top and np.linalg.norm(placed.bone(rig.parents[top], pelvis), axis=1).max() < PELVIS_REACH
    ):
        top = rig.parents[top]
    travelling = [
        joint for joint in rig.ancestry(top) if np.ptp(rig.translations[joint], axis=0).any()
    ]
    return top, travelling[-1] if travelling else top if rig.binding else 0


class RigPoser:
    """Works in metres and the clip's axes. `shown` has the source's frame for each frame that is to be posed.

    Each joint that has a role is turned by what its frame differs from the source's. Those along the
    spine and the neck share the difference between its ends. All others stay as they are on their parents.
    """

    def __init__(self, alignment: Alignment, shown: Array, frame_time: float) -> None:
        self._alignment, self.roles = alignment, alignment.joints
        rig = replace(alignment.rig.select(shown), frame_time=frame_time)
        self.source = self._alignment.place(rig)
        self._frames = {
            role: frame[shown] for role, frame in alignment.parts.items() if role in self.roles
        }
        for role in ("right_ankle", "left_ankle"):  # A foot that was turned round is mended too.
            turns = self.source.rotation(self.roles[role])
            self._frames[role] = turns * typical_rotation(turns.inv() * self._frames[role])
        self._top, self._carrier = pelvis_joints(self.source, self.roles)

    def _changes(self, frames: Frames) -> dict[int, Rotation]:
        """In the world, by joint."""
        rig, roles = self.source.rig, self.roles
        by_role = {
            role: frames[role] * own.inv() for role, own in self._frames.items() if role in frames
        }
        pelvis = rig.ancestry(roles["pelvis"])
        changes = dict.fromkeys(pelvis[pelvis.index(self._top) :], by_role.pop("pelvis"))
        for role in ("chest", "head"):
            line = rig.ancestry(roles[role]) if role in by_role else []
            if line and line[-1] not in changes and self._top in line:
                base = max(at for at, joint in enumerate(line) if joint in changes)
                start, links = changes[line[base]], line[base + 1 :]
                bend = (start.inv() * by_role[role]).as_rotvec()
                for count, joint in enumerate(links, 1):
                    changes[joint] = start * Rotation.from_rotvec(bend * count / len(links))
        changes = {roles[role]: change for role, change in by_role.items()} | changes
        for role in ("right_shoulder", "left_shoulder", "right_hip", "left_hip"):
            for parent, joint in itertools.pairwise(rig.ancestry(roles[role])):
                if parent in changes:
                    changes.setdefault(joint, changes[parent])
        # The change of a joint with a role also undoes its noise, which the joints beside it do not share.
        for joint in changes.keys() - roles.values():
            rows = continuous(to_quaternions(changes[joint]))
            changes[joint] = to_rotations(blurred(rows, CHANGE_BLUR / rig.frame_time))
        return changes

    def posed(self, frames: Frames, hips: Array) -> Placement:
        """`hips` is the (frames, 3) point between them."""
        source, changes = self.source, self._changes(frames)
        rig, quaternions = source.rig, list(source.rig.quaternions)
        for joint, change in changes.items():
            above = next(
                (changes[link] for link in rig.ancestry(joint)[-2::-1] if link in changes), None
            )
            parent = source.rotation(rig.parents[joint])
            parent = parent if above is None else above * parent
            quaternions[joint] = to_quaternions(parent.inv() * change * source.rotation(joint))
        rig, translations = replace(rig, quaternions=quaternions), list(rig.translations)
        shift = (
            hips - middle(self._alignment.place(rig), self.roles, "hip")
        ) / self._alignment.scale
        unturn = source.rotation(rig.parents[self._carrier]).inv()
        translations[self._carrier] = translations[self._carrier] + unturn.apply(shift)
        return self._alignment.place(replace(rig, translations=translations))

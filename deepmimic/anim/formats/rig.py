"""A skeleton in motion as capture files describe it: any joints, in any units and axes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import IDENTITY, Character
from deepmimic.anim.poses import joint_rotations
from deepmimic.util.arrays import Array
from deepmimic.util.files import MEGABYTE
from deepmimic.util.quaternions import to_quaternions, to_rotations

MAX_CAPTURE_SIZE = 512 * MEGABYTE
AXES = {
    f"{sign}{name}": float(f"{sign}1") * axis
    for sign in "+-"
    for name, axis in zip("xyz", np.eye(3), strict=True)
}


def holds_still(translations: Array, length: float) -> bool:
    """Whether a joint stays in place on a bone of that length. A few broken frames do not count."""
    strays = np.abs(translations - np.median(translations, axis=0))
    return bool(np.median(strays, axis=0).max() <= 0.1 * length)


class Binding(NamedTuple):
    """The rest pose of a rig that came from a scene, in which joints have axes and scales of their own."""

    nodes: list[int]  # Each joint's number in the file.
    offsets: Array  # (joints, 3): its `Rig.translations` at rest.
    # In the world at rest, for each joint and then for the root's parent.
    rotations: Rotation
    scales: Array
    origin: Array  # (3,): where the root's parent is.
    flips: Rotation  # The part of each joint's rotation that is due to negative scales.


@dataclass(frozen=True)
class Rig:
    """Parents come before children. A bone's tip is a joint with an empty name."""

    source: str
    names: list[str]
    parents: list[int]
    frame_time: float
    # Per joint and in its parent's axes: (frames, 3) and (frames, 4), or one row if it never changes.
    translations: list[Array]
    quaternions: list[Array]
    # The rest is what some formats say.
    up: str | None = None  # Such as "+y".
    likely_up: str | None = None  # Where none is stated, the one to take in doubt.
    facing: str | None = None
    metres: float | None = None  # Per unit.
    take: str | None = None
    humanoid: Mapping[str, int] = field(default_factory=dict)  # Joints, by VRM's names for them.
    notes: tuple[str, ...] = ()  # What the reader had to assume.
    skinned: frozenset[int] = frozenset()  # The joints that move a mesh.
    extras: tuple[str, ...] = ()  # What else the file holds, such as "meshes".
    start: float = 0.0  # Seconds from the first frame of the file's take to this rig's.
    binding: Binding | None = None
    layout: object = None  # What the writer of the same format needs, to write it as it came.

    @cached_property
    def frames(self) -> int:
        return max(map(len, [*self.translations, *self.quaternions]))

    @property
    def times(self) -> Array:
        return np.arange(self.frames) * self.frame_time

    @property
    def length(self) -> float:
        return (self.frames - 1) * self.frame_time

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents[1:], 1):
            children[parent].append(joint)
        return children

    def ancestry(self, joint: int) -> list[int]:
        """From the root down to `joint`."""
        line = [joint]
        while line[-1]:
            line.append(self.parents[line[-1]])
        return line[::-1]

    def fork(self, first: int, second: int) -> int:
        """The lowest joint that carries both."""
        return max(set(self.ancestry(first)) & set(self.ancestry(second)))

    def label(self, joint: int) -> str:
        """What messages call a joint."""
        return self.names[joint] or f"the tip of {self.names[self.parents[joint]]}"

    def select(self, frames: slice | Array) -> "Rig":
        """Only those frames. `frame_time` stays, whatever the slice's step."""
        translations, quaternions = (
            [rows[frames] if len(rows) > 1 else rows for rows in column]
            for column in (self.translations, self.quaternions)
        )
        skipped = np.arange(self.frames)[frames][:1].sum()
        start = self.start + float(skipped) * self.frame_time
        return replace(self, translations=translations, quaternions=quaternions, start=start)

    def below(self, joint: int) -> list[int]:
        """A joint and all that hang from it."""
        found = [joint]
        for parent in found:
            found += self.children[parent]
        return found

    def zero_pose(self) -> "Rig":
        """One frame without any rotation. A scene's is its rest pose, whatever the take."""
        return replace(
            self,
            translations=[offset[None] for offset in self._rest_offsets()],
            quaternions=[np.array([IDENTITY])] * len(self.names),
        )

    def at_rest(self) -> "Rig":
        """The zero pose as a take of two frames, which belongs to none of the file's."""
        rig = self.zero_pose()
        root, *others = rig.translations
        return replace(rig, translations=[root.repeat(2, axis=0), *others], take=None, start=0.0)

    def rest_places(self) -> Array:
        """(joints, 3): where the joints of the zero pose are."""
        places = self._rest_offsets().astype(float)
        for joint, parent in enumerate(self.parents[1:], 1):
            places[joint] += places[parent]
        return places

    def _rest_offsets(self) -> Array:
        # A scene whose bones have their lengths only in the take has no rest pose to speak of.
        if self.binding and self.binding.offsets[1:].any():
            return self.binding.offsets
        return np.array([np.median(rows, axis=0) for rows in self.translations])


class Placement:
    """World positions and rotations of a rig's joints, worked out when first asked for."""

    def __init__(self, rig: Rig, world: Rotation | None = None, scale: float = 1.0) -> None:
        self.rig, self.scale = rig, scale
        origin = np.zeros((rig.frames, 3))
        turn = Rotation.from_rotvec(origin + (0 if world is None else world.as_rotvec()))
        self._known = {-1: (origin, turn)}

    def _place(self, joint: int) -> tuple[Array, Rotation]:
        rig = self.rig
        for link in [] if joint in self._known else rig.ancestry(joint):
            if link not in self._known:
                position, rotation = self._known[rig.parents[link]]
                self._known[link] = (
                    position + rotation.apply(rig.translations[link] * self.scale),
                    rotation * to_rotations(rig.quaternions[link]),
                )
        return self._known[joint]

    def position(self, joint: int) -> Array:
        """(frames, 3), after `world` and `scale`."""
        return self._place(joint)[0]

    def positions(self, joints: Iterable[int]) -> Array:
        """(frames, joints, 3)."""
        return np.stack([self.position(joint) for joint in joints], axis=1)

    def rotation(self, joint: int) -> Rotation:
        """One a frame, from the joint's axes to the world's."""
        return self._place(joint)[1]

    def bone(self, start: int, end: int) -> Array:
        """(frames, 3), from one joint to another."""
        return self.position(end) - self.position(start)


def rig_of(character: Character, poses: Array, frame_time: float) -> Rig:
    """Joint i is body i. Tips follow, each as far beyond a centre of mass as that is from its joint."""
    bodies = character.bodies
    parents = [body.parent for body in bodies]
    leaves = [index for index in range(len(bodies)) if index not in parents]
    turns = [
        to_rotations(body.rotation if index else IDENTITY) * turn
        for index, (body, turn) in enumerate(
            zip(bodies, joint_rotations(character, poses), strict=True)
        )
    ]
    return Rig(
        character.name,
        [body.name or f"body{index}" for index, body in enumerate(bodies)] + [""] * len(leaves),
        parents + leaves,
        frame_time,
        [
            poses[:, :3],
            *(np.array([body.offset]) for body in bodies[1:]),
            *(2 * np.array([bodies[leaf].center]) for leaf in leaves),
        ],
        [to_quaternions(turn) for turn in turns] + [np.array([IDENTITY])] * len(leaves),
    )

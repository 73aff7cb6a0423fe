"""How low a rig's figure reaches: by its skin where it has one, and else by its joints and made-up soles."""

import itertools
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.formats.gltf_writer import is_stick_figure
from deepmimic.anim.formats.registry import read_surfaces
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.formats.surface import Surface
from deepmimic.anim.ground_contact import standing_height
from deepmimic.anim.retarget.canonical_frames import middle, standing_frame
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.rig_posing import typical_rotation
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.anim.skin import skinned_places
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# The columns of `Soles.lowest`, by the role that each hangs from. A last one has the rest of the body.
PARTS = [f"{side}_{end}" for end in ("ankle", "wrist") for side in SIDES]
FEET, HANDS, TRUNK = slice(0, 2), slice(2, 4), 4
DIRECTIONS = 200  # In each of which a bone's outermost vertex is kept.
CHUNK = 1000  # Frames.
NEAR, MATCH_BLUR = 0.06, 0.08  # Metres and seconds.


def _outermost(surface: Surface, owners: Array) -> Array:
    """The vertices that can be lowest, if each moves with the joint that owns it."""
    heights = np.linspace(-1, 1, DIRECTIONS)
    angles, radii = np.pi * (3 - 5**0.5) * np.arange(DIRECTIONS), np.sqrt(1 - heights**2)
    directions = np.array([radii * np.cos(angles), heights, radii * np.sin(angles)])
    groups = (np.flatnonzero(owners == joint) for joint in np.unique(owners))
    return np.unique([own[(surface.positions[own] @ directions).argmax(axis=0)] for own in groups])


class Soles:
    """In the character's metres and the clip's axes, about the file's origin."""

    def __init__(self, fitter: PoseFitter, alignment: Alignment) -> None:
        self._alignment, rig, roles = alignment, alignment.rig, alignment.joints
        self._placed = self._alignment.place(rig.select(slice(CHUNK)))
        self._rests = rig.rest_places()
        self._bodies = np.full(len(fitter.character.bodies), TRUNK)
        self._part_of = np.full(len(rig.names), TRUNK)
        for column, role in enumerate(PARTS):
            self._part_of[rig.below(roles[role])] = column
            if fitter.roles[role] < len(self._bodies):
                self._bodies[fitter.roles[role]] = column
        own_height = standing_height(fitter.character, fitter.roles["right_ankle"])
        ankle_height = self._ankle_height(own_height)
        # How much higher the rig's ankles are than the character's, when both stand.
        self.rise = ankle_height - own_height
        self._surfaces: list[tuple[Surface, Array]] = []
        for surface in [] if is_stick_figure(rig) else read_surfaces(rig):
            if not surface.rigid and len(surface.positions):
                owners = surface.joints[range(len(surface.joints)), surface.weights.argmax(axis=1)]
                kept = _outermost(surface, owners)
                self._add(surface.positions[kept], surface.joints[kept], surface.weights[kept])
        covered = {part for _, parts in self._surfaces for part in parts.tolist()}
        self.from_skin = covered >= {0, 1, TRUNK}
        if not self.from_skin:
            self._surfaces.clear()
            self._add_soles(ankle_height, fitter.leg_length / Measures().leg)
        if not self.from_skin or len(covered) <= len(PARTS):
            joints = sorted({*roles.values(), *np.flatnonzero(self._part_of < TRUNK).tolist()})
            self._add_points(self._rests[joints], np.array(joints))

    @cached_property
    def height(self) -> float:
        """Of the figure at rest."""
        rest = self._alignment.place(self._alignment.rig.zero_pose())
        return float(
            np.ptp(
                np.hstack(
                    [skinned_places(own, rest, self._rests)[0, :, 1] for own, _ in self._surfaces]
                )
            )
        )

    def _add(self, positions: Array, joints: Array, weights: Array) -> None:
        surface = Surface(positions, joints, weights, np.zeros((0, 3), int), 0 * positions, False)
        owners = joints[range(len(joints)), weights.argmax(axis=1)]
        self._surfaces.append((surface, self._part_of[owners]))

    def _add_points(self, positions: Array, joints: Array) -> None:
        self._add(positions, joints[:, None], np.ones((len(joints), 1)))

    def _flat(self, side: str) -> Rotation:
        """From a flat foot's axes to those of its joint."""
        role = f"{side}_ankle"
        turns = self._placed.rotation(self._alignment.joints[role])
        return typical_rotation(turns.inv() * self._alignment.parts[role][:CHUNK])

    def _sole_depth(self, side: str) -> float:
        """How far the foot's lowest joint is under the ankle, when the foot is flat."""
        placed, ankle = self._placed, self._alignment.joints[f"{side}_ankle"]
        unturn = (placed.rotation(ankle) * self._flat(side)).inv()
        bones = (unturn.apply(placed.bone(ankle, joint)) for joint in placed.rig.below(ankle))
        return float(max(-np.median(bone[:, 1]) for bone in bones))

    def _ankle_height(self, otherwise: float) -> float:
        """Above the rig's sole: by a rest pose that stands on the floor, else by its toes."""
        rig, roles = self._alignment.rig, self._alignment.joints
        toes = np.mean([self._sole_depth(side) for side in SIDES])
        if rig.binding and standing_frame(Placement(rig.zero_pose()), roles) is not None:
            height = middle(self._alignment.place(rig.zero_pose()), roles, "ankle")[0, 1]
            if toes - 0.01 < height < toes + 0.06:
                return float(height)
        return float(toes) if toes > 0.02 else otherwise

    def _add_soles(self, ankle_height: float, size: float) -> None:
        """As long and wide as the stock humanoid's would be at that size."""
        corners = np.array([*itertools.product((-0.044, 0.134), [-ankle_height], (-0.045, 0.045))])
        corners[:, ::2] *= size
        for side in SIDES:
            ankle = self._alignment.joints[f"{side}_ankle"]
            offsets = self._flat(side).apply(corners) / self._alignment.scale
            self._add_points(self._rests[ankle] + offsets, np.full(4, ankle))

    def lowest(self, rig: Rig) -> Array:
        """(frames, parts): the height of each one's lowest point."""
        heights = np.full((rig.frames, TRUNK + 1), np.inf)
        for first in range(0, rig.frames, CHUNK):
            frames = slice(first, first + CHUNK)
            placed = self._alignment.place(rig.select(frames))
            for surface, parts in self._surfaces:
                own = skinned_places(surface, placed, self._rests)[:, :, 1]
                for part in np.unique(parts):
                    lows = own[:, parts == part].min(axis=1)
                    heights[frames, part] = np.minimum(heights[frames, part], lows)
        return heights

    def by_part(self, values: Array) -> Array:
        """(frames, parts): the least of the character's (frames, bodies)."""
        columns = (values[:, self._bodies == part] for part in range(TRUNK + 1))
        return np.transpose([own.min(axis=1, initial=np.inf) for own in columns])


def lowest_but_hands(clearances: Array) -> Array:
    """(frames,) of (frames, parts). A hand counts only as far as the ground, as its arm can bend."""
    others = np.minimum(clearances[:, FEET].min(axis=1), clearances[:, TRUNK])
    return np.minimum(others, clearances[:, HANDS].min(axis=1).clip(0))


def across_flights(gaps: Array, near: Array, frame_time: float) -> Array:
    """(frames,) gaps in height as they are `near` the ground, and straight between. Without any, zeros."""
    if not near.any():
        return np.zeros(len(near))
    frames = np.arange(len(near))
    return smoothed(np.interp(frames, frames[near], gaps[near]), MATCH_BLUR / frame_time)

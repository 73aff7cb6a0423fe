"""What a take rests on besides the floor: seats, steps and platforms, or nothing at all."""

from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.layout import FOOT, LEGS, THIGH
from deepmimic.anim.character import Character
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.formats.rig import AXES
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, body_heights, stretches
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.retarget.back_to_rig import Footing
from deepmimic.anim.retarget.canonical_frames import UP
from deepmimic.anim.retarget.grounding import PLATFORM_HEIGHT
from deepmimic.physics.terrain.course import MAX_BOXES, NO_BOXES, Course, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.terrain.terrain_files import load_terrain
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_quaternions, to_rotations
from deepmimic.util.smoothing import smoothed

STEP_SIZE, SEAT_SIZE = (
    (0.06, 0.06),
    (0.06, 0.15),
)  # The least: half the length and the width, in metres.
STEP_SPEED, SEAT_SPEED, REST_SECONDS = 0.25, 0.12, 0.12  # m/s, m/s and seconds.
FLAT, SEATED_THIGH, SEATED_PELVIS = 0.8, 0.55, 0.5  # The Y of each one's own up axis.
OVERHANG = 0.04  # Metres from the heels to the centre of mass, which they cannot hold.
GROWTH, GROWTHS = 0.04, 4  # Metres, and how often.
SLAB, INTRUSION = 0.04, 0.02  # Metres.
BONE_POINTS = 12  # So that no slab fits between two.
FOOT_TIP = 0.9  # Of the way from a foot's middle to its end.
FLIGHT_SECONDS, FLIGHT_HEIGHT = 1.3, 0.08  # No jump is longer.


class Support(NamedTuple):
    """`kind` is "seat", "platform" or "flight". Times are seconds, and the height is in the character's metres."""

    kind: str
    start: float
    end: float
    height: float


def grounds_under(character: Character, poses: Array, boxes: Array) -> Array:
    """(poses, bodies): the height of the highest box under each body's centre, or of the floor."""
    centers = posed(character, poses).bodies[:, :, CENTER : CENTER + 3]
    grounds, one = np.zeros(centers.shape[:2]), np.arange(1)
    courses = Courses(Terrain(), 1)
    for box in boxes:
        near = np.abs(centers - box[:3]).max(
            axis=2, where=[True, False, True], initial=0
        ) < np.linalg.norm(box[7:])
        courses.lay(one, [Course(box[None])])
        x, y, z = centers[near].T
        tops = courses.height(x[None], z[None], one)[0]
        grounds[near] = np.maximum(grounds[near], np.where(tops < y + INTRUSION, tops, 0))
    return grounds


def given_boxes(path: Path, footing: Footing) -> Array:
    """A terrain file's, from the figure's own metres with Y up to the clip's world."""
    terrain, alignment = load_terrain(path), footing.alignment
    boxes = terrain.make(Random(0), 1.0, 0.0).boxes
    if terrain.field or terrain.graded or terrain.floor or not len(boxes):
        raise InputError(
            f"{path}: simulate needs a terrain of Boxes or Props alone, on a Floor of 0"
        )
    up = AXES[alignment.rig.up or "+y"]
    turn = alignment.rotation * Rotation.align_vectors([up], [UP])[0]
    scale = alignment.scale / (alignment.rig.metres or alignment.scale)
    turns = to_quaternions(turn * to_rotations(boxes[:, 3:7]))
    return np.c_[scale * turn.apply(boxes[:, :3]) - footing.shift, turns, scale * boxes[:, 7:]]


class _Resting:
    def __init__(self, character: Character, times: Array, poses: Array) -> None:
        self._character, self._times = character, times
        self._bodies, self._heights = posed(character, poses).bodies, body_heights(character, poses)
        self._centers = self._bodies[:, :, CENTER : CENTER + 3]
        moves = np.gradient(smoothed(self._centers, 0.02 / times[1]), times, axis=0)
        self._speeds, self._feet = np.linalg.norm(moves, axis=2), feet_of(character)
        self._half_foot = character.bodies[FOOT].shapes[0].half_extents[0]
        self.boxes: list[Array] = []
        self.supports: list[Support] = []

    @cached_property
    def _tree(self) -> scipy.spatial.KDTree:
        """What a box must keep clear of: the bodies' centres, the legs' bones, and each foot's heel and toe."""
        points, joints = [self._centers.reshape(-1, 3)], self._bodies[:, :, JOINT : JOINT + 3]
        for hip, knee, foot in LEGS:
            for sign in (-1, 1):
                tip = self._axis(foot, sign * FOOT_TIP * self._half_foot * AXES["+x"])
                points.append(self._centers[:, foot] + tip)
            for top in (hip, knee):
                points += [*np.linspace(joints[:, top], joints[:, top + 1], BONE_POINTS)]
        return scipy.spatial.KDTree(np.vstack(points))

    def _axis(self, body: int, axis: Array, frames: slice = slice(None)) -> Array:
        return to_rotations(self._bodies[frames, body, ROTATION : ROTATION + 4]).apply(axis)

    def _stays(self, flags: Array) -> list[slice]:
        """A stay that an end of the take cuts short may have lasted for any time."""
        times = self._times
        return [
            part
            for part in stretches(flags)
            if np.ptp(times[part]) + times[1] >= REST_SECONDS
            or part.start == 0
            or part.stop == len(times)
        ]

    def _is_entered(self, box: Array) -> bool:
        near = self._tree.data[self._tree.query_ball_point(box[:3], np.linalg.norm(box[7:]))]
        inside = np.abs(to_rotations(box[3:7]).inv().apply(near - box[:3])) < box[7:]
        return bool(inside.all(axis=1).any())

    def _add(
        self, kind: str, body: int, stay: slice, top: float, size: tuple[float, float]
    ) -> None:
        self.supports.append(Support(kind, self._times[stay][0], self._times[stay][-1], top))
        x, _, z = np.median(self._centers[stay, body], axis=0)
        known = np.array(self.boxes).reshape(-1, 10)
        alike = np.abs(known[:, 1] + known[:, 8] - top) < INTRUSION
        if (alike & (np.hypot(*(known[:, :3:2] - (x, z)).T) < SLAB)).any() or len(
            known
        ) >= MAX_BOXES:
            return
        forward = self._axis(body, AXES["+x"], stay).mean(axis=0)
        turn = Rotation.from_rotvec(UP * np.arctan2(-forward[2], forward[0]))

        def box(reaches: Array, depth: float) -> Array:
            """`reaches` go ahead, back, right and left."""
            (ahead, right), halves = (
                (reaches[::2] - reaches[1::2]) / 2,
                (reaches[::2] + reaches[1::2]) / 2,
            )
            middle = np.array([x, top - depth / 2, z]) + turn.apply([ahead, 0, right])
            return np.r_[middle, to_quaternions(turn), halves[0], depth / 2, halves[1]]

        # It is cut down to a slab, or left out, where the take passes through it.
        reaches = np.repeat(size, 2)
        depth = next((own for own in (top, SLAB) if not self._is_entered(box(reaches, own))), None)
        if depth is None:
            return
        # A foot will not land just where the take's did, so each side grows while the take keeps clear of it.
        for side in [0, 1, 2, 3] * GROWTHS:
            more = GROWTH * (np.arange(4) == side)
            if not self._is_entered(box(reaches + 2 * more, depth)):
                reaches = reaches + more
        self.boxes.append(box(reaches, depth))

    def find_seats(self) -> None:
        thighs = [
            self._character.bodies[self._character.bodies[foot].parent].parent
            for foot in self._feet
        ]
        seated = (self._speeds[:, 0] < SEAT_SPEED) & (self._axis(0, UP)[:, 1] > SEATED_PELVIS)
        for thigh in thighs:
            seated &= np.abs(self._axis(thigh, UP)[:, 1]) < SEATED_THIGH
        feet = self._centers[:, self._feet]
        middle = self._character.skeleton.mass_share @ self._centers
        forward = self._axis(0, AXES["+x"]) * (1, 0, 1)
        ahead = np.einsum("fbi,fi->fb", feet - middle[:, None], forward).min(axis=1)
        behind = ahead > self._half_foot + OVERHANG
        dangling = self._heights[:, self._feet].min(axis=1) > SUPPORT_HEIGHT
        others = np.delete(self._heights, self._feet, axis=1).min(axis=1)
        thickness = self._character.bodies[THIGH].shapes[0].radius
        # The thighs are thicker than the pelvis is deep.
        tops = np.minimum(self._heights[:, 0], self._bodies[:, 0, JOINT + 1] - thickness)
        seated &= (behind | dangling) & (others > SUPPORT_HEIGHT / 2) & (tops > PLATFORM_HEIGHT)
        for stay in self._stays(seated):
            if not dangling[stay].all() or np.ptp(tops[stay]) < INTRUSION:
                self._add("seat", 0, stay, float(np.median(tops[stay])), SEAT_SIZE)

    def find_platforms(self) -> None:
        stances = []
        for foot in self._feet:
            still = (self._speeds[:, foot] < STEP_SPEED) & (self._axis(foot, UP)[:, 1] > FLAT)
            for stay in self._stays(still):
                heights = self._heights[stay]
                # It bears weight if at some time nothing is lower.
                bears = (heights[:, foot] < heights.min(axis=1) + INTRUSION).any()
                sits = any(
                    own.start <= self._times[stay.stop - 1] and self._times[stay.start] <= own.end
                    for own in self.supports
                )
                steady = np.ptp(np.percentile(heights[:, foot], (20, 80))) < SLAB
                lasts = np.ptp(self._times[stay]) + self._times[1] >= REST_SECONDS
                if bears and steady and lasts and not sits:
                    stances.append((foot, stay, float(np.median(heights[:, foot]))))
        if max((top for *_, top in stances), default=0) > PLATFORM_HEIGHT:
            for foot, stay, top in stances:
                if top > INTRUSION:
                    self._add("platform", foot, stay, top, STEP_SIZE)


def inferred_supports(
    character: Character, times: Array, poses: Array
) -> tuple[Array, list[Support]]:
    """Boxes as a `Course` has them, and each time that the take rests on one."""
    resting = _Resting(character, times, poses)
    resting.find_seats()
    resting.find_platforms()
    return np.array(resting.boxes) if resting.boxes else NO_BOXES, sorted(resting.supports)


def flights(times: Array, clearances: Array) -> list[Support]:
    """Where a take with those (frames,) clearances stays up for longer than any jump, or throughout."""
    return [
        Support("flight", times[part][0], times[part][-1], float(clearances[part].max()))
        for part in stretches(clearances > FLIGHT_HEIGHT)
        if np.ptp(times[part]) > FLIGHT_SECONDS or len(times[part]) == len(times)
    ]

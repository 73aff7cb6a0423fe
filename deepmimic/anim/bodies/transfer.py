"""A clip of one body on another of the same layout. It keeps its timing, and as far as it can its angles."""

from dataclasses import replace

import numpy as np
import scipy

from deepmimic.anim.bodies.footing import reach, steadying_shifts
from deepmimic.anim.bodies.layout import (
    ARMS,
    CHEST,
    HEAD,
    LEGS,
    PELVIS,
    body_size,
    leg_metres,
    same_build,
    stock_humanoid,
)
from deepmimic.anim.bodies.limb_room import (
    Limb,
    arms_of,
    figure_of,
    legs_of,
    make_room,
    neck_of,
    rods_of,
)
from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import stretches
from deepmimic.anim.kinematics import CENTER, JOINT, clearances, place_bodies, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import turned, yaw_from
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

THIGHS, SHINS, FEET = map(list, zip(*LEGS, strict=True))
HANDS = [hand for *_, hand in ARMS]
# These bear the body as they are. The head and the arms give way to the floor, and the feet are placed.
UNYIELDING = [PELVIS, CHEST, *THIGHS, *SHINS]
YIELDING = [HEAD, *ARMS[0], *ARMS[1]]
# Heights are at the stock humanoid's size. A part is on the floor under the first, and off it over the second.
TOUCHING, NEAR = (0.02, 0.05), (0.05, 0.3)
# In leg lengths, at most: a foot's shift, the hips' shift for balance, and their drop for a leg to reach.
FOOT_SHIFT, HIP_SHIFT, CROUCH = 0.3, 0.15, 0.15
HEIGHT_BLUR, BALANCE_BLUR = 0.05, 0.15  # Seconds.
LONGEST_FLIGHT, GRAVITY = 1.3, 9.8


def _fade(heights: Array, span: tuple[float, float]) -> Array:
    return ((span[1] - heights) / (span[1] - span[0])).clip(0, 1)


def _limited(vectors: Array, most: float) -> Array:
    """Short ones stay, and long ones approach that length."""
    squares = np.einsum("ij,ij->i", vectors, vectors) / most**2
    return vectors / np.sqrt(np.sqrt(1 + squares**2))[:, None]


class _Transfer:
    def __init__(self, body: Character, source: Character, times: Array, poses: Array) -> None:
        self._body, self._source, self._times = body, source, times
        self._step, self._leg = (times[-1] - times[0]) / (len(times) - 1), leg_metres(body)
        self._size, self._frames = self._leg / leg_metres(source), np.arange(len(times))
        self._given = posed(source, poses)
        self._given_figure = figure_of(rods_of(source), self._given)
        # (bodies, frames) each: at the stock humanoid's size, and at the body's.
        heights = clearances(source.skeleton, self._given, self._frames).T.clip(0, order="C")
        self._usual, self._wanted = heights / body_size(source), heights * self._size
        self._rods, self._state = rods_of(body), posed(body, poses)
        self._move(poses[:, :3] * (self._size - 1))

    def _move(self, shifts: Array) -> None:
        self._state.pose[:, :3] += shifts
        self._place()

    def _place(self) -> None:
        place_bodies(self._body.skeleton, self._state, self._frames)

    def _heights(self) -> Array:
        """(bodies, frames)."""
        return clearances(self._body.skeleton, self._state, self._frames).T.copy()

    def _make_room(self, limbs: list[Limb], touching: list[Array] | list[None]) -> None:
        figures = figure_of(self._rods, self._state), self._given_figure
        for limb, own in zip(limbs, touching, strict=True):
            make_room(limb, self._state, *figures, min(self._size, 1.0), self._step, own)

    def _part_legs(self) -> None:
        self._make_room(legs_of(self._body), [None, None])
        self._place()
        for top, _, foot in LEGS:  # This only turns the feet back.
            self._reach(top, self._joint(top), self._joint(foot))
        self._place()

    def _joint(self, body: int) -> Array:
        return self._state.bodies[:, body, JOINT : JOINT + 3].copy()

    def _reach(self, top: int, hips: Array, goals: Array) -> None:
        feet = self._given.bodies[:, top + 2]
        reach(self._body, self._state, top, hips, goals, feet, self._step)

    def _flights(self) -> Array:
        """(frames,) metres to add. Gravity is the same for all, so an arc of some duration does not scale."""
        lowest, arcs = self._wanted.min(axis=0) / self._size, np.zeros(len(self._times))
        middle = self._given.bodies[:, :, CENTER + 1] @ self._source.skeleton.mass_share
        for part in stretches(self._usual.min(axis=0) > TOUCHING[0]):
            times = self._times[part]
            if part.start and part.stop < len(arcs) and times[-1] - times[0] < LONGEST_FLIGHT:
                start, end = times[0] - self._step / 2, times[-1] + self._step / 2
                # One who only hovers makes no arc.
                around = [part.start - 1, part.stop]
                risen = middle[part] - np.interp(times, self._times[around], middle[around])
                arcs[part] = risen.clip(0, GRAVITY / 2 * (times - start) * (end - times))
        return (1 - self._size) * np.minimum(arcs, lowest)

    def _lift(self, heights: Array) -> Array:
        """(frames,) metres that put the parts which bear the source as high as they are wanted."""
        weights = _fade(self._usual - self._usual.min(axis=0), (0.0, TOUCHING[1])) ** 2
        weights[YIELDING] *= 0.05
        lift = (weights * (self._wanted - heights)).sum(axis=0) / weights.sum(axis=0)
        # One who lies or kneels rests on whichever part is lowest in this build.
        resting = self._wanted[UNYIELDING].min(axis=0) - heights[UNYIELDING].min(axis=0)
        lift += weights[UNYIELDING].max(axis=0) * (resting - lift)
        # The head can nod by about its own radius, unless it is stood on.
        give = 0.5 * self._body.bodies[HEAD].center[1] * self._head_is_level()
        least = np.maximum(-heights[UNYIELDING].min(axis=0), -heights[HEAD] - give)
        return np.maximum(smoothed(np.maximum(lift, least), HEIGHT_BLUR / self._step), least)

    def _head_is_level(self) -> Array:
        head = self._state.bodies[:, HEAD]
        rise = (head[:, CENTER + 1] - head[:, JOINT + 1]) / self._body.bodies[HEAD].center[1]
        return (1 + rise).clip(0, 1)

    def _balance(self) -> Array:
        """(frames, 3) metres that bring the centre of mass over the feet as the source has it."""
        own, given = (
            character.skeleton.mass_share @ state.bodies[:, :, CENTER : CENTER + 3]
            for character, state in ((self._body, self._state), (self._source, self._given))
        )
        upright = 1 - _fade(self._usual[[PELVIS, CHEST, *THIGHS, *HANDS]].min(axis=0), NEAR)
        gaps = (self._size * given - own) * np.outer(upright, [1, 0, 1])
        return smoothed(_limited(gaps, HIP_SHIFT * self._leg), BALANCE_BLUR / self._step)

    def _foot_goal(self, foot: int, heights: Array, lift: Array) -> Array:
        planted = _fade(self._usual[foot], TOUCHING)
        pair = (self._body, self._source), (self._state, self._given)
        shifts = steadying_shifts(*pair, foot, self._size, planted, self._step)
        goals = self._joint(foot) + _limited(shifts, FOOT_SHIFT * self._leg)
        rise = (self._wanted[foot] - heights - lift) * _fade(self._usual[foot], NEAR)
        goals[:, 1] += np.maximum(lift + rise.clip(-FOOT_SHIFT * self._leg), -heights)
        return goals

    def _crouch(self, hips: list[Array], goals: list[Array]) -> Array:
        """(frames,) metres that the hips must drop for the standing legs to reach."""
        drops = np.zeros(len(self._times))
        for foot, hip, goal in zip(FEET, hips, goals, strict=True):
            x, y, z = (hip - goal).T
            highest = np.sqrt((self._leg**2 - x**2 - z**2).clip(0))
            lack = (y - highest).clip(0, CROUCH * self._leg) * (y / self._leg * 2).clip(0, 1)
            drops = np.maximum(drops, lack * _fade(self._usual[foot], TOUCHING))
        blur = HEIGHT_BLUR / self._step
        return smoothed(scipy.ndimage.maximum_filter1d(drops, 2 * round(blur) + 1), blur)

    def _stand(self) -> None:
        heights, shifts = self._heights(), self._balance()
        lift = self._lift(heights)
        goals = [self._foot_goal(foot, heights[foot], lift) for foot in FEET]
        shifts[:, 1] = lift
        spare = (heights[UNYIELDING].min(axis=0) + lift).clip(0)
        shifts[:, 1] -= np.minimum(
            self._crouch([self._joint(top) + shifts for top in THIGHS], goals), spare
        )
        for top, goal in zip(THIGHS, goals, strict=True):
            self._reach(top, self._joint(top) + shifts, goal)
        shifts[:, 1] += self._flights()
        self._move(shifts)

    def poses(self) -> Array:
        self._part_legs()
        self._stand()
        limbs = [neck_of(self._body), *arms_of(self._body, self._rods)]
        self._make_room(limbs, [0 * self._times, *_fade(self._usual[HANDS], TOUCHING)])
        self._place()
        self._state.pose[:, 1] -= self._heights().min(axis=0).clip(None, 0)
        return self._state.pose


def with_arms_kept_out(body: Character, poses: Array, wanted: Array, frame_time: float) -> Array:
    """With its arms no deeper in the body than in the poses `wanted`. No engine lets an arm hit the trunk."""
    rods, state = rods_of(body), posed(body, poses)
    figures = figure_of(rods, state), figure_of(rods, posed(body, wanted))
    for arm in arms_of(body, rods):
        make_room(arm, state, *figures, 1.0, frame_time)
    return state.pose


def _joined(poses: Array, own: int, other: int) -> Array:
    """Turned and moved along the floor, so that frame `own` is where frame `other` was."""
    joined = turned(poses, yaw_from(poses[own], poses[other]))
    joined[:, :3] += (poses[other, :3] - joined[own, :3]) * [1, 0, 1]
    return joined


def on_body(body: Character, motion: Motion, source: Character | None = None) -> Motion:
    """A clip of `source`, by default the stock humanoid, with its travel scaled by the legs' length.

    Planted feet stay planted, nothing is under the floor, and no limb is deeper in the body than the source's.
    """
    source = source or stock_humanoid()
    if same_build(body, source):
        return motion
    times, poses, count = motion.times, motion.poses, len(motion.times)
    if motion.loops:  # With a cycle before it and one after, its ends still meet.
        times = np.r_[times[:-1] - motion.length, times, times[1:] + motion.length]
        poses = np.r_[_joined(poses, -1, 0)[:-1], poses, _joined(poses, 0, -1)[1:]]
    first = count - 1 if motion.loops else 0
    return replace(
        motion, poses=_Transfer(body, source, times, poses).poses()[first : first + count]
    )

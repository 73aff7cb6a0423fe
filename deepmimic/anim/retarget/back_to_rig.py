"""A character's motion on the rig that its clip came from, with that rig's own feet on the floor."""

from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT
from deepmimic.anim.kinematics import JOINT, clearances, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.canonical_frames import UP, Frames, middle
from deepmimic.anim.retarget.foot_planting import foot_shifts, reaching_limb
from deepmimic.anim.retarget.grounding import UPRIGHT
from deepmimic.anim.retarget.pipeline import Alignment, Retargeted
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.rig_posing import RigPoser
from deepmimic.anim.retarget.roles import SIDES, limb
from deepmimic.anim.retarget.soles import (
    HANDS,
    NEAR,
    TRUNK,
    Soles,
    across_flights,
    lowest_but_hands,
)
from deepmimic.anim.sliding import slip
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# In the character's metres. A source that stands this near to its file's zero was meant to stand on it.
FLOOR_SNAP = 0.15
PLANTED_HEIGHT, PLANTED_SPEED = 0.02, 0.7  # Metres and m/s.
MAX_CROUCH = 0.05  # Metres that the hips give for a leg that cannot reach.
MAX_REACH = 0.15  # Metres that a hand goes down to the ground.
EASING, BLUR = 0.08, 0.025  # Seconds. The second smooths what the feet are moved by.


def snapped_floor(height: float) -> float:
    return float(height) if abs(height) > FLOOR_SNAP else 0.0


def eased(needs: Array, frame_time: float) -> Array:
    """A smooth curve that is at least as high as the (frames,) `needs`, and not under zero."""
    blur = EASING / frame_time
    highest = scipy.ndimage.maximum_filter1d(needs.clip(0), 2 * round(1.5 * blur) + 1)
    return np.maximum(smoothed(highest, blur), needs)


def hand_lifts(heights: Array, wanted: Array, frame_time: float) -> Array:
    """(frames,) metres that keep a hand out of the ground, and on it when another figure's is `wanted` there."""
    touching = (2 - wanted / SUPPORT_HEIGHT * 2).clip(0, 1)
    drops = smoothed(touching * (heights - wanted).clip(0, MAX_REACH), EASING / frame_time)
    return eased(drops - heights, frame_time) - drops


def _hips(fitter: PoseFitter, bodies: Array) -> Array:
    hips = [fitter.roles[f"{side}_hip"] for side in SIDES]
    return bodies[:, hips, JOINT : JOINT + 3].mean(axis=1)


class Footing(NamedTuple):
    """A rig, and where a clip's world lies in its file."""

    alignment: Alignment
    soles: Soles
    floor: float  # Its height in the file, in the character's metres.
    # (frames, parts): how far each stays under the floor, as the take plainly means it to.
    sunk: Array | None = None
    floating: float = 0.0  # The mean height that was taken out of a mesh that hovers.

    def depths(self, frames: Array) -> Array | float:
        return 0.0 if self.sunk is None else self.sunk[frames]

    @property
    def shift(self) -> Array:
        """From a place in the clip to the same in `Alignment.place`."""
        own = self.alignment
        return own.scale * own.rotation.apply(own.origin) + self.floor * UP


def footing_of(fitter: PoseFitter, source: Retargeted) -> Footing:
    """With the floor on which the importer found it to stand."""
    alignment, soles = source.alignment, Soles(fitter, source.alignment)
    reference = _hips(fitter, posed(fitter.character, source.motion.poses).bodies)
    hips = middle(alignment.place(), alignment.joints, "hip")
    floors = hips[:, 1] - reference[:, 1] - alignment.flattened - soles.rise
    upright = alignment.parts["pelvis"].apply(UP)[:, 1] > UPRIGHT
    floor = np.median(floors[upright] if upright.any() else floors)
    return Footing(alignment, soles, snapped_floor(floor))


class _Fitting:
    """In the character's metres and the clip's axes, about the file's origin."""

    def __init__(
        self, fitter: PoseFitter, footing: Footing, poses: Array, shown: Array, grounds: Array
    ) -> None:
        self._fitter, self._footing, self._character = fitter, footing, fitter.character
        self._frame_time = footing.alignment.rig.frame_time
        self._blur = BLUR / self._frame_time
        self._poser = RigPoser(footing.alignment, shown, self._frame_time)
        self._state = posed(self._character, poses)
        heights = clearances(self._character.skeleton, self._state, np.arange(len(poses)))
        # (frames, parts) each: the character's clearances, and the heights that they are taken from.
        under = footing.soles.by_part(grounds)
        under[:, HANDS] = under[:, TRUNK:]
        self._wanted = (footing.soles.by_part(heights) - under).clip(0)
        self._grounds = footing.floor + under - footing.depths(shown)

    def _clearances(self, placed: Placement) -> Array:
        return self._footing.soles.lowest(placed.rig) - self._grounds

    def _foot_goal(
        self, placed: Placement, frames: Frames, side: str, heights: Array
    ) -> tuple[Array, Array]:
        """Where the rig's ankle should be, and the frames in which the character stands on that foot."""
        state, role, column = self._state, f"{side}_ankle", SIDES.index(side)
        foot, ankle = self._fitter.roles[role], placed.position(self._poser.roles[role])
        slips = slip(self._character, state, foot)
        moves, slow = np.linalg.norm(slips, axis=1), PLANTED_SPEED * self._frame_time
        planted = stands(self._wanted[:, column], moves, PLANTED_HEIGHT, slow)
        # The rig's foot is the character's, moved by this.
        gaps = ankle - state.bodies[:, foot, JOINT : JOINT + 3]
        gaps -= self._footing.soles.rise * frames[role].apply(UP)
        slips = slips + np.diff(gaps, axis=0, prepend=gaps[:1]) * [1, 0, 1]
        times = np.arange(len(ankle)) * self._frame_time
        shifts = smoothed(foot_shifts(times, heights[:, column], slips, planted), self._blur)
        shifts[:, 1] += eased(-heights[:, column] - shifts[:, 1], self._frame_time)
        return ankle + shifts, planted

    def _reach(
        self, placed: Placement, frames: Frames, side: str, kind: str, goal: Array
    ) -> Frames:
        joints = map(placed.position, limb(self._poser.roles, side, kind))
        return reaching_limb(frames, side, kind, joints, goal, self._frame_time)

    def rig(self) -> Rig:
        poser, roles, step = self._poser, self._poser.roles, self._frame_time
        frames = self._fitter.frames(self._state.bodies)
        hips = _hips(self._fitter, self._state.bodies) + self._footing.shift
        hips += self._footing.soles.rise * UP
        own, wanted = self._clearances(poser.posed(frames, hips)), self._wanted.min(axis=1)
        # A figure of another build touches the ground when the character does.
        gaps = across_flights(lowest_but_hands(own) - wanted, wanted < NEAR, step)
        hips, own = hips - np.outer(gaps, UP), own - gaps[:, None]
        placed, goals, lacks = poser.posed(frames, hips), {}, []
        for side in SIDES:
            goals[side], planted = self._foot_goal(placed, frames, side, own)
            hip, knee, ankle = map(placed.position, limb(roles, side, "leg"))
            spans = np.linalg.norm([goals[side] - hip, knee - hip, ankle - knee], axis=2)
            lacks.append((spans[0] - spans[1] - spans[2]).clip(0, MAX_CROUCH) * planted)
        rise = eased(-own[:, TRUNK], step) - eased(np.max(lacks, axis=0), step)
        hips, own = hips + np.outer(rise, UP), own + rise[:, None]
        placed = poser.posed(frames, hips)
        for side, heights, wanted in zip(
            SIDES, own[:, HANDS].T, self._wanted[:, HANDS].T, strict=True
        ):
            frames |= self._reach(placed, frames, side, "leg", goals[side])
            if (lift := hand_lifts(heights, wanted, step)).any():
                goal = placed.position(roles[f"{side}_wrist"]) + np.outer(lift, UP)
                frames |= self._reach(placed, frames, side, "arm", goal)
        return poser.posed(frames, hips).rig


def on_rig(fitter: PoseFitter, footing: Footing, poses: Array, shown: Array, grounds: Array) -> Rig:
    """(frames, pose size) poses in the clip's axes, on the rig and at its rate.

    Joints that the character lacks move as in the rig's frames `shown`. `grounds` has the height of
    the ground under each body, (frames, bodies).
    """
    return _Fitting(fitter, footing, poses, shown, grounds).rig()


def clip_on_rig(
    character: Character, source: Retargeted, motion: Motion, start: float = 0.0, flat: bool = False
) -> Rig:
    """At the source's frame rate. `motion` keeps time with the source's clip from `start` seconds on.

    Unless it is to stay `flat`, it is put back on the platforms that the source stands on.
    """
    step, last = source.alignment.rig.frame_time, len(source.motion.times) - 1
    times = np.arange(max(round(motion.length / step), 1) + 1) * step
    shown = np.round((start + times) / step).astype(int).clip(0, last)
    levels = np.zeros(len(times)) if flat else source.alignment.flattened[shown]
    fitter, poses = PoseFitter(character), poses_at(character, motion, times)
    poses[:, 1] += levels
    grounds = levels[:, None].repeat(len(character.bodies), axis=1)
    return on_rig(fitter, footing_of(fitter, source), poses, shown, grounds)

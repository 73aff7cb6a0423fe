"""A character's motion on the rig that its clip came from, with that rig's own feet on the floor."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.ground_contact import standing_height
from deepmimic.anim.kinematics import JOINT, clearances, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.canonical_frames import BEND_SIGNS, UP, Frames, middle, standing_frame
from deepmimic.anim.retarget.foot_planting import KNEE_BLUR, foot_shifts, reaching_frames
from deepmimic.anim.retarget.grounding import UPRIGHT
from deepmimic.anim.retarget.pipeline import Retargeted
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.rig_posing import RigPoser
from deepmimic.anim.retarget.roles import LIMB_JOINTS, SIDES, limb
from deepmimic.anim.sliding import slip
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# In the character's metres. A source that stands this near to its file's zero was meant to stand on it.
FLOOR_SNAP = 0.15
PLANTED_HEIGHT, PLANTED_SPEED = 0.012, 0.5  # Metres and m/s.
MAX_CROUCH = 0.05  # Metres that the hips give for a leg that cannot reach.
EASING = 0.06  # Seconds.


def snapped_floor(height: float) -> float:
    return float(height) if abs(height) > FLOOR_SNAP else 0.0


def _eased(needs: Array, frame_time: float) -> Array:
    """A smooth curve that is about as high as the (frames,) `needs` wherever they are above zero."""
    blur = EASING / frame_time
    highest = scipy.ndimage.maximum_filter1d(needs.clip(0), 2 * round(1.5 * blur) + 1)
    return smoothed(highest, blur)


def _lowest(placed: Placement, joints: list[int]) -> Array:
    return placed.positions(joints)[:, :, 1].min(axis=1)


def _hips(fitter: PoseFitter, bodies: Array) -> Array:
    hips = [fitter.roles[f"{side}_hip"] for side in SIDES]
    return bodies[:, hips, JOINT : JOINT + 3].mean(axis=1)


class _Fitting:
    """In the character's metres and the clip's axes, about the file's origin."""

    def __init__(
        self,
        character: Character,
        source: Retargeted,
        poses: Array,
        shown: Array,
        frame_time: float,
        blur: float,
    ) -> None:
        self._blur = blur / frame_time  # In frames.
        self._character = character
        self._fitter = PoseFitter(character)
        self._frame_time = frame_time
        alignment = source.alignment
        self._poser = RigPoser(alignment, shown, frame_time, blur)
        self._state = posed(character, poses)
        own_height = standing_height(character, self._fitter.roles["right_ankle"])
        self._rise = self._ankle_height(own_height) - own_height
        reference = _hips(self._fitter, posed(character, source.motion.poses[shown]).bodies)
        hips = middle(self._poser.source, alignment.joints, "hip")
        floors = hips[:, 1] - reference[:, 1] - alignment.flattened[shown] - self._rise
        upright = alignment.parts["pelvis"][shown].apply(UP)[:, 1] > UPRIGHT
        floor = np.median(floors[upright] if upright.any() else floors)
        self.floor = snapped_floor(floor)
        self._shift = alignment.scale * alignment.rotation.apply(alignment.origin) + self.floor * UP

    def _ankle_height(self, otherwise: float) -> float:
        """Above the rig's sole: by a rest pose that stands on the floor, else by its toes."""
        poser, rig = self._poser, self._poser.source.rig
        toes = np.mean([poser.sole_depth(side) for side in SIDES])
        if rig.binding and standing_frame(Placement(rig.zero_pose()), poser.roles) is not None:
            rest = poser.place(rig.zero_pose())
            if toes - 0.01 < (height := middle(rest, poser.roles, "ankle")[0, 1]) < toes + 0.06:
                return float(height)
        return float(toes) if toes > 0.02 else otherwise

    def _foot_goal(self, placed: Placement, frames: Frames, side: str) -> tuple[Array, Array]:
        """Where the rig's ankle should be, and the frames in which the character stands on that foot."""
        character, state, role = self._character, self._state, f"{side}_ankle"
        foot, ankle = self._fitter.roles[role], placed.position(self._poser.roles[role])
        heights = clearances(character.skeleton, state, np.arange(len(ankle)))[:, foot]
        slips = slip(character, state, foot)
        moves = np.linalg.norm(slips, axis=1)
        planted = stands(heights, moves, PLANTED_HEIGHT, PLANTED_SPEED * self._frame_time)
        # The rig's foot is the character's, moved by this.
        gaps = ankle - state.bodies[:, foot, JOINT : JOINT + 3] - self._shift
        gaps -= self._rise * frames[role].apply(UP)
        toes = _lowest(placed, placed.rig.below(self._poser.roles[role])) - self.floor
        slips = slips + np.diff(gaps, axis=0, prepend=gaps[:1]) * [1, 0, 1]
        times = np.arange(len(ankle)) * self._frame_time
        shifts = foot_shifts(times, np.minimum(heights + gaps[:, 1], toes), slips, planted)
        return ankle + smoothed(shifts, self._blur), planted

    def _reach(
        self, placed: Placement, frames: Frames, side: str, kind: str, goal: Array
    ) -> Frames:
        top, joint, end = map(placed.position, limb(self._poser.roles, side, kind))
        upper, lower = (f"{side}_{part}" for part in LIMB_JOINTS[kind][:2])
        # An elbow is a knee that is turned round.
        turn = Rotation.from_rotvec(UP * (np.pi if BEND_SIGNS[kind] > 0 else 0.0))
        hinge = (frames[upper] * turn).apply([0, 0, 1])
        reached = reaching_frames(
            top, joint, end, goal, hinge, max(KNEE_BLUR / self._frame_time, self._blur)
        )
        return {upper: reached[0] * turn, lower: reached[1] * turn}

    def rig(self, levels: Array) -> Rig:
        """Raised in the end by the (frames,) `levels`."""
        poser, roles = self._poser, self._poser.roles
        frames = self._fitter.frames(self._state.bodies)
        hips = _hips(self._fitter, self._state.bodies) + self._shift + self._rise * UP
        placed = poser.posed(frames, hips)
        goals, lacks = {}, []
        for side in SIDES:
            goals[side], planted = self._foot_goal(placed, frames, side)
            hip, knee, ankle = map(placed.position, limb(roles, side, "leg"))
            spans = np.linalg.norm([goals[side] - hip, knee - hip, ankle - knee], axis=2)
            lacks.append((spans[0] - spans[1] - spans[2]).clip(0, MAX_CROUCH) * planted)
        trunk = [joint for role, joint in roles.items() if not role.endswith(("ankle", "wrist"))]
        sunk = self.floor - _lowest(placed, trunk)
        hips = hips + np.outer(
            _eased(sunk, self._frame_time) - _eased(np.max(lacks, axis=0), self._frame_time), UP
        )
        placed = poser.posed(frames, hips)
        for side in SIDES:
            frames |= self._reach(placed, frames, side, "leg", goals[side])
            wrist = roles[f"{side}_wrist"]
            lift = _eased(self.floor - _lowest(placed, placed.rig.below(wrist)), self._frame_time)
            if lift.any():
                goal = placed.position(wrist) + np.outer(lift, UP)
                frames |= self._reach(placed, frames, side, "arm", goal)
        return poser.posed(frames, hips + np.outer(levels, UP)).rig


class OnRig(NamedTuple):
    rig: Rig
    floor: float  # Its height in the file, in the character's metres.


def on_rig(
    character: Character,
    source: Retargeted,
    poses: Array,
    shown: Array,
    levels: Array,
    blur: float = KNEE_BLUR / 2,
) -> OnRig:
    """(frames, pose size) poses in the clip's axes, on the source's rig and at its rate.

    Joints that the character lacks move as in the frames `shown` of the source's clip. The floor
    is at the (frames,) `levels` over the source's lowest. What the feet are moved by is smoothed
    over `blur` seconds.
    """
    fitting = _Fitting(character, source, poses, shown, source.alignment.rig.frame_time, blur)
    return OnRig(fitting.rig(levels), fitting.floor)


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
    return on_rig(character, source, poses_at(character, motion, times), shown, levels).rig

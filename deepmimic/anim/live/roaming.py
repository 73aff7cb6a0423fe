"""What a roaming humanoid should be doing: going as commanded, performing a clip, or getting up."""

from collections import deque
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import has_humanoid_layout, stock_humanoid
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.editing import frame_rate, poses_at, resample
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.live.gait import Cycles, Gait, gait_cycles, straightened
from deepmimic.anim.live.own_takes import idle_loop, one_stride
from deepmimic.anim.live.sources import ClipSource
from deepmimic.anim.live.steering import Command, Pace
from deepmimic.anim.live.timeline import Timeline
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.anim.pose_changes import axis_heights, turned, yaw_from
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.resources import BULLET_DATA, DATA

STAND = DATA / "motions/humanoid3d_stand.txt"
RUN_STRAIGHTENING = (
    0.23,
    0.14,
)  # Radians at the pelvis and the chest. The stock run is a hunched sprint.
ROLL = DATA / "motions/humanoid3d_roll_over.txt"  # It ends as the face-down get-up begins.
READY_SPEED = 0.1  # A clip begins once the gait is within this many m/s of it.
LYING_HEIGHT = 0.38  # Of the pelvis's underside, in metres at the stock humanoid's size.


class Repertoire(NamedTuple):
    cycles: Cycles
    face_up: Motion
    face_down: Motion

    def getup_for(self, pose: Array) -> Motion:
        return self.face_up if axis_heights(pose)[0] > 0 else self.face_down


def _after_rolling_over(character: Character, face_down: Motion) -> Motion:
    """The stock get-up from the back is a spring onto the feet, which few bodies can do."""
    roll = read_clip(ROLL, character)
    times = np.r_[roll.times[:-1], roll.length + face_down.times]
    joined = Motion(roll.name, times, np.vstack([roll.poses[:-1], face_down.poses]), False)
    return resample(character, joined, frame_rate(roll))


def stock_repertoire(
    character: Character,
    idle: Motion | None = None,
    walk: Motion | None = None,
    run: Motion | None = None,
) -> Repertoire:
    """Takes that are given stand in for the stock clips."""

    owner = stock_humanoid() if has_humanoid_layout(character) else character
    *clips, face_down = (
        read_clip(BULLET_DATA / f"data/motions/humanoid3d_{name}.txt", owner)
        for name in ("walk", "run", "getup_facedown")
    )
    clips += [read_clip(STAND, owner), _after_rolling_over(owner, face_down), face_down]
    stock_walk, stock_run, stand, *getups = (
        clip if owner is character else on_body(character, clip) for clip in clips
    )
    pace = None if walk or run else Pace()
    idle = idle_loop(character, idle) if idle else stand
    walk = one_stride(character, walk, "walk") if walk else stock_walk
    stock_run = straightened(character, stock_run, *RUN_STRAIGHTENING)
    run = one_stride(character, run, "run") if run else stock_run
    slow, fast = ((own.poses[-1, 0] - own.poses[0, 0]) / own.length for own in (walk, run))
    if fast <= slow:
        raise InputError(
            f"The run ({run.name}) goes at {fast:.1f} m/s. It must be faster than the walk "
            f"({walk.name}), which goes at {slow:.1f} m/s."
        )
    return Repertoire(gait_cycles(character, idle, walk, run, pace), *getups)


class Roaming:
    """It only plans a motion, on `timeline`. `command` is in the timeline's world."""

    def __init__(
        self, character: Character, repertoire: Repertoire, rate: int, frames: int
    ) -> None:
        self._character, self._repertoire, self._rate = character, repertoire, rate
        self.timeline = Timeline(character, rate, frames, Gait(character, repertoire.cycles, rate))
        self.command = Command()
        self.restart()

    def restart(self) -> None:
        """Stand at the origin."""
        self.gait = Gait(self._character, self._repertoire.cycles, self._rate)
        self.timeline.restart(self.gait)
        self.clip: Motion | None = None  # That is playing.
        # Clips that wait their turn, each with the speed that the gait must first reach.
        self.pending: deque[tuple[Motion, float]] = deque()
        self._clip_end = 0.0

    @property
    def getting_up(self) -> bool:
        return self.clip is self._repertoire.face_up or self.clip is self._repertoire.face_down

    @property
    def heading(self) -> float:
        """The way that the gait faces, in the timeline's world."""
        return self.gait.heading + self.timeline.newest.yaw

    @property
    def course(self) -> float:
        """And the way that it goes."""
        return self.gait.course + self.timeline.newest.yaw

    def _forward_speed(self, motion: Motion, times: Array) -> float:
        poses = poses_at(self._character, motion, times)
        poses = turned(poses, yaw_from(poses[0], self._repertoire.cycles.stand[0]))
        return float(
            np.clip((poses[1, 0] - poses[0, 0]) / (times[1] - times[0]), 0, self.gait.top_speed)
        )

    def perform(self, motion: Motion) -> None:
        """Play it once, after those that play or wait, as soon as the gait has its speed."""
        self.pending.append((motion, self._forward_speed(motion, np.array([0, 0.2]))))

    def _play(self, motion: Motion) -> None:
        self.timeline.add(ClipSource(self._character, motion))
        self.clip, self._clip_end = motion, self.timeline.now + motion.length

    def get_up(self, pose: Array) -> None:
        """Begin anew, with the get-up that suits a character who lies in `pose`."""
        self.clip = self._repertoire.getup_for(pose)
        self._clip_end = self.clip.length
        self.timeline.restart(ClipSource(self._character, self.clip))
        self.timeline.move_to(pose)

    def _leave(self, motion: Motion) -> None:
        height = body_heights(self._character, motion.poses[-1:])[0, 0]
        if height < LYING_HEIGHT * self._repertoire.cycles.size:
            self._play(self._repertoire.getup_for(motion.poses[-1]))
            return
        speed = self._forward_speed(motion, motion.length - np.array([0.2, 0]))
        self.gait = Gait(self._character, self._repertoire.cycles, self._rate, speed)
        self.clip = None
        self.timeline.add(self.gait)

    def plan(self) -> None:
        """Call it before each of the timeline's frames."""
        if self.clip and self.timeline.now >= self._clip_end:
            self._leave(self.clip)
        if self.clip:
            return
        if self.pending:
            motion, speed = self.pending[0]
            self.gait.command = Command(self.gait.heading, speed)
            if max(self.gait.speed - speed, speed - self.gait.forward_speed) < READY_SPEED:
                self._play(motion)
                self.pending.popleft()
        else:
            (heading, speed, distance, facing), yaw = self.command, self.timeline.newest.yaw
            facing = None if facing is None else facing - yaw
            self.gait.command = Command(heading - yaw, speed, distance, facing)
        self.timeline.refresh()

"""The one loop that runs an exported policy, for the check and for `play`."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import posed
from deepmimic.anim.robot_frames import link_frames, root_link, root_pose
from deepmimic.deployment.runner import Runner, heading_turn
from deepmimic.deployment.simulated_robot import SimulatedRobot, standing_pose
from deepmimic.util.arrays import Array

STAND_SECONDS = 3  # After a clip's end, or a tour's last command.
# A robot has fallen when its anchor is off the wanted height by this share of its standing height, or
# off the wanted tilt by the angle of this cosine.
FALL_HEIGHT, FALL_TILT = 0.3, 0.5
CALM_FRICTION, FRICTIONS, LOAD = 0.8, (0.4, 1.2), 0.03
SHOVE_SPEED, SHOVE_SECONDS = 0.3, 2
# A tour stands, and then follows some commands, each for some seconds.
TOUR_WAIT, TOUR_COMMANDS, COMMAND_SECONDS = 2, 5, 3


def tour(runner: Runner, random: np.random.Generator) -> Array:
    """(actions, 3): commands within the policy's ranges, from standing to standing."""
    assert runner.command_ranges is not None
    commands = np.zeros((TOUR_COMMANDS + 2, 3))
    low, high = runner.command_ranges.T
    commands[1:-1] = random.uniform(low, high, (TOUR_COMMANDS, 3))
    seconds = np.r_[TOUR_WAIT, [COMMAND_SECONDS] * TOUR_COMMANDS, STAND_SECONDS]
    return np.repeat(commands, np.round(seconds * runner.rate).astype(int), axis=0)


class Trial:
    """A robot that stands at rest until its policy begins. `begin` starts it, and starts it again."""

    def __init__(self, runner: Runner, clip: int = 0) -> None:
        self.runner, self._clip, character = runner, clip, runner.character
        self.robot = SimulatedRobot(character, runner.servos, runner.rate)
        self._standing = standing_pose(character, runner.servos.joints, runner.standing_angles)
        self._bodies = [runner.anchor, *character.mechanics.tracked]
        places, axes = self._frames(self._standing[None])
        self._fall_height = FALL_HEIGHT * places[0, 0, 2]
        self._poses = self._standing[None]
        if runner.clips:
            self._poses = self._moved(runner.clip_poses(clip), places[0, 0], axes[0, 0])
        self._places, self._axes = self._frames(self._poses)
        self.clip_seconds = len(self._poses) / runner.rate
        self.length = len(self._poses) + round(STAND_SECONDS * runner.rate)  # Actions, for a clip.
        self.command = np.zeros(3)

    def _frames(self, poses: Array) -> tuple[Array, Array]:
        """Of the anchor, and then of the tracked links."""
        character = self.runner.character
        return link_frames(character, posed(character, poses).bodies, self._bodies)

    def _moved(self, poses: Array, place: Array, axes: Array) -> Array:
        """The clip, turned and slid along the floor so that its anchor starts there."""
        character, (first_place, first_axes) = self.runner.character, self._frames(poses[:1])
        turn = Rotation.from_matrix(heading_turn(axes, first_axes[0, 0]))
        shift = (place - turn.apply(first_place[0, 0])) * [1, 1, 0]
        places, turns = root_link(character, poses)
        return np.c_[root_pose(character, turn.apply(places) + shift, turn * turns), poses[:, 7:]]

    def begin(self, random: np.random.Generator | None = None) -> None:
        """With `random`, the floor and the load vary, the sensors have noise, and the robot is shoved."""
        friction = random.uniform(*FRICTIONS) if random else CALM_FRICTION
        self.robot.place(self._standing, friction, random.uniform(-LOAD, LOAD) if random else 0)
        self.readings, self.steps, self._random = self.robot.read(), 0, random
        self._root_axes = self.readings.axes[0]
        self.runner.begin(self._clip, self.readings, self.command, random)

    def step(self) -> None:
        period = round(SHOVE_SECONDS * self.runner.rate)
        self.targets = self.runner.targets(self.readings, self.command)
        if self._random and self.steps % period == period // 2:
            self.robot.shove(self._random.uniform(-SHOVE_SPEED, SHOVE_SPEED, 2))
        self.torques, self.speeds = self.robot.step(self.targets)
        self.steps += 1
        if self.robot.is_sound:
            self.readings = self.robot.read()

    @property
    def seconds(self) -> float:
        return self.steps / self.runner.rate

    @property
    def _frame(self) -> int:
        return min(self.steps, len(self._poses) - 1)

    @property
    def reference(self) -> Array | None:
        """The clip's pose now."""
        return self._poses[self._frame] if self.runner.clips else None

    @property
    def has_fallen(self) -> bool:
        anchor, frame = self.runner.anchor, self._frame
        drop = abs(self.readings.places[anchor, 2] - self._places[frame, 0, 2])
        tilt = self.readings.axes[anchor, 2] @ self._axes[frame, 0, 2]
        return not (self.robot.is_sound and drop < self._fall_height and tilt > FALL_TILT)

    @property
    def pose_error(self) -> float:
        """The tracked links' mean distance from the clip's, each taken from its own anchor and heading."""
        own, wanted = self.readings.places[self._bodies], self._places[self._frame]
        turn = heading_turn(self.readings.axes[self.runner.anchor], self._axes[self._frame, 0])
        gaps = own[1:] - own[0] - (wanted[1:] - wanted[0]) @ turn.T
        return float(np.linalg.norm(gaps, axis=1).mean())

    @property
    def travel(self) -> Array:
        """What a command asks for: the root's speeds forward and to the left, and its turn."""
        axes = self.readings.axes[0]
        forward = heading_turn(axes, self._root_axes)
        velocity, spin = axes @ self.readings.velocity @ forward, axes @ self.readings.spin
        return np.array([velocity[0], velocity[1], spin[2]])

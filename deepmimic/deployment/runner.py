"""What the robot's programs share: they make `obs` from named terms, and turn actions into targets."""

from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.robot_frames import rest_poses, root_pose
from deepmimic.deployment.servos import Servos
from deepmimic.deployment.simulated_robot import Readings
from deepmimic.deployment.terms import TERMS, UNITREE_NAMES
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.quaternions import to_rotations

MAX_HISTORY = 1000
RATES = (10, 1000)  # The fewest and the most actions a second.


class Input(NamedTuple):
    """How one term enters `obs`."""

    history: int = 1
    scale: Array | float = 1.0
    bounds: tuple[float, ...] = (-np.inf, np.inf)


def heading_turn(own: Array, other: Array) -> Array:
    """The 3 × 3 turn about Z that brings the axes `other` to the heading of `own`."""
    x, y, _ = own @ other[0]
    cosine, sine = np.cos(angle := np.arctan2(y, x)), np.sin(angle)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


class Runner(ABC):
    """Stands in for one such program, and knows of the policy only what its files say."""

    program: str
    path: Path
    character: Character
    servos: Servos
    rate: float
    inputs: dict[str, Input]
    anchor: int  # A body.
    clips: list[str]  # Their names. A commanded policy has none.
    command_ranges: Array | None = None  # (3, 2), of the speeds forward and left, and of the turn.

    @property
    def standing_angles(self) -> Array:
        """Those in which the robot waits for the policy to begin."""
        return self.servos.default

    @property
    def input_size(self) -> int:
        motors = len(self.servos.joints)
        return sum(TERMS[name].size(motors) * own.history for name, own in self.inputs.items())

    @abstractmethod
    def clip_poses(self, clip: int) -> Array:
        """(actions, pose size), in our own layout."""

    @abstractmethod
    def _begin(self, clip: int, readings: Readings) -> None: ...

    @abstractmethod
    def _own_terms(self, readings: Readings, command: Array) -> dict[str, Array]:
        """Those that are not sensors alone."""

    @abstractmethod
    def _infer(self, observation: Array) -> Array: ...

    def _poses(self, name: str, places: Array, turns: Array, angles: Array) -> Array:
        """From the root link's places and quaternions, and the motors' angles."""
        finite = all((np.abs(values) < 1e6).all() for values in (places, turns, angles))
        if not finite or not np.allclose(np.linalg.norm(turns, axis=1), 1, atol=0.01):
            raise InputError(f"{name}: its clip has numbers that are not a pose")
        poses = rest_poses(self.character, len(angles))
        poses[:, :7] = root_pose(self.character, places, to_rotations(turns))
        poses[:, 7 + self.servos.joints] = angles
        return poses

    def clip_number(self, name: str) -> int:
        return chosen_clip(name, self.clips, self.path)

    def _terms(self, readings: Readings, command: Array) -> dict[str, Array]:
        terms = {
            "base_lin_vel": readings.velocity,
            "base_ang_vel": readings.spin,
            "projected_gravity": -readings.axes[0, 2],
            "joint_pos": readings.angles - self.servos.default,
            "joint_vel": readings.speeds,
            "actions": self._action,
        }
        terms |= self._own_terms(readings, command)
        terms |= {UNITREE_NAMES[name]: terms[name] for name in UNITREE_NAMES.keys() & terms}
        for name, own in self.inputs.items():
            values = terms[name]
            if self._random and (noise := TERMS[name].noise):
                values = values + self._random.uniform(-noise, noise, len(values))
            terms[name] = np.minimum(np.maximum(values, own.bounds[0]), own.bounds[1]) * own.scale
        return terms

    def begin(
        self, clip: int, readings: Readings, command: Array, random: np.random.Generator | None
    ) -> None:
        """As when the button is pressed. With `random`, the sensors have noise."""
        self._action, self._random = np.zeros(len(self.servos.joints)), random
        self._begin(clip, readings)
        terms = self._terms(readings, command)
        self._histories = {
            name: deque([terms[name]] * own.history, own.history)
            for name, own in self.inputs.items()
        }

    def targets(self, readings: Readings, command: Array) -> Array:
        """Of the next action."""
        terms = self._terms(readings, command)
        for name, history in self._histories.items():
            history.append(terms[name])
        rows = [row for history in self._histories.values() for row in history]
        self._action = self._infer(np.concatenate(rows))
        return self.servos.offset + self.servos.scale * self._action


def chosen_clip(name: str, names: list[str], owner: object) -> int:
    """The place in `names` of a clip that the user gives by its name, or by its number from 1."""
    if name in names:
        return names.index(name)
    if name in (numbers := [str(number + 1) for number in range(len(names))]):
        return numbers.index(name)
    known = f"Its clips are {', '.join(names)}." if names else "It follows commands."
    raise InputError(f"{owner}: has no clip {brief(name)}.{suggestion(name, names)} {known}")

"""Driving a character in someone else's simulation."""

import math
import os
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import clearances, place_bodies
from deepmimic.env.batch_env import FIRST
from deepmimic.request import Request, replay_request
from deepmimic.util.arguments import from_values
from deepmimic.util.compiled import Array
from deepmimic.util.errors import InputError
from deepmimic.world import build_task, fitted_policy

if TYPE_CHECKING:
    from deepmimic.env.engines.bullet_scene import BulletBody, BulletClient

_Z_UP_TO_Y_UP = Rotation.from_rotvec([-math.pi / 2, 0, 0])


class Controller:
    """A policy with its own clock and its own copy of the clip. Made by `load_controller`."""

    def __init__(self, request: Request, up_axis: str = "y", ground_height: float = 0.0) -> None:
        if up_axis.lower() not in ("y", "z"):
            raise InputError(f"up_axis must be 'y' or 'z', not {up_axis!r}")
        if request.model is None:
            raise request.error("scene", "kin_char has no policy to drive a character with")
        self._task = build_task(request, 1)
        self._policy = fitted_policy(request, self._task.spec)
        self._z_up, self._ground_height = up_axis.lower() == "z", ground_height
        self.reset()

    def reset(self, time: float = 0.0) -> None:
        """Start an episode at `time` seconds into the clip."""
        if not 0 <= time < 1e9:
            raise InputError(f"time must be 0 or more seconds, not {time}")
        self._task.reference.start(FIRST, 0, time)
        self._anchored = False

    def reference_state(self) -> tuple[Array, Array]:
        """The clip's pose and velocity now, in the scene's axes. After `reset`, a good start."""
        state = self._task.reference.state
        pose, velocity = state.pose[0].copy(), state.velocity[0].copy()
        pose[1] += self._ground_height
        if self._z_up:
            _turn_root(_Z_UP_TO_Y_UP.inv(), pose, velocity)
        return pose, velocity

    def spawn(
        self, position: tuple[float, float] = (0, 0), heading: float = 0.0, client: int = 0
    ) -> "BulletBody[BulletClient]":
        """Load the character into your PyBullet client, standing on the ground in the clip's pose.

        `position` is in the ground plane and `heading` turns it about the up axis. The result has
        `id`, `state()` and `drive(targets)`.
        """
        from deepmimic.env.engines.bullet_scene import BulletBody, BulletClient

        up = 2 if self._z_up else 1
        pose, velocity = self.reference_state()
        _turn_root(Rotation.from_rotvec(heading * np.eye(3)[up]), pose, velocity)
        depth = -clearances(self._task.character.skeleton, self._task.reference.state, FIRST).min()
        pose[:3] = np.insert(np.array(position, float), up, pose[up] + max(depth, 0))
        body = BulletBody(BulletClient(client), self._task.character)
        body.put(pose, velocity)
        return body

    def act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        """PD targets, laid out like `pose[7:]`. Call it 30 times per simulated second."""
        task, state = self._task, self._task.state
        pose, velocity = (
            _checked("pose", pose, state.pose),
            _checked("velocity", velocity, state.velocity),
        )
        for body, start in task.character.quaternion_starts.items():
            if not (norm := np.linalg.norm(pose[start : start + 4])):
                raise InputError(
                    f"pose: the quaternion of {task.character.bodies[body].name} is zero"
                )
            pose[start : start + 4] /= norm
        if self._z_up:
            _turn_root(_Z_UP_TO_Y_UP, pose, velocity)
        pose[1] -= self._ground_height
        state.pose[0], state.velocity[0] = pose, velocity
        place_bodies(task.character.skeleton, state, FIRST)
        if self._anchored:
            task.reference.advance(FIRST, state.pose)
        else:
            task.reference.anchor(FIRST, state.pose)
            self._anchored = True
        return task.targets(self._policy.act(task.observe(FIRST)), FIRST)[0].copy()


def _checked(name: str, values: ArrayLike, like: Array) -> Array:
    array = np.array(values, float)
    if array.shape != like.shape[1:]:
        raise InputError(f"{name} must hold {like.shape[1]} values, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}[{np.argmin(np.isfinite(array))}] is not finite")
    return array


def _turn_root(turn: Rotation, pose: Array, velocity: Array) -> None:
    pose[:3] = turn.apply(pose[:3])
    pose[3:7] = (turn * Rotation.from_quat(pose[3:7], scalar_first=True)).as_quat(scalar_first=True)
    velocity[:6] = turn.apply(velocity[:6].reshape(2, 3)).ravel()


def load_controller(
    arg_file: str | os.PathLike[str] | None = None,
    model_file: str | os.PathLike[str] | None = None,
    *,
    up_axis: str = "y",
    ground_height: float = 0.0,
) -> Controller:
    """The policy that `arg_file` names, or `model_file` in its place.

    `up_axis` and `ground_height` describe your scene. Raises `InputError` if a file is bad or the
    model does not fit the clip or the character.
    """
    request = replay_request(
        from_values({"arg_file": arg_file, "model_files": model_file}, "load_controller")
    )
    return Controller(request, up_axis, ground_height)

"""Driving a character in someone else's simulation."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import clearances
from deepmimic.assembly.assets import Request, replay_request
from deepmimic.assembly.environments import build_task, fitted_policy
from deepmimic.control.scene_axes import SceneAxes, turn_root
from deepmimic.env.batch_env import FIRST
from deepmimic.util.arguments import from_values
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

if TYPE_CHECKING:
    from deepmimic.env.engines.bullet_scene import BulletBody, BulletClient

File = str | os.PathLike[str]


class Controller:
    """A policy with its own clock and its own copy of the clip. Made by `load_controller`."""

    def __init__(self, request: Request, up_axis: str = "y", ground_height: float = 0.0) -> None:
        self._axes = SceneAxes(up_axis, ground_height)
        if request.model is None:
            raise request.error("scene", "kin_char has no policy to drive a character with")
        self._task = build_task(request, 1)
        self._policy = fitted_policy(request, self._task.spec)
        self._random = np.random.default_rng(request.settings.rand_seed)
        self._command: dict[str, Any] = {}
        if self._task.goal_term:
            self._task.goal_term.mode = "live"
        self.reset()

    def reset(self, time: float = 0.0) -> None:
        """Start an episode at `time` seconds into the clip. The last goal still holds."""
        if not 0 <= time < 1e9:
            raise InputError(f"time must be 0 or more seconds, not {time}")
        self._task.reference.start(FIRST, 0, time)
        self._anchored = False

    def set_goal(self, **values: Any) -> None:
        """Command the policy's goal: `heading` and `speed`, or `target`, in the scene's axes."""
        if not (goal_term := self._task.goal_term):
            raise InputError("this policy has no goal. Train it with --goal.")
        if values.get("target") is not None:
            values["target"] = self._axes.point(values["target"])
        goal_term.command(values)
        self._command |= values

    def reference_state(self) -> tuple[Array, Array]:
        """The clip's pose and velocity now, in the scene's axes. After `reset`, a good start."""
        state = self._task.reference.state
        return self._axes.outward(state.pose[0], state.velocity[0])

    def spawn(
        self, position: tuple[float, float] = (0, 0), heading: float = 0.0, client: int = 0
    ) -> "BulletBody[BulletClient]":
        """Load the character into your PyBullet client, standing on the ground in the clip's pose.

        `position` is in the ground plane and `heading` turns it about the up axis. The result has
        `id`, `state()` and `drive(targets)`.
        """
        from deepmimic.env.engines.bullet_scene import BulletBody, BulletClient

        up = self._axes.up
        pose, velocity = self.reference_state()
        turn_root(Rotation.from_rotvec(heading * np.eye(3)[up]), pose, velocity)
        depth = -clearances(self._task.character.skeleton, self._task.reference.state, FIRST).min()
        pose[:3] = np.insert(np.array(position, float), up, pose[up] + max(depth, 0))
        body = BulletBody(BulletClient(client), self._task.character)
        body.put(pose, velocity)
        return body

    def act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        """PD targets, laid out like `pose[7:]`. Call it 30 times per simulated second."""
        task = self._task
        state = self._axes.inward(task.character, pose, velocity)
        if self._anchored:
            task.follow(FIRST, *state)
        else:
            task.take_over(FIRST, *state, self._random)
            if task.goal_term and self._command:
                task.goal_term.command(self._command)
            self._anchored = True
        return task.targets(self._policy.act(task.observe(FIRST)), FIRST)[0].copy()


def load_controller(
    arg_file: File | None = None,
    model_file: File | None = None,
    *,
    up_axis: str = "y",
    ground_height: float = 0.0,
    goal: str | None = None,
) -> Controller:
    """The policy that `arg_file` names, or `model_file` in its place.

    `up_axis` and `ground_height` describe your scene. `goal` is the `module:Class` of a goal of your
    own. Raises `InputError` if a file is bad or the model does not fit the clip or the character.
    """
    values = {"arg_file": arg_file, "model_files": model_file, "goal": goal}
    return Controller(
        replay_request(from_values(values, "load_controller")), up_axis, ground_height
    )

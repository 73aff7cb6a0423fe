"""Driving a character in someone else's simulation."""

import copy
import warnings
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import clearances
from deepmimic.assembly.players import LiveTerms, Sources, build_player
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.scene_axes import SceneAxes, turn_root
from deepmimic.control.scene_ground import client_id
from deepmimic.control.strengths import Strengths
from deepmimic.control.turns import Turns
from deepmimic.env.batch_env import FIRST
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.given_values import finite
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

if TYPE_CHECKING:
    from deepmimic.physics.engines.bullet.body import BulletBody
    from deepmimic.physics.engines.bullet.client import BulletClient

Kind = TypeVar("Kind", bound="Controller")
# Metres from a spawning place.
UNDER_FEET = 0.15 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])


class Controller:
    """A policy with its own clock and its own copy of the clip. Made by `load_controller`.

    Its methods may be called from several threads.
    """

    _STEP_FACTORS = 0.95, 1.05  # The scene's time steps that it copes with, against its own.

    def __init__(
        self,
        problem: ClipSetup,
        up_axis: str = "y",
        ground_height: float = 0.0,
        ground: Ground | None = None,
        sources: Sources = (),
        level: Ground | None = None,
        reference: Reference | None = None,
    ) -> None:
        """The last four are as `Player` takes them."""
        self._axes, self._turns = SceneAxes(up_axis, ground_height), Turns()
        self._player = build_player(problem, ground, level, reference, sources)
        self._terms = cast(LiveTerms, self._player.sources[0])
        self._strengths = Strengths(self._player.character, self._player.strengths)
        self._unchecked_client: int | None = None  # That a character was spawned in.
        self.reset()

    def reset(self, time: float = 0.0) -> None:
        """Start an episode at `time` seconds into the clip. The last goal still holds."""
        with self._turns:
            self._player.reset(time)
            self._restart(float(time))

    def _restart(self, time: float) -> None:
        """For a reference that is no stored clip."""

    def set_goal(self, **values: Any) -> None:
        """Command the policy's goal: `heading` and `speed`, or `target`, in the scene's axes."""
        if not self._terms.goal_term:
            raise InputError("this policy has no goal. Train it with --goal.")
        if values.get("target") is not None:
            values["target"] = self._axes.point(values["target"])
        with self._turns:
            self._terms.command(values)

    def set_strength(self, part: str, share: float) -> None:
        """From 0 for limp to 1 as usual, for a part such as "right_arm", "legs" or "all". It holds across `reset`.

        A spawned character's `drive` follows it. In a simulation of your own, drive the joints with `gains`.
        """
        with self._turns:
            self._strengths.set(part, share)

    @property
    def strengths(self) -> dict[str, float]:
        """Of each driven joint by its name, in the order of the targets."""
        with self._turns:
            return dict(
                zip(self._strengths.joints, self._strengths.shares[0].tolist(), strict=True)
            )

    @property
    def gains(self) -> tuple[Array, Array]:
        """Each of those joints' stiffness and damping at its present strength, in N·m/rad and N·m·s/rad."""
        character = self._player.character
        driven = [character.bodies[body] for body in character.driven]
        with self._turns:
            stiffness, damping = self._strengths.gain_shares
            return (
                stiffness * [body.stiffness for body in driven],
                damping * [body.damping for body in driven],
            )

    def _shared(self) -> list[object]:
        """What its copies need not have their own of."""
        player = self._player
        return [player.bundle, player.character, player.actor, player.ground, player.clips.library]

    def copy(self: Kind) -> Kind:
        """One for another character, in this one's present state. They share the policy and the `ground`."""
        with self._turns:
            return copy.deepcopy(self, {id(part): part for part in self._shared()})

    def has_ended(self) -> bool:
        """Whether one of the `endings` given to `load_controller` holds for the state of the last `act`."""
        with self._turns:
            return self._player.anchored and self._terms.has_ended()

    def see(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        """Tell your own goal or observations where a loose object or the "partner" is, in the scene's axes."""
        state = self._terms.state
        seen = self._axes.inward(state.character_of(name), pose, velocity)
        with self._turns:
            state.see(name, *seen)

    def reference_state(self) -> tuple[Array, Array]:
        """The clip's pose and velocity now, in the scene's axes. After `reset`, a good start."""
        with self._turns:
            return self._axes.outward(*self._player.reference_state())

    def spawn(
        self, position: tuple[float, float] = (0, 0), heading: float = 0.0, client: Any = 0
    ) -> "BulletBody[BulletClient]":
        """Load the character into your PyBullet client, standing on the ground in the clip's pose.

        `position` is in the ground plane, in metres, and `heading` turns it about the up axis, in radians.
        `client` is an id or a `pybullet_utils` client. The result has `id`, `state()` and `drive(targets)`.
        """
        from deepmimic.physics.engines.bullet.body import BulletBody
        from deepmimic.physics.engines.bullet.client import BulletClient

        up, client = self._axes.up, client_id(client)
        place, heading = (
            finite("position, in the ground plane,", position, (2,)),
            float(finite("heading", heading)),
        )
        pose, velocity = self.reference_state()
        turn_root(Rotation.from_rotvec(heading * np.eye(3)[up]), pose, velocity)
        player, wanted = self._player, self._player.reference.state
        lift = -min(clearances(player.character.skeleton, wanted, FIRST).min(), wanted.ground[0])
        x, z = (place + UNDER_FEET).T
        lift += player.ground.height(x[None], self._axes.z_sign * z[None], FIRST).max()
        pose[:3] = np.insert(place, up, pose[up] + lift)
        body = BulletBody(
            BulletClient(client), player.character, player.bundle.physics, on_triangles=True
        )
        body.gain_shares, self._unchecked_client = self._strengths.gain_shares, client
        body.put(pose, velocity)
        return body

    def _check_scene(self, client: int) -> None:
        from deepmimic.physics.engines.bullet.client import BulletClient

        scene, wanted = BulletClient(client), self._player.bundle.physics.time_step
        if scene.call("isConnected"):
            step = scene.call("getPhysicsEngineParameters")["fixedTimeStep"]
            if not self._STEP_FACTORS[0] <= step / wanted <= self._STEP_FACTORS[1]:
                warnings.warn(
                    f"The scene steps at {1 / step:.0f} Hz. This policy learned at {1 / wanted:.0f} Hz and may "
                    f"fall. Call setTimeStep(1 / {1 / wanted:.0f}), and step more often.",
                    stacklevel=4,
                )

    def act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        """PD targets, laid out like `pose[7:]`. Call it at the policy's rate, in the scene's axes.

        That is 30 times per simulated second, or 50 for most robots.
        """
        state = self._checked(pose, velocity)
        with self._turns:
            targets = self._without_policy(*state)
            return self._player.targets(*state) if targets is None else targets

    def _checked(self, pose: ArrayLike, velocity: ArrayLike) -> tuple[Array, Array]:
        """In our axes."""
        if (client := self._unchecked_client) is not None:
            self._unchecked_client = None
            self._check_scene(client)
        return self._axes.inward(self._player.character, pose, velocity)

    def _without_policy(self, pose: Array, velocity: Array) -> Array | None:
        """It is called first at each action, and may give targets in the policy's place."""
        return None

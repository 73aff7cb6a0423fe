"""Acting for one character, from a bundle alone."""

import numbers
from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.anim.kinematics import empty_state
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.interfaces.spaces import PER_FEATURE
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.given_values import checked_state, finite
from deepmimic.runtime.references.reference import Reference
from deepmimic.runtime.references.support_level import SupportLevel, level_over, place, stand
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

_ROW = np.arange(1)


class InputSource(Protocol):
    """Further inputs of a policy, such as a goal's. It reads the player that it was made for."""

    width: int

    def begin(self, ids: Array) -> None:
        """At the first action after a reset, once the reference stands at the character."""

    def advance(self, ids: Array) -> None:
        """At each later action, once the state is taken in and the reference has moved on."""

    def observe(self, ids: Array, table: Array, offset: int) -> None:
        """Write `width` columns of `table`, from `offset` on."""


class Player:
    """A policy with its own clock. Y is up, and one thread at a time may use it.

    Without a `ground`, it is on the plane at 0. `level` takes the place of the one that it finds
    under the character, and `reference` that of the clips. Each of `sources` is called once with the
    player, and their inputs come last, in that order.
    """

    def __init__(
        self,
        bundle: Bundle,
        ground: Ground | None = None,
        *,
        level: Ground | None = None,
        reference: Reference | None = None,
        sources: Iterable[Callable[["Player"], InputSource]] = (),
    ) -> None:
        if not isinstance(bundle, Bundle):
            raise InputError(f"Player: expected what load_bundle gave, not {brief(bundle)}")
        if ground is not None and not callable(getattr(ground, "height", None)):
            raise InputError(
                f"ground must have a method height(x, z, ids), and {brief(ground)} has none"
            )
        self.bundle, self.character, self.actor = bundle, bundle.character, bundle.actor
        self.ground, self.level = ground or FLOOR, level or level_over(ground)
        self._codings = codings = bundle.codings(self.ground, self.level)
        self.clips, self.state = codings.clips, empty_state(self.character, 1)
        self.reference, self.strengths = reference or self.clips, codings.strengths
        self.actions = np.zeros((2, 1, len(codings.actions.space.mean)))  # The latest comes first.
        self._targets = np.zeros((1, self.character.pose_size - 7))
        # Actions since the reset, and whether the reference has been moved to the character.
        self.steps, self.anchored = 0, False
        self.reset()
        self.sources = [source(self) for source in sources]
        extra = sum(source.width for source in self.sources)
        space = codings.space.extended(extra, PER_FEATURE, extra)
        self.spec = EnvSpec(space, codings.actions.space, step_seconds=1 / self.clips.rate)
        self.inputs = np.zeros((1, len(space.mean)), np.float32)  # Of the latest action.

    def reset(self, time: float = 0.0, clip: int = 0) -> None:
        """Start `time` seconds into a clip. The next `act` moves the clip to the character."""
        if finite("time", time) < 0:
            raise InputError(f"time must be 0 or more seconds, not {time}")
        if not (isinstance(clip, numbers.Integral) and 0 <= clip < len(self.bundle.motions)):
            last = len(self.bundle.motions) - 1
            raise InputError(f"clip must be a whole number from 0 to {last}, not {brief(clip)}")
        if isinstance(self.level, SupportLevel):
            self.level.levels[:] = 0
        self.clips.start(_ROW, clip, float(time))
        self.actions[:], self.steps, self.anchored = self._codings.actions.space.mean, 0, False

    def reference_state(self) -> tuple[Array, Array]:
        """The clip's pose and velocity now. After `reset`, a good start."""
        return self.reference.state.pose[0].copy(), self.reference.state.velocity[0].copy()

    def act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        """PD targets, laid out like `pose[7:]`. Call it `bundle.physics.actions_per_second` times a second."""
        return self.targets(*checked_state(self.character, pose, velocity))

    def targets(self, pose: Array, velocity: Array) -> Array:
        """`act`, for a state that is known to be sound."""
        self.observe(pose, velocity)
        return self.follow(self.actor.act(self.inputs))

    def observe(self, pose: Array, velocity: Array) -> None:
        """The part of `targets` before the network, which fills `inputs`."""
        self._take_in(pose, velocity)
        self._encode()

    def follow(self, action: Array) -> Array:
        """And the part after it, for its (1, action size) answer."""
        self.actions[:] = action, self.actions[0]
        self._codings.actions.decode(self.actions[0], self.reference, _ROW, self._targets)
        self.steps += 1
        return self._targets[0].copy()

    def _take_in(self, pose: Array, velocity: Array) -> None:
        state, skeleton = self.state, self.character.skeleton
        state.pose[0], state.velocity[0] = pose, velocity
        if self.anchored:
            place(skeleton, state, self.level, _ROW)
            if self.bundle.conventions.follows_clip:
                self.reference.advance(_ROW, state.pose)
            for source in self.sources:
                source.advance(_ROW)
        else:
            stand(skeleton, state, self.level, _ROW)
            self.reference.anchor(_ROW, state.pose)
            for source in self.sources:
                source.begin(_ROW)
            self.anchored = True

    def _encode(self) -> None:
        observer, scan = self._codings.observer, self._codings.scan
        observer.encode(self.state, self.reference, _ROW, self.inputs)
        offset = len(observer.space.mean)
        if scan:
            scan.observe(self.state, _ROW, self.inputs, offset)
            offset += scan.size
        for source in self.sources:
            source.observe(_ROW, self.inputs, offset)
            offset += source.width

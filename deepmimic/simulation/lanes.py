"""Many tries at one moment of a plan: the general policy and its helpers, in the vector engine."""

import functools
from typing import NamedTuple, cast

import numpy as np

from deepmimic.anim.character import VELOCITY_SIZES, Character
from deepmimic.anim.kinematics import empty_state, place_bodies
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.models.model_file import SavedModel, load_model
from deepmimic.physics.engines.engine import SavedRows
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.physics.terrain.course import Course, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.variation import no_variation
from deepmimic.physics.world import World
from deepmimic.runtime.actions import OffsetActions
from deepmimic.runtime.codings import plain_observer
from deepmimic.runtime.manners import gain_shares, manners
from deepmimic.runtime.references.reference import Reference
from deepmimic.simulation.assist import add_helping_forces
from deepmimic.simulation.plan import RATE, TICKS, Plan, ShownTake
from deepmimic.util.arrays import Array
from deepmimic.util.resources import find

MAX_DRIFT = 0.3  # Metres. The policy has not learned to follow a take from further off.
# An assist of 1 is a spring of that many rad/s, and braces of that many times each joint's stiffness.
FREQUENCY, BRACING = 45.0, 10.0
RETURNING = 0.4  # The share of the take's speed at which the slack is taken up.
# Between the first two levels of assist, friction falls to the last share, as a keyed foot may have to slide.
SLIDING = 0.2, 0.6, 0.15
FALLEN_STRENGTH, SEATED_EFFORT = 0.25, 0.7
_TICKING = STOCK_PHYSICS._replace(
    actions_per_second=RATE * TICKS, substeps=STOCK_PHYSICS.substeps // TICKS
)


@functools.cache
def general_model() -> SavedModel:
    return load_model(find(str(GENERAL_POLICY), "policies"))


class Saved(NamedTuple):
    engine: SavedRows
    slack: Array


class Lanes:
    """Only those of `ids` are stepped, which are the first few."""

    def __init__(self, character: Character, plan: Plan, size: int) -> None:
        self.character, self.plan, self.ids = character, plan, np.arange(size)
        # Always with courses, so that there is one kernel to compile.
        ground = Courses(Terrain(), size)
        ground.lay(self.ids, [Course(plan.boxes)] * size)
        self.engine = VectorEngine(World(character, _TICKING, ground, varied=True), size)
        self.state = empty_state(character, size)._replace(
            pose=self.engine.pose, velocity=self.engine.velocity
        )
        self.take, self._policy = ShownTake(character, plan, size), general_model().policy
        self._strengths = np.ones((1, len(character.driven)))
        coding = general_model().settings["observation_coding"]
        self._observer = plain_observer(coding, character, self._strengths)
        self._actions = OffsetActions(character, STOCK_PHYSICS)
        # The heights, which come last, stay at zero: a take already steps onto its own boxes.
        self._observations = np.zeros((size, self._policy.feature_count), np.float32)
        self._targets = np.zeros((size, character.pose_size - 7))
        self._masses = np.array([body.mass for body in character.bodies])
        # (size, 3): how far hits have moved each from the take's path. Assist does not fight that.
        self.slack = np.zeros((size, 3))
        driven = [character.bodies[index] for index in character.driven]
        self._stiffness = np.array([own.stiffness for own in driven])
        self._tone, self._braces, heed = np.transpose(manners(character))
        self._heed = np.repeat(heed, [VELOCITY_SIZES[own.joint] for own in driven])
        self._varied: tuple[float, ...] = ()

    def start(self, pose: Array, velocity: Array) -> None:
        self.engine.pose[:], self.engine.velocity[:] = pose, velocity
        self.engine.set_state(self.ids, self.engine.pose, self.engine.velocity)

    def save(self, ids: Array) -> Saved:
        return Saved(self.engine.save_rows(ids), self.slack[ids])

    def restore(self, saved: Saved, rows: Array) -> None:
        """The first lanes become those `rows` of `saved`, and the only ones that are stepped."""
        self.ids, (arrays, courses, _) = np.arange(len(rows)), saved.engine
        chosen = SavedRows([array[rows] for array in arrays], courses[:1] * len(rows))
        self.engine.restore_rows(self.ids, chosen)
        self.slack[self.ids], self._varied = saved.slack[rows], ()

    def look(self, frame: int) -> None:
        """Place the bodies, and show them the take at that frame."""
        self.state.ground[:] = self.plan.levels[frame]
        self._strengths[0] = self.plan.strengths[frame, self.character.driven].clip(0, 1)
        place_bodies(self.character.skeleton, self.state, self.ids)
        gaps = (self.state.pose[:, :3] - self.plan.poses[frame, :3]) * (1, 0, 1)
        sizes = np.hypot(gaps[:, :1], gaps[:, 2:])
        shifts = gaps * (1 - MAX_DRIFT / np.maximum(sizes, MAX_DRIFT))
        self.take.show(frame, shifts, self.ids)
        closer = sizes < np.hypot(self.slack[:, :1], self.slack[:, 2:])
        np.copyto(self.slack, gaps, where=closer | (self.plan.held[frame] < 0.5))

    def _observe(self) -> Array:
        self._observer.encode(self.state, cast(Reference, self.take), self.ids, self._observations)
        return self._observations[: len(self.ids)]

    def prospects(self) -> Array:
        """The critic's value of each."""
        return self._policy.value(self._observe())

    def _vary(self, assist: float, strengths: Array) -> None:
        if self._varied == (wanted := (assist, *strengths)):
            return
        self._varied, plain = wanted, no_variation(self.character, STOCK_PHYSICS, len(self.ids))
        stiffness, damping = gain_shares(self.character, strengths)
        self.engine.vary(
            self.ids,
            plain._replace(
                friction=plain.friction * np.interp(assist, SLIDING[:2], (1, SLIDING[2])),
                stiffness=plain.stiffness * stiffness,
                damping=plain.damping * damping,
            ),
        )

    def _help(self, frame: int, tick: int, assist: float, sizes: Array) -> None:
        take, plan, ids = self.take, self.plan, self.ids
        self.engine.pushes[ids] = plan.pushes[frame]
        lifted = max(plan.carried[frame], assist**2 * take.in_air[frame : frame + 2].min())
        if assist or lifted:
            skeleton, wanted = self.character.skeleton, take.moves(frame * TICKS + tick)
            wanted[2] = lifted * (wanted[2] + (0, STOCK_PHYSICS.gravity, 0))
            place_bodies(skeleton, self.state, ids)
            spring = wanted, self.slack, FREQUENCY * assist
            add_helping_forces(
                skeleton, self._masses, self.state, *spring, ids, self.engine.pushes, sizes
            )

    def step(self, frame: int, assist: float, noise: Array) -> Array:
        """From a frame that it has looked at to the next. `noise` is in deviations of the action.

        Returns the sizes of each lane's helping forces added up, as a share of its weight.
        """
        plan, ids = self.plan, self.ids
        strengths = plan.strengths[frame, self.character.driven]
        self._vary(assist, strengths)
        # The policy has never sat, so on a seat the braces do its work.
        effort = max(assist, SEATED_EFFORT * plan.seated[frame] * plan.held[frame])
        braces = BRACING * effort + self._braces * plan.held[frame]
        braces = braces * (strengths >= 1) + (strengths - 1).clip(0)
        actions = self._policy.act(self._observe()) + self._policy.action_deviation * noise
        actions *= (1 + (self._heed - 1) * plan.held[frame]) * (1 - effort) ** 3
        self._actions.decode(actions, cast(Reference, self.take), ids, self._targets)
        sizes = np.zeros(len(ids))
        for tick in range(TICKS):
            self.engine.brace(
                ids, braces * self._stiffness, *self.take.joints(frame * TICKS + tick)
            )
            self._help(frame, tick, assist, sizes)
            self.engine.step(self._targets, ids)
        # Only a stride can bring it back to the path without a slide.
        back = RETURNING * plan.held[frame] * np.hypot(*self.take.velocities[frame, :3:2]) / RATE
        distances = np.linalg.norm(self.slack, axis=1, keepdims=True)
        self.slack *= (1 - back / (distances + 1e-9)).clip(0)
        self.look(frame + 1)
        return sizes / (TICKS * self._masses.sum() * STOCK_PHYSICS.gravity)

    def collapse(self, frame: int) -> None:
        """One action with no policy and no help. The joints only brake."""
        self._vary(0.0, np.full(len(self._tone), FALLEN_STRENGTH))
        self.engine.brace(self.ids, 0 * self._stiffness, self.state.pose[0], self.state.velocity[0])
        self._targets[:] = self.state.pose[:, 7:]
        self.engine.pushes[:] = self.plan.pushes[frame]
        for _ in range(TICKS):
            self.engine.step(self._targets, self.ids)

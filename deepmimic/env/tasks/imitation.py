"""The imitation task: follow a clip without falling."""

from collections.abc import Callable

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import LINEAR, State, clearances, empty_state, place_bodies
from deepmimic.anim.library import MotionLibrary, phase_at
from deepmimic.env.tasks.actions import ActionCoding
from deepmimic.env.tasks.episodes import EpisodeRules, to_steps
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.observations import ObservationCoding
from deepmimic.env.tasks.pushes import RandomPushes
from deepmimic.env.tasks.reference import Playback, Reference
from deepmimic.env.tasks.reward import (
    HEIGHT_GAP,
    REWARD_TERMS,
    UPRIGHTNESS,
    WORST_GAP,
    measure_gaps,
    reward_terms,
)
from deepmimic.env.tasks.starts import Starts
from deepmimic.env.tasks.style import style_of
from deepmimic.interfaces.environment import End, EnvSpec
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

# Where a test counts a character as fallen even though no listed body touches the ground.
ASTRAY_HEIGHT, ASTRAY_STEPS = 0.35, 10
# The original's test for a simulation that has blown up, in m/s and rad/s.
EXPLOSION_SPEED = 100.0


@kernel
def _find_explosions(state: State, ids: Array, exploded: Array) -> None:
    for env in ids:
        sound = True
        for body in range(state.bodies.shape[1]):
            for column in range(state.bodies.shape[2]):
                # NaN fails either comparison.
                sound &= abs(state.bodies[env, body, column]) <= (
                    EXPLOSION_SPEED if column >= LINEAR else 1e9
                )
        exploded[env] = not sound


@kernel
def _count_falls(
    library: MotionLibrary, playback: Playback, ids: Array, fallen: Array, counts: Array
) -> None:
    for env in ids:
        phase = phase_at(library, playback.clip[env], playback.time[env])
        counts[min(int(phase * len(counts)), len(counts) - 1)] += fallen[env]


class ImitationTask:
    """`reset` and `advance` change the task. `observe`, `rewards` and `ends` only read it."""

    def __init__(
        self,
        character: Character,
        reference: Reference,
        observation: ObservationCoding,
        action: ActionCoding,
        rules: EpisodeRules,
        reward_weights: tuple[float, ...],
        pushes: RandomPushes | None = None,
        direct: Callable[[Characters], GoalTerm] | None = None,
    ) -> None:
        size = len(reference.playback.time)
        self.character, self.reference, self.rules = character, reference, rules
        self.state = empty_state(character, size)
        self.goal_term = direct(Characters(character, self.state, reference)) if direct else None
        space = self.goal_term.extend(observation.space) if self.goal_term else observation.space
        style = (
            None
            if rules.follows_clip
            else style_of(character, reference.library, observation, len(space.mean))
        )
        self.spec = EnvSpec(space, action.space, style=style)
        self.terms = np.ones((size, len(REWARD_TERMS)))
        self.gaps = np.zeros((size, 4))
        self.steps, self.step_limit = np.zeros(size, np.int64), np.ones(size, np.int64)
        self.testing, self.samples, self.progress = False, 0, 0.0
        self._observation, self._action = observation, action
        self.falls_by_phase = np.zeros(10)  # In training. Whoever reads it may clear it.
        self._pushes = pushes
        self._starts = Starts(reference, rules.retry_share * rules.follows_clip)
        self._weights = np.array(reward_weights) / sum(reward_weights)
        self._fall_bodies = np.array(rules.fall_bodies, np.int64)
        self._observations = np.zeros((size, len(space.mean)), np.float32)
        self._targets = np.zeros((size, character.pose_size - 7))
        self._last_end = np.zeros(size, np.int64)
        self._astray_steps = np.zeros(size, np.int64)
        self._fallen, self._exploded = np.zeros(size, bool), np.zeros(size, bool)

    def _draw_starts(
        self, ids: Array, random: np.random.Generator, phases: Array | None
    ) -> tuple[Array, Array]:
        """A clip and a time in it for each episode."""
        if (
            phases is None
            and self.testing
            and self.goal_term
            and self.goal_term.goal.trial_phase is not None
        ):
            phases = np.full(len(ids), self.goal_term.goal.trial_phase)
        drawn = self._starts.anywhere(
            len(ids), random, phases, self.rules.test_seconds * self.testing
        )
        return (
            drawn
            if self.testing
            else self._starts.practise(ids, self._fallen[ids], self.steps[ids], drawn, random)
        )

    def reset(self, ids: Array, random: np.random.Generator, phases: Array | None = None) -> None:
        """Put `state` on the clip, lifted out of the ground, at the given or random phases."""
        library, count = self.reference.library, len(ids)
        clips, times = self._draw_starts(ids, random, phases)
        loops, lengths = library.loops[clips] | (not self.rules.follows_clip), library.length[clips]
        yaws = random.uniform(-np.pi, np.pi, count) if self.rules.random_heading else 0.0
        self.reference.start(ids, clips, times, yaws)

        skeleton, wanted = self.character.skeleton, self.reference.state
        self.state.pose[ids], self.state.velocity[ids] = wanted.pose[ids], wanted.velocity[ids]
        self.state.pose[ids, 1] -= np.minimum(clearances(skeleton, wanted, ids).min(axis=1), 0)
        place_bodies(skeleton, self.state, ids)

        if self.testing:
            seconds, hold = np.full(count, self.rules.test_seconds), 0.0
        else:
            seconds = self.rules.limits.draw(count, self.samples, self.progress, random)
            hold = self.rules.hold_end
        remaining = np.where(loops, np.inf, lengths + hold - times)
        self.step_limit[ids] = to_steps(np.minimum(seconds, remaining))
        self._last_end[ids] = np.where(remaining <= seconds, End.SUCCESS, End.TIMEOUT)
        self.steps[ids] = self._astray_steps[ids] = 0
        self._fallen[ids] = self._exploded[ids] = False
        if self._pushes and not self.testing:
            self._pushes.reset(ids, random)
        if self.goal_term:
            self.goal_term.reset(ids, random, self.testing)

    def take_over(
        self, ids: Array, pose: Array, velocity: Array, random: np.random.Generator
    ) -> None:
        """Begin from a state that comes from elsewhere, with the reference turned and slid to it."""
        self.state.pose[ids], self.state.velocity[ids] = pose, velocity
        place_bodies(self.character.skeleton, self.state, ids)
        self.reference.anchor(ids, self.state.pose)
        if self.goal_term:
            self.goal_term.reset(ids, random, self.testing)

    def follow(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Take in the state after one action, and move the reference and the goal on."""
        self.state.pose[:], self.state.velocity[:] = pose, velocity
        place_bodies(self.character.skeleton, self.state, ids)
        _find_explosions(self.state, ids, self._exploded)
        if self.rules.follows_clip:
            self.reference.advance(ids, self.state.pose)
        if self.goal_term:
            self.goal_term.advance(ids[~self._exploded[ids]])

    def push(self, ids: Array, forces: Array) -> None:
        """Write the outside forces of the coming action. A task with none leaves them alone."""
        if self._pushes:
            forces[:] = 0
            if not self.testing:
                self._pushes.add(ids, forces)

    def targets(self, actions: Array, ids: Array) -> Array:
        self._action.decode(
            np.ascontiguousarray(actions, float), self.reference, ids, self._targets
        )
        return self._targets

    def advance(self, ids: Array, pose: Array, velocity: Array, touched: Array) -> None:
        """`follow`, and judge the new state."""
        self.follow(ids, pose, velocity)
        self.steps[ids] += 1
        self._fallen[:] = touched[:, self._fall_bodies].any(axis=1)
        if self.rules.follows_clip:
            self._compare(ids)

    def _compare(self, ids: Array) -> None:
        state, wanted, gaps = self.state, self.reference.state, self.gaps
        reward_terms(self.character.skeleton, state, wanted, ids, self.terms)
        measure_gaps(state, wanted, ids, gaps)
        if self.rules.root_rotation_fails:
            half_angle_cosine = np.abs(np.sum(state.pose[:, 3:7] * wanted.pose[:, 3:7], axis=1))
            self._fallen |= half_angle_cosine < np.cos(np.pi / 4)
        if self.testing:
            astray = (gaps[ids, UPRIGHTNESS] < 0) | (gaps[ids, HEIGHT_GAP] > ASTRAY_HEIGHT)
            self._astray_steps[ids] = (self._astray_steps[ids] + 1) * astray
            self._fallen |= self._astray_steps >= ASTRAY_STEPS
        else:
            self._fallen |= gaps[:, WORST_GAP] > self.rules.max_body_gap
            _count_falls(
                self.reference.library,
                self.reference.playback,
                ids,
                self._fallen,
                self.falls_by_phase,
            )

    def observe(self, ids: Array) -> Array:
        self._observation.encode(self.state, self.reference, ids, self._observations)
        if self.goal_term:
            self.goal_term.observe(self._observations)
        return self._observations

    def rewards(self) -> Array:
        rewards = self.terms @ self._weights
        if self.goal_term:
            rewards += self.goal_term.weight * (self.goal_term.goal.reward() - rewards)
        return np.where(self._fallen | self._exploded, 0.0, rewards)

    def successes(self) -> Array:
        """A fall spoils a goal that was met."""
        met = self.goal_term.goal.success() if self.goal_term else np.nan
        return met * (1.0 - (self._fallen | self._exploded))

    def ends(self) -> Array:
        ends = self._last_end * (self.steps >= self.step_limit)
        ends[self._fallen] = End.FAIL
        ends[self._exploded] = End.EXPLODED
        return ends

"""Finding where in its clip a policy could take over from the state that a character is in."""

from typing import NamedTuple

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Rollout
from deepmimic.util.arrays import Array

PHASES, REHEARSED, STEPS = 48, 8, 54
JITTER = 0.04  # m/s and rad/s.
USUAL_REWARD = 0.72


class Entry(NamedTuple):
    time: float  # In the clip.
    expected_value: float  # The critic's at the end, over its usual one. Below 0 after a fall.


class EntrySearch:
    """The critic picks the likeliest phases, the vector engine plays them, and the critic judges the outcomes.

    A critic alone is too hopeful about states far from its clip, as it has never seen them.
    """

    def __init__(self, problem: ClipSetup, latest_phase: float) -> None:
        seconds = STEPS / problem.config.physics.actions_per_second
        self._env = env = problem.test_env(PHASES, "vector", test_seconds=seconds, pushes=False)
        if env.task.goal_term:
            env.task.goal_term.mode = "live"
        self._policy, self._ids = problem.policy(env.spec), np.arange(PHASES)
        self._random, self._phases = np.random.default_rng(0), self._ids / PHASES * latest_phase
        self._usual = np.median(
            self._policy.value(env.reset(self._ids, self._random, self._ids / PHASES))
        )

    def _begin(self, phases: Array, pose: Array, velocities: Array) -> Array:
        task, ids = self._env.task, self._ids[: len(phases)]
        self._env.reset(ids, self._random, phases)
        # As a controller does.
        task.clips.start(ids, 0, phases * task.clips.library.length[0])
        task.take_over(ids, pose, velocities, self._random)
        self._env.engine.set_state(ids, task.state.pose, task.state.velocity)
        return task.observe(ids)

    def _play(self, observations: Array, ids: Array) -> Array:
        """The expected value of each."""
        env, policy = self._env, self._policy
        expected, earned = np.zeros((2, PHASES))
        for stepped, (latest, rewards, ends) in Rollout(env, policy.act, ids, observations):
            earned[stepped] += rewards[stepped]
            if len(over := stepped[ends[stepped] != End.RUNNING]):
                steps, values = env.task.steps[over], policy.value(latest[over]) / self._usual
                # The end of a clip is worth much whatever the state, so there the rewards speak.
                finished = ends[over] == End.SUCCESS
                values = np.where(finished, earned[over] / steps / USUAL_REWARD, values)
                stands = finished | (ends[over] == End.TIMEOUT)
                expected[over] = np.where(stands, values, steps / STEPS - 1.01)
        return expected[ids]

    def best_entry(self, pose: Array, velocity: Array, wanted: float) -> Entry:
        """An entry that reaches `wanted` is tried again from nearby states, as it may have been luck."""
        observations = self._begin(self._phases, pose, velocity)
        times = self._env.task.clips.time.copy()
        ids = np.argsort(-self._policy.value(observations))[:REHEARSED]
        expected = self._play(observations, ids)
        best, value = ids[expected.argmax()], expected.max()
        if value >= wanted:
            velocities = velocity + self._random.normal(0, JITTER, (REHEARSED, len(velocity)))
            observations = self._begin(np.full(REHEARSED, self._phases[best]), pose, velocities)
            value = self._play(observations, self._ids[:REHEARSED]).mean()
        return Entry(float(times[best]), float(value))

"""Finding where in its clip a policy could take over from the state that a character is in."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deepmimic.records import ACTIONS_PER_SECOND, End
from deepmimic.request import Request
from deepmimic.util.compiled import Array
from deepmimic.world import build_env, fitted_policy

PHASES, REHEARSED, STEPS = 48, 8, 54


class Entry(NamedTuple):
    time: float  # In the clip.
    promise: float  # The critic's value at the rehearsal's end, over its usual one. Below 0 after a fall.


class Rehearsal:
    """The critic picks the likeliest phases, the vector engine plays them, and the critic judges the outcomes.

    A critic alone is too hopeful about states far from its clip, as it has never seen them.
    """

    def __init__(self, request: Request, latest_phase: float) -> None:
        settings = replace(request.settings, engine="vector", enable_rand_perturbs=False)
        self._env = env = build_env(
            replace(request, settings=settings), PHASES, STEPS / ACTIONS_PER_SECOND
        )
        env.set_mode(True)
        if env.task.director:
            env.task.director.mode = "live"
        self._policy, self._ids = fitted_policy(request, env.spec), np.arange(PHASES)
        self._random, self._phases = np.random.default_rng(0), self._ids / PHASES * latest_phase
        self._usual = np.median(
            self._policy.value(env.reset(self._ids, self._random, self._ids / PHASES))
        )

    def best_entry(self, pose: Array, velocity: Array) -> Entry:
        env, task, policy = self._env, self._env.task, self._policy
        env.reset(self._ids, self._random, self._phases)
        times = task.reference.playback.time.copy()
        task.take_over(self._ids, pose, velocity, self._random)
        observations = task.observe(self._ids)
        ids = np.argsort(-policy.value(observations))[:REHEARSED]
        env.engine.set_state(ids, task.state.pose, task.state.velocity)
        promises, earned = np.full(PHASES, -np.inf), np.zeros(PHASES)
        while len(ids):
            observations, rewards, ends = env.step(policy.act(observations), ids)
            earned[ids] += rewards[ids]
            if len(over := ids[ends[ids] != End.RUNNING]):
                # The end of a clip is worth much whatever the state, so there the rewards speak.
                values = np.where(
                    ends[over] == End.SUCCESS,
                    earned[over] / task.steps[over] / 0.75,
                    policy.value(observations[over]) / self._usual,
                )
                stood = np.isin(ends[over], (End.SUCCESS, End.TIMEOUT))
                promises[over] = np.where(stood, values, task.steps[over] / STEPS - 1.01)
            ids = ids[ends[ids] == End.RUNNING]
        return Entry(float(times[promises.argmax()]), float(promises.max()))

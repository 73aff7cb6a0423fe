"""Scoring a policy in PyBullet."""

import contextlib
from dataclasses import replace

import numpy as np

from deepmimic.agents.episodes import run_episodes
from deepmimic.agents.policy import Policy
from deepmimic.assembly.assets import Request
from deepmimic.assembly.environments import build_env, fitted_policy
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.env.tasks.episodes import EpisodeRules
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.reference import Reference
from deepmimic.env.tasks.reward import MEAN_GAP, REWARD_WEIGHTS
from deepmimic.evaluation.time_warp import body_places, warped_distance
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND, End
from deepmimic.util.arrays import Array
from deepmimic.util.rotations import about_y, heading
from deepmimic.util.vectors import quaternion_at, rotate, vector_at

CLIENTS = 8
MAX_WARP = 900  # Steps that are warped at once; the cost goes with their square.
# The push test of the DeepMimic paper: on the pelvis, for 0.2 s, mid-cycle, in steps of 10 N.
PUSH_SECONDS, PUSH_STEP, MAX_PUSH, RECOVERY_SECONDS = 0.2, 10, 5120, 4.0


def standard_env(request: Request, size: int, seconds: float | None) -> BatchEnv:
    """An environment under the standard rules, whatever the policy was trained with."""
    settings = replace(
        request.settings,
        engine="pybullet",
        reward_weights=REWARD_WEIGHTS,
        enable_rand_perturbs=False,
        time_end_lim_min=EpisodeRules.test_seconds,
        time_end_lim_max=EpisodeRules.test_seconds,
    )
    env = build_env(replace(request, settings=settings), size, seconds)
    env.set_mode(True)
    return env


class _PoseErrors:
    """Watches trials. Without a reference to keep time with, each episode is warped onto its clip."""

    def __init__(self, task: ImitationTask) -> None:
        self._task, self.total, self.count = task, 0.0, 0
        self._tracks: dict[int, list[Array]] = {}

    def _warp(self, env: int) -> None:
        task, track = self._task, np.array(self._tracks.pop(env))
        playback, ids = task.reference.playback, np.arange(len(track))
        clip = Reference(task.character, task.reference.library, len(track))
        clip.start(ids, playback.clip[env], playback.time[env] + (ids + 1) / ACTIONS_PER_SECOND)
        self.total += len(track) * warped_distance(track, body_places(clip.state, ids))
        self.count += len(track)
        playback.time[env] += len(track) / ACTIONS_PER_SECOND

    def __call__(self, ids: Array, ends: Array) -> None:
        task, standing = self._task, ids[(ends[ids] != End.FAIL) & (ends[ids] != End.EXPLODED)]
        if task.rules.follows_clip:
            self.total += task.gaps[standing, MEAN_GAP].sum()
            self.count += len(standing)
            return
        for env, places in zip(standing.tolist(), body_places(task.state, standing), strict=True):
            self._tracks.setdefault(env, []).append(places)
        for env in [
            env
            for env, track in self._tracks.items()
            if ends[env] != End.RUNNING or len(track) == MAX_WARP
        ]:
            self._warp(env)


def evaluate(
    request: Request, episodes: int = 32, seconds: float | None = None
) -> dict[str, float]:
    """`return` is the mean reward per step, with zeros after a fall. Episodes last 20 s, or a goal's trial."""
    with contextlib.closing(standard_env(request, min(episodes, CLIENTS), seconds)) as env:
        policy, errors = fitted_policy(request, env.spec), _PoseErrors(env.task)
        random = np.random.default_rng(request.settings.rand_seed)
        trials = run_episodes(env, policy.act, episodes, random, errors)
    figures = {
        "return": trials.scores.mean(),
        "survival": trials.survived.mean(),
        "pose_error": errors.total / max(errors.count, 1),
        "success": trials.succeeded.mean(),
    }
    return {name: round(float(value), 4) for name, value in figures.items() if np.isfinite(value)}


def _survives(env: BatchEnv, policy: Policy, local_force: Array) -> bool:
    """One episode from the clip's start. The force is in the axes of the heading there."""
    observations = env.reset(FIRST, np.random.default_rng(0), phases=np.zeros(1))
    library, clip = env.task.reference.library, env.task.reference.playback.clip[0]
    turn = about_y(heading(quaternion_at(env.task.state.pose[0], 3)))
    first = round(library.length[clip] * (0.5 + library.loops[clip]) * ACTIONS_PER_SECOND)
    last = first + round(PUSH_SECONDS * ACTIONS_PER_SECOND)
    for step in range(last + round(RECOVERY_SECONDS * ACTIONS_PER_SECOND)):
        env.engine.pushes[0, 0] = rotate(turn, vector_at(local_force * (first <= step < last), 0))
        observations, _, ends = env.step(policy.act(observations), FIRST)
        if ends[0] != End.RUNNING:
            return bool(ends[0] == End.SUCCESS)
    return True


def largest_pushes(request: Request) -> dict[str, float]:
    """The largest push survived, in newtons, found by doubling and then bisecting."""
    with contextlib.closing(standard_env(request, 1, 1e6)) as env:
        policy, results = fitted_policy(request, env.spec), {}
        for name, direction in (("push_forward", np.eye(3)[0]), ("push_sideways", np.eye(3)[2])):
            survived, fell = 0, 4 * PUSH_STEP
            while fell <= MAX_PUSH and _survives(env, policy, fell * direction):
                survived, fell = fell, 2 * fell
            while survived < MAX_PUSH and fell - survived > PUSH_STEP:
                force = (survived + fell) // 2
                survived, fell = (
                    (force, fell)
                    if _survives(env, policy, force * direction)
                    else (survived, force)
                )
            results[name] = float(survived)
    return results

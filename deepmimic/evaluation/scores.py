"""Scoring a policy: on a clip, or in a Gymnasium environment."""

import contextlib
from typing import Any

import numpy as np

from deepmimic.agents.memory import as_seen_by
from deepmimic.anim.character import MUJOCO
from deepmimic.assembly.problems import ClipSetup, GymSetup
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.evaluation.commands import CommandErrors
from deepmimic.evaluation.motion_quality import MotionQuality
from deepmimic.evaluation.motors import MotorLoads
from deepmimic.evaluation.obstacles import ObstacleCounts
from deepmimic.evaluation.time_warp import body_places, warped_distance
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Act, run_episodes
from deepmimic.runtime.falls import MEAN_GAP
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array

Scores = dict[str, Any]
CLIENTS = 8
MAX_WARP = 900  # Steps that are warped at once; the cost goes with their square.


class PoseErrors:
    """Watches episodes. Without a reference to keep time with, each episode is warped onto its clip."""

    def __init__(self, task: ImitationTask, motors: MotorLoads | None = None) -> None:
        self._motors = motors
        self._task, self.total, self.count = task, 0.0, 0
        self._tracks: dict[int, list[Array]] = {}
        self._quality = MotionQuality(task)

    def figures(self) -> Scores:
        motors = self._motors.figures() if self._motors else {}
        return {"pose_error": self.total / max(self.count, 1), **self._quality.figures(), **motors}

    def _warp(self, env: int) -> None:
        task, track = self._task, np.array(self._tracks.pop(env))
        clips, ids = task.clips, np.arange(len(track))
        clip = ClipReference(task.character, clips.library, len(track))
        clip.start(ids, clips.playback.clip[env], clips.time[env] + (ids + 1) / clips.rate)
        self.total += len(track) * warped_distance(track, body_places(clip.state, ids))
        self.count += len(track)
        clips.time[env] += len(track) / clips.rate

    def __call__(self, ids: Array, ends: Array) -> None:
        task, standing = self._task, ids[(ends[ids] != End.FAIL) & (ends[ids] != End.EXPLODED)]
        if self._motors:
            self._motors.add(standing)
        if task.rules.follows_clip:
            self.total += task.gaps[standing, MEAN_GAP].sum()
            self.count += len(standing)
            self._quality.add(standing)
            return
        for env, places in zip(standing.tolist(), body_places(task.state, standing), strict=True):
            self._tracks.setdefault(env, []).append(places)
        for env, track in list(self._tracks.items()):
            if ends[env] != End.RUNNING or len(track) == MAX_WARP:
                self._warp(env)


def rounded(**figures: Any) -> Scores:
    return {name: round(float(value), 4) for name, value in figures.items() if np.isfinite(value)}


def score_on_clip(problem: ClipSetup, act: Act, episodes: int, seconds: float | None) -> Scores:
    """`return` is the mean reward per step, with zeros after a fall. `pose_error` is in metres."""
    with contextlib.closing(problem.test_env(min(episodes, CLIENTS), test_seconds=seconds)) as env:
        # Only that law's servos report their torques.
        motors = MotorLoads(env) if env.task.character.law == MUJOCO else None
        errors, obstacles = PoseErrors(env.task, motors), ObstacleCounts(env.task)
        commands, random = (
            CommandErrors(env.task),
            np.random.default_rng(problem.config.run.rand_seed),
        )
        played = run_episodes(env, act, episodes, random, errors, obstacles, commands)
    return rounded(
        **{"return": played.scores.mean()},
        survival=played.survived.mean(),
        **errors.figures(),
        **obstacles.figures(),
        **commands.figures(),
        success=played.succeeded.mean(),
    ) | ({"motors": motors.by_joint()} if motors else {})


def score_in_gym(problem: GymSetup, act: Act | None, episodes: int) -> Scores:
    """`return` is the mean sum of an episode's rewards. Without `act`, the model acts."""
    with contextlib.closing(problem.env(min(episodes, CLIENTS))) as env:
        env.set_mode(True)
        if not act:
            policy = problem.policy(env.spec)
            env, act = as_seen_by(policy, env), policy.act
        random = np.random.default_rng(problem.config.run.rand_seed)
        played = run_episodes(env, act, episodes, random)
    return rounded(
        **{"return": played.returns.mean()},
        return_std=played.returns.std(),
        success=played.succeeded.mean(),
    )

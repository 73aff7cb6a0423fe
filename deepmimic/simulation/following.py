"""One attempt of a policy at a clip in PyBullet, and how far it departs from the clip."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.ground_contact import stretches
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.motion import Motion
from deepmimic.control.loading import policy_problem
from deepmimic.env.batch_env import FIRST
from deepmimic.env.rollout import Push, exert, from_start
from deepmimic.interfaces.environment import End
from deepmimic.runtime.falls import ASTRAY_STEPS, LOST
from deepmimic.util.arrays import Array

# An attempt strays beyond this mean pose error in metres, or if it leaves the path by both that
# many metres and that share of the path's length.
MAX_POSE_ERROR, MAX_PATH_GAP, MAX_PATH_SHARE = 0.065, 0.3, 0.15
DEPARTURE, DEPARTURE_SECONDS = 0.1, 0.1  # A pose error that is worth telling, and for how long.
NOISE = 0.05  # In the actor's units. It makes each further attempt take its own course.


class Departure(NamedTuple):
    """From one time to another, in seconds of the source, a body is up to `metres` from its place in the pose."""

    start: float
    end: float
    body: str
    metres: float


class Attempt:
    """`motion` goes on to the clip's end. Distances are in the character's metres, up to any fall."""

    def __init__(
        self, character: Character, clip: Motion, motion: Motion, fell_at: float | None
    ) -> None:
        self.motion, self.fell_at, self._character = motion, fell_at, character
        count = (
            len(motion.times) if fell_at is None else max(np.searchsorted(motion.times, fell_at), 2)
        )
        own, wanted = (
            posed(character, poses).bodies[:, :, CENTER : CENTER + 3]
            for poses in (motion.poses[:count], poses_at(character, clip, motion.times[:count]))
        )
        gaps = own - wanted
        self._gaps = np.linalg.norm(gaps - gaps[:, :1], axis=2)
        self.pose_error = float(self._gaps.mean())
        self.path_gap = float(np.linalg.norm(gaps[:, 0, ::2], axis=1).max())
        self._path = float(np.linalg.norm(np.diff(wanted[:, 0, ::2], axis=0), axis=1).sum())

    @property
    def _straying(self) -> float:
        """Above 1 if it strays."""
        return max(
            self.pose_error / MAX_POSE_ERROR,
            self.path_gap / max(MAX_PATH_GAP, MAX_PATH_SHARE * self._path),
        )

    @property
    def is_good(self) -> bool:
        return self.fell_at is None and self._straying <= 1

    @property
    def merit(self) -> tuple[float, float]:
        return math.inf if self.fell_at is None else self.fell_at, -self._straying

    def departures(self, start: float) -> list[Departure]:
        """The clip begins `start` seconds into its source."""
        found, times = [], start + self.motion.times
        for part in stretches(self._gaps.mean(axis=1) > DEPARTURE):
            first, last, worst = (
                times[part.start],
                times[part.stop - 1],
                self._gaps[part].max(axis=0),
            )
            if last - first > DEPARTURE_SECONDS - 1e-6:
                body = self._character.bodies[worst.argmax()].name
                found.append(Departure(float(first), float(last), body, float(worst.max())))
        return found


class Follower:
    """The policy `model`, or else the general one, on the clip in a file."""

    def __init__(self, clip_file: Path, model: Path | None) -> None:
        self._problem = policy_problem(
            "simulate",
            None,
            model,
            motion_file=clip_file,
            objects="none",
            partner="none",
            enable_char_contact_fall=False,
            terrain="plane",
        )

    def attempt(
        self, seed: int | None = None, pushes: Sequence[Push] = (), whole: bool = True
    ) -> Attempt:
        """A `seed` adds a little noise. A fall leaves the character limp, or unless `whole` ends the attempt."""
        problem, random = self._problem, np.random.default_rng(seed)
        (clip,), rate = problem.assets.motions, problem.config.physics.actions_per_second
        with contextlib.closing(problem.test_env(1, test_seconds=1e9, pushes=False)) as env:
            policy, engine = problem.policy(env.spec), env.engine
            spread = (0.0 if seed is None else NOISE) * policy.action_deviation

            def act(observations: Array) -> Array:
                return policy.act(observations) + spread * random.normal(size=len(spread))

            ends = from_start(env, act, 0, endless=True)  # The last action may pass the clip's end.
            poses, fell_at = [engine.pose[0].copy()], None
            for step in range(max(math.ceil(clip.length * rate - 1e-6), 1)):
                exert(env, pushes, step)
                if fell_at is None:
                    end = next(ends)
                    if end in (End.FAIL, End.EXPLODED) or LOST.holds(env.task.gaps[0]):
                        fell_at = max(step + 1 - ASTRAY_STEPS * (end == End.FAIL), 0) / rate
                elif whole:
                    engine.step(engine.pose[:, 7:].copy(), FIRST)
                else:
                    break
                sound = (np.abs(engine.pose[0] - poses[-1]) < 10).all()
                poses.append(engine.pose[0].copy() if sound else poses[-1])
        motion = Motion(clip.name, np.arange(len(poses)) / rate, np.array(poses), False)
        return Attempt(problem.assets.character, clip, motion, fell_at)

"""The vector engine beside PyBullet, step by step."""

import contextlib

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import HINGE, Character
from deepmimic.env.batch_env import BatchEnv
from deepmimic.interfaces.rollout import run_episodes
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from support.helpers import replay_problem


def worst_joint(character: Character, first: Array, second: Array) -> Array:
    """The largest angle between two batches of poses, the root's included."""
    skeleton = character.skeleton
    gaps = list(np.abs(first - second)[:, skeleton.pose_index[:-1][skeleton.joint == HINGE]].T)
    for start in character.quaternion_starts.values():
        one, other = (
            Rotation.from_quat(pose[:, start : start + 4], scalar_first=True)
            for pose in (first, second)
        )
        gaps.append((one.inv() * other).magnitude())
    return np.max(gaps, axis=0)


class Shadowed(BulletEngine):
    """PyBullet, with the vector engine repeating each step from PyBullet's state."""

    def __init__(self, character: Character, size: int) -> None:
        super().__init__(World(character), size)
        self._character, self._shadow = character, VectorEngine(World(character), size)
        self.flight: list[float] = []
        self.contact: list[float] = []
        self.same_contacts: list[bool] = []

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        super().set_state(ids, pose, velocity)
        self._shadow.set_state(ids, pose, velocity)

    def step(self, targets: Array, ids: Array) -> None:
        shadow = self._shadow
        shadow.pose[:], shadow.velocity[:] = self.pose, self.velocity
        shadow.step(targets, ids)
        super().step(targets, ids)
        gaps = worst_joint(self._character, self.pose[ids], shadow.pose[ids])
        grounded = self.touched[ids].any(axis=1)
        self.flight += gaps[~grounded].tolist()
        self.contact += gaps[grounded].tolist()
        self.same_contacts += (self.touched == shadow.touched)[ids].all(axis=1).tolist()


def compare(skill: str, episodes: int, seconds: float) -> tuple[Shadowed, float, float]:
    """The step-by-step record, then the returns in PyBullet and in the vector engine."""
    problem = replay_problem(f"run_humanoid3d_{skill}_args.txt")
    size, returns = min(episodes, 8), []
    shadowed = Shadowed(problem.assets.character, size)
    for engine in (shadowed, VectorEngine(World(problem.assets.character), size)):
        with contextlib.closing(BatchEnv(engine, problem.task(size, seconds))) as env:
            env.set_mode(True)
            policy = problem.policy(env.spec)
            returns.append(
                run_episodes(env, policy.act, episodes, np.random.default_rng(0)).scores.mean()
            )
    return shadowed, returns[0], returns[1]

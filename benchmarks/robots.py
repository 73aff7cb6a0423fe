"""A robot in the vector engine and in PyBullet, against MuJoCo.

    python -m benchmarks.robots [MODEL]

MODEL is a robot's policy or run, by default the shipped G1's. A gap is the worst joint's after one
action. At rest: from the clip's poses, towards targets 0.1 rad off. Moving: along the policy's own
rollout in MuJoCo. Speed: replaying that rollout's actions on one core, in turns.
"""

import statistics
import sys
import time

import mujoco
import numpy as np

from deepmimic.anim.ground_contact import body_heights
from deepmimic.control.loading import policy_problem
from deepmimic.physics.engines.mujoco.model import build_mujoco_model
from deepmimic.physics.engines.registry import build_engine
from deepmimic.physics.world import World

ROWS, STEPS, ROUNDS = 128, 25, 5
IDS = np.arange(ROWS)


def spread(gaps) -> str:
    return "median {:.1e}, 90th percentile {:.1e}, most {:.1e}".format(
        *np.percentile(gaps, [50, 90, 100])
    )


def at_rest(problem, engines, count=16) -> None:
    character, poses = problem.assets.character, problem.assets.library.poses
    poses, ids = poses[np.linspace(0, len(poses) - 1, count).astype(int)], np.arange(count)
    poses[:, 1] -= body_heights(character, poses).min(axis=1) + 0.0005
    targets = poses[:, 7:] + np.random.default_rng(0).normal(0, 0.1, poses[:, 7:].shape)
    for place, height in (("in flight", 1), ("on the ground", 0)):
        for engine in engines.values():
            lifted = poses + height * np.eye(character.pose_size)[1]
            engine.set_state(ids, lifted, np.zeros((count, character.velocity_size)))
            engine.step(targets, ids)
        for name in ("vector", "pybullet"):
            gaps = np.abs(engines[name].pose[ids] - engines["mujoco"].pose[ids])[:, 7:].max(axis=1)
            print(f"{name}, at rest {place}: {spread(gaps)}")


def rollout(problem):
    """Each action's state before, targets, and pose after."""
    env = problem.test_env(ROWS, "mujoco")
    policy, engine, steps = problem.policy(env.spec), env.engine, []
    observations = env.reset(IDS, np.random.default_rng(0))
    for _ in range(STEPS):
        before = engine.pose.copy(), engine.velocity.copy()
        observations = env.step(policy.act(observations), IDS).observations
        steps.append((*before, env.task.latest_targets.copy(), engine.pose.copy()))
    return steps


def vector_replay(engine, steps):
    """The gaps, and the seconds. The state is written, not set, so that contacts are remembered."""
    gaps, seconds = [], 0.0
    engine.set_state(IDS, *steps[0][:2])
    for engine.pose[:], engine.velocity[:], targets, after in steps:
        started = time.perf_counter()
        engine.step(targets, IDS)
        seconds += time.perf_counter() - started
        gaps.append(np.abs(engine.pose - after)[:, 7:].max(axis=1))
    return gaps, seconds


def mujoco_seconds(problem, engine, steps) -> float:
    """Of `mj_step` alone, without our engine's bookkeeping."""
    physics, seconds = problem.config.physics, 0.0
    model = build_mujoco_model(mujoco, problem.assets.character, physics, 0.0)
    engine.set_state(IDS, *steps[0][:2])
    for row, data in enumerate(engine._data):
        for _, _, targets, _ in steps:
            data.ctrl, started = targets[row], time.perf_counter()
            mujoco.mj_step(model, data, physics.substeps)
            seconds += time.perf_counter() - started
    return seconds


def main() -> None:
    problem = policy_problem("benchmark", None, sys.argv[1] if sys.argv[1:] else "g1_spinkick.npz")
    character, physics = problem.assets.character, problem.config.physics
    limits = bool(problem.config.task.speed_limits)
    sizes = {"mujoco": ROWS, "vector": ROWS, "pybullet": 16}
    engines = {
        name: build_engine(name, World(character, physics, limits_speeds=limits), size)
        for name, size in sizes.items()
    }
    at_rest(problem, engines)
    steps = rollout(problem)
    print(f"vector, moving: {spread(vector_replay(engines['vector'], steps)[0])}")
    rounds = [
        (
            vector_replay(engines["vector"], steps)[1],
            mujoco_seconds(problem, engines["mujoco"], steps),
        )
        for _ in range(ROUNDS)
    ]
    ours, theirs = (ROWS * STEPS / statistics.median(own) for own in zip(*rounds, strict=True))
    ratio = statistics.median(slow / fast for fast, slow in rounds)
    print(f"actions a second: vector {ours:.0f}, MuJoCo {theirs:.0f}; {ratio:.1f} times")


if __name__ == "__main__":
    main()

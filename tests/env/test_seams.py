"""The ground, the control rate and the reference come through interfaces."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deepmimic.anim.kinematics import posed
from deepmimic.env.tasks.character_view import CharacterView
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.models.model_file import load_model, save_model
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.ground import Plane
from deepmimic.util.errors import InputError
from deepmimic.util.resources import find
from support.helpers import ONE, problem_for, replay_problem, stock_clip


def walked(problem, engine, **options):
    with contextlib.closing(problem.test_env(1, engine, **options)) as env:
        policy, observations = problem.policy(env.spec), env.reset(ONE, np.random.default_rng(0))
        for _ in range(45):
            observations, rewards, _ = env.step(policy.act(observations), ONE)
        return observations[0].copy(), rewards[0], env.engine.pose[0].copy()


@pytest.mark.parametrize("engine", ["pybullet", "vector"])
def test_a_raised_floor_changes_only_the_height(engine):
    problem = replay_problem("run_humanoid3d_walk_args.txt")
    low, high = (
        walked(problem, engine),
        walked(problem, engine, ground=Surroundings(Plane(2.0), Plane(2.0))),
    )
    assert (
        high[0] == pytest.approx(low[0], abs=0.02)
        and high[1] == pytest.approx(low[1], abs=1e-3)
        and low[1] > 0.8
    )
    assert high[2][:3] - low[2][:3] == pytest.approx([0, 2, 0], abs=1e-3)


@pytest.mark.parametrize("engine", ["pybullet", "vector"])
def test_an_engine_refuses_a_ground_that_it_cannot_simulate(engine):
    class Slope:
        def height(self, x, z, ids):
            return 0.1 * x

    with pytest.raises(InputError, match="no engine can simulate the ground Slope"):
        problem_for().env(1, engine, ground=Surroundings(Slope(), Slope()))


@pytest.mark.parametrize("engine", ["pybullet", "vector"])
def test_a_models_physics_set_every_clock_and_gravity(engine):
    model = load_model(find("humanoid3d_walk.npz", "policies"))
    save_model(replace(model, physics=Physics(50, 4, 1.6)), Path("moon.npz"))
    problem = replay_problem(model_files="moon.npz")
    with contextlib.closing(problem.test_env(1, engine, test_seconds=2)) as env:
        env.reset(ONE, np.random.default_rng(0), np.zeros(1))
        env.engine.set_state(ONE, env.engine.pose + np.eye(43)[1], 0 * env.engine.velocity)
        env.step(np.zeros((1, 28)), ONE)
        assert (env.spec.step_seconds, env.task.clips.time[0], env.full_returns()[0]) == (
            0.02,
            0.02,
            100,
        )
        assert CharacterView(env.task.character, env.task.state).velocity[0, 1] == pytest.approx(
            -1.6 / 50, abs=3e-3
        )


def test_a_task_follows_a_reference_that_is_no_clip(humanoid):
    class Still:
        phase = np.zeros(1)
        state = posed(humanoid, stock_clip().poses[:1])

        def ahead(self, ids, seconds):
            return self.state[:2]

        def advance(self, ids, poses):
            pass

        anchor = advance

    task = problem_for(observation_coding="tracking-v1", action_coding="offset-v1").task(1)
    task.reference, (pose, velocity) = Still(), Still.state[:2]
    task.take_over(ONE, pose, velocity, np.random.default_rng(0))
    assert task.targets(np.zeros((1, 28)), ONE) == pytest.approx(pose[:, 7:])
    task.advance(ONE, pose, velocity, np.zeros((1, 15), bool))
    assert (
        task.rewards()[0] == pytest.approx(1) and np.abs(task.observe(ONE)[0, 197:328]).max() < 1e-6
    )

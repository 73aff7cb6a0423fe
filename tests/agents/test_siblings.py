from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.agents.losses.distributions import Gaussian
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.agents.siblings import Siblings, against_siblings
from deepmimic.assembly.problems import ClipSetup
from deepmimic.util.communicator import SerialCommunicator
from support.helpers import problem_for, small_agent, training_config

WALK = "train_humanoid3d_walk_args.txt"


def test_advantages_match_hand_worked_numbers():
    advantages, families = np.array([1.0, 5, 2, 6, 7, 1]), np.array([8, 40, 8, 8, 3, 40])
    assert against_siblings(advantages, families).tolist() == [-3, 4, -1.5, 4.5, 7, -4]


def test_only_leaders_reset():
    siblings, ids = Siblings(8, 3, 4), np.arange(8)
    cut, reset, copied = siblings.regroup(ids, np.array([0, 1, 4]), 3)
    assert (cut.tolist(), reset.tolist(), copied.tolist()) == ([2], [0], [1, 2, 4])
    cut, reset, copied = siblings.regroup(ids[:5], np.array([3]), 4)
    assert (cut.tolist(), reset.tolist(), copied.tolist()) == ([0, 1, 2, 4], [3], [1, 2, 4])


def test_a_copied_row_goes_on_like_its_source():
    pushes = {"perturb_time_min": 0.2, "perturb_time_max": 0.5, "min_pertrub_duration": 0.5}
    problem = problem_for(
        action_coding="offset-v1", enable_rand_perturbs=True, enable_rand_rot_reset=True, **pushes
    )
    env, ids, random = problem.env(2, "vector"), np.arange(2), np.random.default_rng(0)
    env.reset(ids, random)
    for _ in range(5):
        env.step(random.normal(0, 0.1, (2, 28)), ids)
    first, second = env.copy_rows(ids[:1], ids[1:])
    assert (first == second).all()
    for _ in range(12):
        step = env.step(np.tile(random.normal(0, 0.1, 28), (2, 1)), ids)
        assert all(np.array_equal(*part) for part in step)
    assert env.engine.pushes.any()


def agent_with(engine="vector", **keys):
    words = "--arg_file", "run_humanoid3d_walk_args.txt", "--train_agents", "true"
    config = training_config(*words, *small_agent(BatchSize=1024, **keys))
    problem = ClipSetup(config)
    env = problem.env(32 if engine == "vector" else 1, engine)
    return PPOAgent(env, problem.policy(env.spec), config.agent, SerialCommunicator(), 0)


def test_a_family_starts_from_one_state_and_loses_no_sample():
    agent = agent_with(Siblings=4, SiblingSteps=8, ExpParamsBeg={"Rate": 1, "Noise": 1.5})
    assert agent.train()["Train_Fall_Rate"] > 0
    batch = agent.latest_batch
    _, firsts, family, counts = np.unique(
        batch.steps["family"], return_index=True, return_inverse=True, return_counts=True
    )
    assert counts.tolist() == [4] * 256 and batch.lengths.max() == 8
    seen = batch.observations[batch.rows]
    together = np.bincount(family, (seen == seen[firsts][family]).all(axis=1)) == 4
    assert together.reshape(4, 8, 8)[:, 0].all() and together.mean() < 0.3


def test_it_is_off_where_rows_cannot_be_copied(capsys):
    assert agent_with("pybullet", Siblings=4).siblings is None
    assert "Siblings is off" in capsys.readouterr().err
    assert (
        problem_for(goal="examples.crouch:Crouch").env(1, "vector").spec.uncopied
        == "the goal Crouch"
    )


def test_siblings_learn_to_walk():
    Path("agent.json").write_text('{"Base": "ppo_fast.txt", "Siblings": 4, "TestEpisodes": 0}')
    run = deepmimic.train(WALK, agent_files="agent.json", engine="vector", max_samples=80_000)
    falls = run.history["Train_Fall_Rate"]
    assert falls[-3:].mean() < 0.6 * falls[1:4].mean()


def test_pairs_explore_in_opposite_ways_with_the_usual_spread():
    noise = Gaussian(np.zeros(3, np.float32), 0.5, opposed=True)
    outputs = np.ones((2001, 3), np.float32)
    moves = noise.sample(outputs, np.ones(2001, bool), np.random.default_rng(0)) - outputs
    assert moves[1::2] == pytest.approx(-moves[:-1:2], abs=1e-6)
    assert moves[::2].std(axis=0) == pytest.approx(0.5, abs=0.04)

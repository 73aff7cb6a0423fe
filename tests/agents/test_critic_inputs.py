"""Inputs that the critic sees and the actor does not."""

import json
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.models.model_file import load_model
from deepmimic.training.rank import rank_environment
from deepmimic.util.communicator import SerialCommunicator
from support.helpers import FIXTURES, training_job

ROBOT = FIXTURES / "model_version_4.ckpt"
FLAGS = {"model_files": ROBOT, "engine": "vector", "agent_files": "agent.txt"}


def agent_of(*words, **keys):
    own = {"Base": "robot.txt", "TestEpisodes": 0, "BatchSize": 256, **keys}
    Path("agent.txt").write_text(json.dumps(own))
    job, alone = training_job(*words), SerialCommunicator()
    return PPOAgent(rank_environment(job, alone), job.policy, job.agent, alone, 0)


def robot_agent(**keys):
    return agent_of(*(f"--{key}={value}" for key, value in FLAGS.items()), **keys)


def test_the_critic_has_the_true_readings_of_which_the_actor_has_noisy_ones():
    env = robot_agent().env
    size, ids = env.spec.observation.critic_size, np.arange(env.size)
    first = env.reset(ids, np.random.default_rng(0), 0.0 * ids).copy()
    again = env.task.observe(ids)
    assert (first[:, -size:] == again[:, -size:]).all() and (
        first[:, :size] != again[:, :size]
    ).any()
    assert 0.4 < np.abs(first[:, :size] - first[:, -size:]).max() <= 0.5
    state, clip = env.task.state.pose, env.task.reference.state.pose
    motors = env.task.character.motors
    angles = first[:, -2 * len(motors) : -len(motors)]
    assert angles == pytest.approx((state - clip)[:, 7 + motors], abs=1e-5)
    assert not robot_agent(CriticSeesTruth=False).env.spec.observation.critic_size


def test_only_the_critic_learns_from_them():
    agent = robot_agent()
    for _ in range(3):
        agent.train()
    size, seen = agent.env.spec.observation.critic_size, agent.latest_batch.observations[:50].copy()
    other, plain = seen.copy(), agent.plain_policy
    other[:, -size:] = agent.policy.normalizer.mean[-size:]
    assert (agent.policy.act(seen) == agent.policy.act(other)).all()
    assert np.abs(agent.policy.value(seen) - agent.policy.value(other)).max() > 0.01
    assert plain.act(seen[:, :-size]) == pytest.approx(agent.policy.act(seen), abs=1e-5)
    assert plain.value(seen[:, :-size]) == pytest.approx(agent.policy.value(other), abs=1e-3)


def test_a_saved_policy_lacks_them_and_a_resumed_run_has_them_back():
    size = robot_agent().env.spec.observation.critic_size
    model = load_model(deepmimic.train(**FLAGS, max_samples=1024).model_file)
    count = load_model(ROBOT).policy.feature_count
    assert model.policy.actor.input_size == model.policy.critic.input_size == count
    resumed = agent_of("--resume", "--max_samples", 2048)
    resumed.restore(model.training)
    weights = resumed.policy.critic.kernels[0][-size:]
    assert weights.any() and (weights.ravel() == model.training["critic_columns_weights"]).all()
    assert resumed.policy.normalizer.mean[-size:].any()


def test_any_character_with_noisy_sensors_can_have_them():
    Path("own.txt").write_text('{"Base": "ppo_fast.txt", "CriticSeesTruth": true}')
    words = "--motion_file", "humanoid3d_walk.txt", "--engine=vector", "--agent_files=own.txt"
    space = agent_of(*words, "--sensor_noise=1").env.spec.observation
    assert 2 * space.critic_size == len(space.mean)

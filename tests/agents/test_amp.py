"""AMP, and the measure that judges it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.evaluation.time_warp import warped_distance
from deepmimic.interfaces.environment import Step, Style
from deepmimic.models.model_file import load_model
from support.helpers import (
    DEEPMIMIC,
    SHARED,
    run,
    small_agent,
    training_job,
)
from support.toy import EchoEnv, toy_agent


def test_time_warping_forgives_timing_and_nothing_else():
    def motion(*places):
        return np.reshape(np.outer(places, [1, 0, 0]), (-1, 1, 3))

    assert warped_distance(motion(0, 0, 1, 2), motion(0, 1, 2, 2)) == 0
    assert warped_distance(motion(0, 0, 0), motion(0, 3, 0)) == 1


def test_the_gradient_penalty_matches_finite_differences():
    random = np.random.default_rng(0)
    network, inputs = DenseNetwork.initial([3, 5, 4, 1], "relu", random), random.normal(size=(6, 3))
    network = network.over(network.parameters + random.normal(0, 0.1, network.parameters.shape))

    def penalty(parameters):
        shifted = network.over(parameters)
        slopes = [
            (shifted(inputs + step) - shifted(inputs - step)) / 2e-6 for step in 1e-6 * np.eye(3)
        ]
        return np.sum(np.square(slopes)) / 2

    total, gradient = network.trace(inputs).steepness()
    steps = 1e-4 * np.eye(len(gradient))
    expected = [
        (penalty(network.parameters + step) - penalty(network.parameters - step)) / 2e-4
        for step in steps
    ]
    assert total == pytest.approx(penalty(network.parameters)) and gradient == pytest.approx(
        expected, abs=1e-4
    )


def test_amp_learns_a_style_with_no_reward():
    class Mover(EchoEnv):
        """The state is the last action. The examples stay about 0.8."""

        def step(self, actions, ids):
            _, rewards, ends = super().step(actions, ids)
            self.observations[:, 0] = actions[:, 0]
            return Step(self.observations, 0 * rewards, ends)

    def demonstrate(count, random):
        return random.normal(0.8, 0.3, (2, count, 2))

    env = Mover()
    env.spec = replace(
        env.spec,
        observation=replace(env.spec.observation, goal_size=0),
        style=Style(np.array([0]), demonstrate),
    )
    agent = toy_agent(
        env,
        AgentType="AMP",
        DiscNet=[32],
        DiscStepSize=0.01,
        DiscGradPenalty=1,
        DiscBatchSize=64,
        ActorStepsize=1e-3,
    )
    for _ in range(40):
        agent.train()
    assert agent.policy.act(np.float32([[0.8, 0]]))[0, 0] == pytest.approx(0.8, abs=0.2)


def test_the_shipped_amp_walk_resembles_the_clip():
    figures = deepmimic.evaluate(
        "run_amp_humanoid3d_walk_args.txt", episodes=4, seconds=5, pushes=False
    )
    assert figures["survival"] >= 0.75 and figures["pose_error"] < 0.07


def test_amp_resumes_on_two_ranks():
    agent = small_agent(Base="amp_fast.txt", DiscNet=[8], DiscBatchSize=16)
    run(
        *DEEPMIMIC,
        "train",
        *agent,
        "--scene",
        "heading_amp",
        "--max_samples",
        192,
        "--num_workers",
        2,
    )
    before = load_model(Path("output"))
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", 320, "--num_workers", 1)
    assert (
        load_model(Path("output")).training["discriminator_steps"]
        > before.training["discriminator_steps"]
        > 0
    )


@pytest.mark.skipif(not (SHARED / "original").exists(), reason="needs the original's files")
@pytest.mark.parametrize(
    "name", ["humanoid3d_walk", "heading_humanoid3d_zombie", "target_humanoid3d_zombie"]
)
@pytest.mark.parametrize("flags", [[], ["--recipe", "fast"]])
def test_the_originals_amp_files_are_accepted(name, flags):
    job = training_job("--arg_file", SHARED / f"original/args/train_amp_{name}_args.txt", *flags)
    assert job.policy.actor.input_size == 196 + {"hum": 0, "hea": 3, "tar": 4}[name[:3]]
    assert job.config.task.action_coding == ("posture-v1" if flags else "vector-v1")

"""Every agent learns, and survives a kill."""

import os
import signal
from pathlib import Path

import pytest

from deepmimic.models.model_file import load_model
from support.gym_toys import QUICK, REACH, RECALL, SMALL, SPOT, agent_file, gym_agent
from support.helpers import DEEPMIMIC, run, start, wait_until
from support.runs import alive, check_logs_are_whole, rows, workers


@pytest.mark.parametrize(
    ("name", "base", "changes", "samples", "figure", "bar"),
    [
        (
            "Slide-v0",
            "ppo.txt",
            {"BatchSize": 256, "ValueClip": 0.5, "EntropyWeight": 0.001},
            4000,
            "Return",
            -0.8,
        ),
        ("CartPole-v1", "ppo.txt", {"BatchSize": 512}, 6000, "Return", 200),
        ("Slide-v0", "pg.txt", {**SMALL, "ActorStepsize": 0.002}, 5000, "Return", -0.8),
        ("Slide-v0", "ddpg.txt", QUICK, 1500, "Return", -0.8),
        ("Slide-v0", "td3.txt", {**QUICK, "PriorityExponent": 0.6}, 2000, "Return", -0.8),
        ("Slide-v0", "sac.txt", {**QUICK, "Temperature": 0.1}, 1500, "Return", -0.8),
        (
            REACH,
            "td3_her.txt",
            {**QUICK, "ActorNet": [64, 64], "CriticNet": [64, 64], "PriorityExponent": 0.3},
            5000,
            "Success",
            0.6,
        ),
        (
            RECALL,
            "ppo_recurrent.txt",
            {"BatchSize": 512, "MemorySize": 16, "WhitenHidden": True},
            14_000,
            "Success",
            0.95,
        ),
        (
            SPOT,
            "ppo.txt",
            {"BatchSize": 512, "Epochs": 4, "MiniBatchSize": 128, "ActorStepsize": 0.002},
            8000,
            "Success",
            0.7,
        ),
    ],
)
def test_it_learns(name, base, changes, samples, figure, bar):
    agent = gym_agent(name, base, 1 if name == REACH else 8, **changes)
    assert agent.test(agent.env, 20)[figure] < bar
    while agent.samples < samples:
        agent.train()
    assert agent.test(agent.env, 20)[figure] > bar


@pytest.mark.parametrize("base", ["ppo", "ppo_recurrent", "pg", "ddpg", "td3", "sac", "td3_her"])
def test_it_resumes_after_a_kill_and_its_ranks_agree(base):
    changes = {
        **SMALL,
        "BatchSize": 100,
        "InitSamples": 100,
        "OutputIters": 2,
        "IntOutputIters": 4,
        "TestEpisodes": 1,
    }
    keeps = not base.startswith("ppo")
    agent = agent_file(
        f"{base}.txt", **changes, **({"SaveReplay": True} if keeps else {"Epochs": 1})
    )
    # The worker compares the ranks' weights at every checkpoint, and fails if they differ.
    flags = (
        "--env",
        REACH if "her" in base else "Pendulum-v1",
        "--agent_files",
        agent,
        "--num_workers",
        2,
    )
    job = start(*DEEPMIMIC, "train", *flags, "--num_envs", 2, "--max_samples", 10**6)
    wait_until(lambda: len(rows()) >= 6 or job.poll() is not None)
    ranks = workers(job)
    os.kill(ranks[-1], signal.SIGKILL)
    assert "--resume" in job.communicate(timeout=60)[0] and job.returncode
    wait_until(lambda: not any(map(alive, ranks)), 30)
    before = load_model(Path("output"))
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", before.record["samples"] + 200)
    check_logs_are_whole()
    after = load_model(Path("output"))
    assert after.training["critic_steps"] > before.training["critic_steps"] > 0
    assert (after.policy.actor.parameters != before.policy.actor.parameters).any()
    if "Replay_Size" in rows()[-1]:
        assert rows()[-1]["Replay_Size"] > before.record["samples"]

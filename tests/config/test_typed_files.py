"""JSON and argument files as people type them."""

from pathlib import Path

import pytest

from deepmimic import InputError
from deepmimic.util.json_file import read_json
from support.helpers import WALK, training_config, training_job


def agent_from(text):
    Path("agent.txt").write_text(text)
    return training_config("--motion_file", WALK, "--agent_files", "agent.txt").agent


def test_comments_quoted_numbers_and_whole_decimals_are_read():
    agent = agent_from(
        """// "Discount": 0.1
        {"ActorNet": [64.0, "32"], /* the "critic",
        too */ "Discount": "0.9", # last,
        }"""
    )
    assert (agent.actor.layers, agent.discount) == ((64, 32), 0.9)
    Path("names.txt").write_text('{"a//b": "#1 /* kept */"}')
    assert read_json(Path("names.txt")).content == {"a//b": "#1 /* kept */"}
    with pytest.raises(InputError, match="line 3, column 6"):
        agent_from('{/* two\nlines */\n"a": }')


@pytest.mark.parametrize(
    "text",
    [
        '{"Discount": 0.9, "Discount": 0.8}',
        '{"Base": "ppo_fast.txt", "Discount": 0.9, "discount": 0.8}',
        '{"Base": "ppo_fast.txt", "ExpParamsBeg": {"Noise": 0.9, "NOISE": 0.8}}',
    ],
)
def test_a_key_with_two_values_is_refused(text):
    with pytest.raises(InputError, match=r"agent.txt.*given twice, as 0.9 and as 0.8"):
        agent_from(text)


def test_a_command_may_be_pasted_into_an_argument_file():
    Path("args.txt").write_text("--motion_file humanoid3d_walk.txt \\\n  --rand_seed 4 \\ \n")
    assert training_config("--arg_file", "args.txt").run.rand_seed == 4


def test_networks_whose_checkpoint_could_not_be_read_are_refused(monkeypatch):
    monkeypatch.setattr("deepmimic.training.job.MAX_SIZE", 2**20)
    with pytest.raises(InputError, match="fewer or narrower layers"):
        training_job("--motion_file", WALK)

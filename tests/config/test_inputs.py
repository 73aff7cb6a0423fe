"""Files and flags: what is accepted, what wins, and how the rest is refused."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from deepmimic.agents.registry import load_agent_settings
from deepmimic.anim.clip_sets import load_motions
from deepmimic.cli.main import main
from deepmimic.config.sources import STOCK_AGENT
from deepmimic.gym_envs.registration import SKILLS
from deepmimic.models.model_file import load_model, save_model
from deepmimic.util.arguments import read_argument_file
from deepmimic.util.resources import BULLET_DATA, DATA, find
from support.helpers import FIXTURES, WALK, problem_for, training_config

STOCK_WALK = str(BULLET_DATA / "args/train_humanoid3d_walk_args.txt")


def refused(capsys, *words):
    assert main(words) == 2
    message = capsys.readouterr().err
    assert message.count("\n") == 1
    assert not Path("output").exists()
    return message


def test_argument_syntax():
    Path("a").write_text(
        '# --skipped 1\n--one=1 # not a value\n--Path "a b#c.txt"\n'
        "--list 1, 2\n\t-3\n--one 2\n--flag\n--name='x y'"
    )
    words = {key: argument.words for key, argument in read_argument_file(Path("a")).items()}
    assert words == {
        "one": ["1"],
        "path": ["a b#c.txt"],
        "list": ["1", "2", "-3"],
        "flag": [],
        "name": ["x y"],
    }


def test_the_command_line_wins_and_a_budget_replaces_a_budget():
    Path("a").write_text(
        "--motion_file humanoid3d_run.txt --rand_seed 4 --sync_char_root_rot TRUE --max_samples 5"
    )
    config = training_config("--arg_file", "a", "--rand_seed=7", "--max_time", "9")
    assert (config.run.rand_seed, config.run.max_time, config.run.max_samples) == (7, 9, None)
    assert config.task.sync_char_root_rot


def test_the_recipe_replaces_agent_codings_and_limits_but_not_the_task():
    stock = training_config("--arg_file", STOCK_WALK)
    fast = training_config("--arg_file", STOCK_WALK, "--recipe", "fast")
    assert (
        stock.agent.actor.layers,
        stock.task.action_coding,
        stock.episodes.time_lim_max,
    ) == ((1024, 512), "classic-v1", 0.5)
    default = training_config("--motion_file", "humanoid3d_walk.txt")
    assert fast.agent.content == default.agent.content
    assert fast.episodes.limits() == default.episodes.limits()
    assert fast.task.action_coding == default.task.action_coding != "classic-v1"
    assert fast.episodes.fall_contact_bodies == stock.episodes.fall_contact_bodies


def test_a_longest_time_below_the_recipes_shortest_holds():
    limits = training_config(
        "--motion_file", "humanoid3d_walk.txt", "--time_lim_max", "0.5"
    ).episodes.limits()
    assert (limits.draw(5, 0, 0, np.random.default_rng(0)) == 0.5).all()


def test_fine_tuning_a_stock_checkpoint_takes_the_stock_agent(capsys):
    flags = "--arg_file", "train_humanoid3d_walk_args.txt", "--model_files", "humanoid3d_walk.ckpt"
    assert training_config(*flags).agent.first_exploration.noise == 0.05
    assert "uses the codings classic-v1" in refused(capsys, "train", *flags, "--recipe", "fast")


def test_every_stock_argument_file_and_all_of_ours_are_accepted():
    ours = [
        DATA / f"args/{use}_humanoid3d_{skill}_args.txt"
        for skill in SKILLS
        for use in ("train", "run")
    ]
    for path in [*(BULLET_DATA / "args").iterdir(), *ours]:
        if path.name != "run_humanoid3d_walker_args.txt":  # It names a clip that does not exist.
            assert problem_for(arg_file=path).task(1)


def test_names_resolve_in_order():
    name = "data/motions/humanoid3d_walk.txt"
    assert find(name, "motions") == WALK
    for folder in ("beside", "."):
        Path(folder, name).parent.mkdir(parents=True)
        Path(folder, name).touch()
        assert find(name, "motions", Path("beside/args.txt")) == Path(folder, name).absolute()
    assert find("run_humanoid3d_walk_args.txt", "args").parent == DATA / "args"
    assert find(STOCK_AGENT, "agents") == BULLET_DATA / STOCK_AGENT
    assert find("humanoid3d_walk.ckpt", "policies").is_relative_to(BULLET_DATA)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--max_sample 5", r"line 2: unknown key --max_sample\. Did you mean --max_samples\?"),
        ("--fall_contact_bodies 0 15", "line 2: --fall_contact_bodies names body 15.* 0 to 14"),
        ("--max_samples lots", "line 2: --max_samples takes a whole number"),
        ("--max_time nan", "line 2: --max_time takes a number"),
        ("--sync_char_root_pos maybe", "line 2: .*true or false"),
        ("--scene dribble_amp --ball 1", "line 2: --scene .*dribble_amp"),
        ("--time_lim_min 3 --time_lim_max 2", "line 2: --time_lim_min is above"),
        ("--reward_weights 1 2", "line 2: --reward_weights takes one weight for each"),
        ("--agent_files ppo_fsat.txt", r"line 2: cannot find .*Did you mean ppo_fast\.txt"),
        ('--output_path "open', "line 2: a quotation mark"),
        ("--train_agents false", "line 2: .*deepmimic play"),
    ],
)
def test_bad_arguments(capsys, line, message):
    Path("bad.txt").write_text(f"--motion_file humanoid3d_walk.txt\n{line}\n")
    assert re.search(r"bad\.txt, " + message, refused(capsys, "train", "--arg_file", "bad.txt"))


@pytest.mark.parametrize(
    ("columns", "values", "message"),
    [
        (slice(43, 44), [], "frame 5: found 43 values.* 44"),
        (slice(20, 21), [float("nan")], r"frame 5, column 20 \(right_knee\): nan"),
        (slice(1, 2), ["1"], r"frame 5, column 1 \(root\)"),
        (slice(12, 16), [0] * 4, "frame 5, joint neck: the quaternion is zero"),
        (slice(0, 1), [0], "frame 5: the duration 0"),
    ],
)
def test_bad_clips(capsys, columns, values, message):
    clip = json.loads(WALK.read_text())
    clip["Frames"][5][columns] = values
    Path("bad.txt").write_text(json.dumps(clip))
    assert re.search(r"bad\.txt, " + message, refused(capsys, "train", "--motion_file", "bad.txt"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"Discont": 0.9}', "Did you mean Discount"),
        ('{"Discount": 1.5}', "Discount must be a number from 0 to"),
        ('{"ActorNet": [0]}', "ActorNet must be"),
        ('{"Base": "bad.txt"}', "circle"),
        ('{"Epochs": 1\n"BatchSize": 2}', "line 2, column 1"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 2_000_000, "over the limit"),
    ],
    ids=range(7),
)
def test_bad_agents(capsys, content, message):
    Path("bad.txt").write_text(content)
    found = refused(
        capsys, "train", "--motion_file", "humanoid3d_walk.txt", "--agent_files", "bad.txt"
    )
    assert "bad.txt" in found
    assert message in found


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(humanoid, encoding):
    def resaved(path):
        text = (
            re.sub(r"(\d)(\s*[\]}])", r"\1,\2", path.read_text())
            .replace(" ", "\t")
            .replace("\n", "\r\n\r\n")
        )
        Path("copy").write_bytes((text.upper() if "{" in text else text).encode(encoding))
        return Path("copy")

    assert (
        load_motions(resaved(WALK), humanoid)[0].poses == load_motions(WALK, humanoid)[0].poses
    ).all()
    assert (
        load_agent_settings(resaved(BULLET_DATA / STOCK_AGENT)).actor
        == load_agent_settings(BULLET_DATA / STOCK_AGENT).actor
    )
    assert (
        training_config("--arg_file", str(resaved(Path(STOCK_WALK)))).values()
        == training_config("--arg_file", STOCK_WALK).values()
    )


def test_foreign_and_truncated_models_are_refused_by_name(capsys):
    whole = (FIXTURES / "model_version_1.ckpt").read_bytes()
    for content in (
        b"",
        b"text",
        whole[: len(whole) // 2],
        whole.replace(b"(340,), }", b"(340,), ("),
    ):
        Path("bad.ckpt").write_bytes(content)
        assert "bad.ckpt: not a deepmimic model" in refused(
            capsys, "eval", "--model_files", "bad.ckpt"
        )


@pytest.mark.parametrize("fixture", ["model_version_2.ckpt", "run_version_2/agent0_model.ckpt"])
def test_a_model_does_not_choose_what_is_run_or_imported(fixture):
    model = load_model(FIXTURES / fixture)
    model.agent["Arguments"] |= {"mpi_args": "-x", "goal": "theirs:Goal", "output_path": "far"}
    if "env" not in model.settings:
        model.settings["action_coding"] = "vector-v1"  # So that fine-tuning takes its own agent.
    model.settings["mpi_args"], model.training = "-x", {"counters": [0] * 4}
    save_model(model, Path("output/agent0_model.ckpt"))
    for words in (["--model_files", "output"], ["--resume"]):
        config = training_config(*words)
        assert (config.run.mpi_args, config.goal.goal, config.run.output_path.name) == (
            "",
            None,
            "output",
        )

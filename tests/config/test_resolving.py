"""What each source of settings gives, and that what a user types is used or named."""

import json
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from deepmimic.config.resolve import resolve
from deepmimic.config.saving import to_json
from deepmimic.config.schema import GROUPS, KEYS, Purpose
from deepmimic.env.tasks.episodes import TimeLimits
from deepmimic.models.model_file import load_model, save_model
from deepmimic.util.arguments import (
    argument_lines,
    from_values,
    parse_command_line,
    read_argument_file,
)
from deepmimic.util.errors import InputError
from deepmimic.util.files import write_text
from deepmimic.util.options import fields_of
from deepmimic.util.resources import BULLET_DATA
from support.helpers import FIXTURES, WALK, replay_problem, small_run, training_config, training_job

RECORDED = json.loads((FIXTURES / "resolved_settings.json").read_text())
RUN_WALK = "run_humanoid3d_walk_args.txt"


def as_json(config):
    return json.loads(json.dumps(to_json(config.values(), config.run.output_path, Path())))


def test_settings_resolve_as_they_were_recorded():
    defaults = as_json(resolve(Purpose.ENVIRONMENT, {}))
    for case, expected in RECORDED.items():
        purpose, *words = (word.replace("BULLET", str(BULLET_DATA)) for word in case.split())
        config = resolve(Purpose[purpose.upper()], parse_command_line(words))
        found = {key: value for key, value in as_json(config).items() if defaults.get(key) != value}
        assert (
            found | ({"agent": Path(config.agent.place).name} if config.agent else {}) == expected
        ), case


def test_every_key_is_declared_once():
    assert sum(len(fields_of(group)) for group in GROUPS.values()) == len(KEYS)


@pytest.mark.parametrize(
    ("flag", "limits"),
    [
        ("--time_lim_exp 3", TimeLimits((1, 10, 3), (1, 10, 3), 0, True)),
        ("--time_end_lim_exp 3", TimeLimits((1, 10, 2), (1, 10, 3), 0, True)),
        ("--time_lim_min 0.5", TimeLimits((0.5, 10, 2), (0.5, 10, 2), 0, True)),
        ("--time_lim_max 4", TimeLimits((1, 4, 2), (1, 4, 2), 0, True)),
        ("--time_lim_min 12", TimeLimits((12, 12, 2), (12, 12, 2), 0, True)),
        ("--time_end_lim_min 5", TimeLimits((1, 10, 2), (5, 10, 2), 0, True)),
        ("--time_end_lim_max 20", TimeLimits((1, 10, 2), (1, 20, 2), 0, True)),
        ("--anneal_samples 9", TimeLimits((1, 10, 2), (1, 10, 2), 9, True)),
        ("--timer_type uniform", TimeLimits((1, 10, 2), (1, 10, 2), 0, False)),
    ],
)
def test_one_detail_of_the_timer_keeps_the_recipes_limits(flag, limits):
    assert training_config("--motion_file", WALK, *flag.split()).episodes.limits() == limits


def test_the_recipe_is_chosen_for_the_models_own_scene():
    job = training_job("--model_files", "amp_humanoid3d_walk.npz", "--recipe", "fast")
    assert Path(job.agent.place).name == "amp_fast.txt"


def test_naming_the_clip_keeps_the_models_character_and_gains():
    assert (
        len(
            replay_problem(model_files="goblin_walk.npz", motion_file="goblin_walk.txt")
            .spec()
            .action.mean
        )
        == 25
    )
    Path("soft.txt").write_text('{"Bodies": {"left_knee": {"Kp": 1}}}')
    run = deepmimic.train(**small_run(char_ctrl_files="soft.txt"))
    problem = replay_problem(model_files=run, motion_file="humanoid3d_walk.txt")
    assert problem.assets.character.bodies[10].stiffness == 1


def test_a_resumed_run_keeps_its_device(monkeypatch):
    model = load_model(FIXTURES / "run_version_2")
    config = training_config("--env", "Pendulum-v1", "--device", "gpu")
    model.settings = as_json(config)
    save_model(model, Path("output/agent0_model.ckpt"))
    assert training_config("--resume").run.device == "gpu"


@pytest.mark.parametrize(
    ("purpose", "words", "notice"),
    [
        ("train", "--gravity 0 -1.6 0", "--gravity is fixed here"),
        ("environment", "--gravity 0 -1.6 0", "--gravity is fixed here"),
        ("train", "--arg_file moon.txt", "moon.txt, line 1: --gravity is fixed here"),
        ("train", "--max_perturb 500", "needs --enable_rand_perturbs true"),
        ("train", "--timer_type uniform --time_lim_exp 1", "needs --timer_type exp"),
        ("train", "--rand_seed 1 --rand_seed 2", "Its first value holds, and '2' is ignored"),
        ("train", "--terrain level --terrain_difficulty 0.5", "changes nothing in a terrain"),
        ("train", "--tar_speed 2", "needs a --goal"),
        ("environment", "--rand_seed 2", "means nothing when making an environment"),
        (
            "replay",
            "--model_files humanoid3d_walk.npz --num_workers 2",
            "--num_workers means nothing when replaying",
        ),
        (
            "replay",
            "--model_files humanoid3d_walk.npz --action_coding vector-v1",
            "is offset-v1 for this policy",
        ),
        ("train", f"--arg_file {BULLET_DATA}/args/train_humanoid3d_walk_args.txt", ""),
    ],
)
def test_a_key_that_changes_nothing_is_named(capsys, purpose, words, notice):
    Path("moon.txt").write_text("--gravity 0 -1.6 0")
    resolve(
        Purpose[purpose.upper()], parse_command_line(["--motion_file", str(WALK), *words.split()])
    )
    said = capsys.readouterr().err
    assert notice in said and said.count("\n") == bool(notice)


def test_advice_names_only_what_works(capsys, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    for words, unwanted in (
        (f"--arg_file {RUN_WALK} --camera side", "cam_track"),
        (f"--motion_file {WALK} --manual", "--video"),
    ):
        assert main(["play", *words.split()]) == 2
        assert unwanted not in capsys.readouterr().err


def test_decimal_commas_in_a_list_are_refused():
    with pytest.raises(InputError, match="decimal points"):
        training_config("--motion_file", WALK, "--reward_weights", "0,5", "0,3", "1")
    assert training_config(
        "--motion_file", WALK, "--reward_weights", "0,5,0,3,1"
    ).task.reward_weights == (0, 5, 0, 3, 1)


def test_eval_pushes_when_it_is_asked_to():
    brief_run = {"episodes": 2, "seconds": 2, "pushes": False}
    shoves = {
        "min_perturb": 2000,
        "max_perturb": 3000,
        "perturb_time_min": 0.2,
        "perturb_time_max": 0.4,
    }
    assert deepmimic.evaluate(RUN_WALK, **brief_run)["survival"] == 1
    assert (
        deepmimic.evaluate(RUN_WALK, enable_rand_perturbs=True, **shoves, **brief_run)["survival"]
        == 0
    )


def test_any_words_come_back_from_an_argument_file():
    random, letters = np.random.default_rng(0), [*"ab \t\n\r#'\"\\,-=$é{", "\udce9", "\u2028"]
    for _ in range(300):
        words = ["".join(random.choice(letters, random.integers(1, 6)).tolist()) for _ in range(3)]
        write_text(Path("a"), argument_lines(from_values({"key": words}, "")))
        assert read_argument_file(Path("a"))["key"].words == words

"""Curves and scores of many runs."""

import itertools
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from deepmimic.models.model_file import load_model
from deepmimic.models.run_groups import find_runs, group_runs
from deepmimic.training import tester
from deepmimic.training.curves import mean_curve
from deepmimic.training.logs import read_rows
from deepmimic.util.errors import InputError
from deepmimic.util.resources import find
from support.helpers import FIXTURES, WALK, actor_of, small_run

QUICK = {"episodes": 2, "seconds": 0.5, "pushes": False}


def half(step):
    return np.full(step.count, 0.5)


def test_runs_that_differ_only_by_seed_become_one_labelled_group(capsys):
    variants = {
        "a": {},
        "b": {"rewards": {"half": (2, half)}},
        "c": {"reward_weights": [1, 0, 0, 0, 0]},
    }
    for (name, flags), seed in itertools.product(variants.items(), (0, 1)):
        small = small_run(
            tests=2, max_samples=64, rand_seed=seed, output_path=f"sweep/{name}/{seed}"
        )
        deepmimic.train(**small, **flags)
    usual = "reward_weights=0.5 0.05 0.15 0.2 0.1"
    labels = [usual, f"{usual}, half=2.0", "reward_weights=1.0 0.0 0.0 0.0 0.0"]
    # Nothing is learned in the first iteration, so only the scoring could differ.
    assert (
        len({read_rows(Path(f"sweep/{name}/0/progress.csv"))[0]["Test_Score"] for name in variants})
        == 1
    )
    figure = deepmimic.plot("sweep")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [
        f"{label} (2 seeds)" for label in labels
    ]

    lone = deepmimic.plot("sweep/a/0", "sweep/b/1").legends[0].get_texts()
    assert [text.get_text() for text in lone] == ["0: base", "1: half=2.0"]

    groups = deepmimic.evaluate(model_files="sweep", **QUICK)
    alone = [
        deepmimic.evaluate(model_files=f"sweep/b/{seed}", **QUICK)["return"] for seed in (0, 1)
    ]
    assert list(groups) == labels
    assert (groups[labels[1]]["return"], groups[labels[1]]["return_spread"]) == pytest.approx(
        (statistics.mean(alone), statistics.stdev(alone)), abs=1e-4
    )
    capsys.readouterr()
    assert (
        main(
            [
                "eval",
                "sweep/a",
                "sweep/b/0",
                "--episodes",
                "1",
                "--seconds",
                "0.2",
                "--pushes",
                "false",
            ]
        )
        == 0
    )
    header, first, second = capsys.readouterr().out.splitlines()
    assert (
        header.split()[:2] == ["seeds", "return"]
        and "±" in first
        and second.startswith("half=2.0  1 ")
    )


def test_equal_runs_with_one_seed_are_not_averaged():
    for name in "ab":
        shutil.copytree(FIXTURES / "run_of_0.3", name)
    assert list(group_runs(find_runs(Path()))) == ["a", "b"]


def test_a_mean_curve_matches_hand_worked_numbers():
    tables = [
        {"x": np.array([0, 1, 2, 3.0]), "y": np.array([0, 0, 4, 6.0])},
        {"x": np.array([0, 2.5]), "y": np.array([2, 7.0])},
    ]
    places, mean, deviation = mean_curve(tables, "x", "y")
    assert places.tolist() == [0, 2, 2.5] and mean.tolist() == [1, 5, 6]
    assert deviation == pytest.approx([2**0.5] * 3)


def test_the_added_tests_leave_learning_alone(monkeypatch):
    def trained(name):
        return deepmimic.train(**small_run(tests=2, max_samples=600, output_path=name))

    tested = trained("a")
    monkeypatch.setattr(tester.Tester, "add_point", lambda *_: None)
    plain = trained("b")
    assert (actor_of(tested) == actor_of(plain)).all()
    assert len(set(tested.history["Test_Score"])) > len(set(plain.history["Test_Score"]))


def test_any_function_is_scored_by_our_rules():
    policy, flags = (
        load_model(find("humanoid3d_walk.npz", "policies")).policy,
        {**QUICK, "rand_seed": 5},
    )
    ours = deepmimic.evaluate("run_humanoid3d_walk_args.txt", **flags)
    theirs = deepmimic.evaluate(
        "train_humanoid3d_walk_args.txt", policy=lambda rows: policy.act(rows) / np.pi, **flags
    )
    assert theirs == pytest.approx(ours, abs=2e-4)
    with pytest.raises(
        InputError, match=r"`policy` gave the shape \(28,\), not the shape \(2, 28\)"
    ):
        deepmimic.evaluate(motion_file=WALK, policy=lambda rows: np.zeros(28), **QUICK)
    assert (
        deepmimic.evaluate(
            env="CartPole-v1", policy=lambda rows: rows[:, 2:].sum(axis=1) > 0, episodes=2
        )["return"]
        > 150
    )

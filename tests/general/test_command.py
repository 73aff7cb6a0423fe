"""`deepmimic general`, and the steps that it is made of."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.clip_store import LEVEL, ROUGH, STAIRS, read_excerpts, save_frames
from deepmimic.anim.editing import poses_at
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.cli.main import main
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.general import api
from deepmimic.general.excerpts import descriptions, ground_for, take_excerpts, whole
from deepmimic.general.growing import grown
from deepmimic.general.teaching import taught
from deepmimic.models.model_file import load_model
from support import takes
from support.helpers import problem_for, stock_clip


def long_walk(humanoid, seconds):
    times = np.arange(30 * seconds + 1) / 30
    return Motion("walk", times, poses_at(humanoid, stock_clip(), times), False)


def test_long_takes_are_cut_to_overlap_and_rare_kinds_are_not_crowded_out(humanoid):
    stored = {}
    for name, seconds in {
        "walk_a": 20,
        "walk_b": 20,
        "walk_c": 20,
        "take_7": 20,
        "short": 1,
    }.items():
        save_frames(
            long_walk(humanoid, seconds), stored.setdefault(Path(name), Path(f"{name}.npy"))
        )
    Path("index.csv").write_text("\ufeffMy takes\r\nName;Description\r\nTake_7.bvh;A back flip\r\n")
    excerpts = take_excerpts(stored, descriptions(Path("index.csv")))
    parts = [own for own in excerpts if own.file.stem == "walk_a"]
    assert (parts[0].first, parts[-1].last, len(parts)) == (0, 601, 3)
    assert all(
        a.last - b.first >= 45 and b.last - b.first <= 242 for a, b in itertools.pairwise(parts)
    )
    weights = {
        file.stem: sum(own.weight for own in excerpts if own.file == file)
        for file in stored.values()
    }
    assert weights["take_7"] / weights["walk_a"] == pytest.approx(3**0.4)
    assert 0 < weights["short"] < weights["walk_a"]


def test_only_a_take_that_goes_somewhere_upright_gets_uneven_ground():
    grounds = [ground_for(stock_clip(name)) for name in ("walk", "run", "crawl", "punch")]
    assert grounds[0] == STAIRS and grounds[1] in (ROUGH, LEVEL) and grounds[2:] == [LEVEL, LEVEL]


def test_a_grown_policy_acts_as_it_did():
    policy = load_model(GENERAL_POLICY).policy
    spec = problem_for(
        observation_coding="general-v2", action_coding="offset-v1", height_scan="steps-v1"
    ).spec()
    wider = grown(policy, spec, [640, 256, 320], [512, 192, 128], 0)
    assert wider.actor.widths[1:] == (640, 256, 320, 28)
    inputs = np.random.default_rng(0).normal(size=(9, 418)).astype(np.float32)
    own = inputs[:, : policy.feature_count].copy()
    assert wider.act(inputs) == pytest.approx(policy.act(own), abs=1e-4)
    assert wider.value(inputs) == pytest.approx(policy.value(own), abs=1e-3)


@pytest.mark.slow
def test_search_keeps_what_can_be_done_and_leaves_out_what_cannot(humanoid):
    walk = long_walk(humanoid, 2)
    save_frames(walk, Path("walk.npy"))
    save_frames(
        replace(walk, poses=walk.poses + np.outer(walk.times, np.eye(43)[1])), Path("fly.npy")
    )
    walking, flying = excerpts = [whole(Path(name)) for name in ("walk.npy", "fly.npy")]
    weighted, left_out = taught(excerpts, {walking: 1.0, flying: 0.5}, Path("found"), 1, 2)
    assert left_out == 1 and [own.file.name for own in weighted] == ["walk.npy", "walk.0.npy"]
    found = weighted[1].motion()
    assert (
        weighted[0].weight > 1 and 0 < np.abs(found.poses[:, :3] - walk.poses[:60, :3]).max() < 0.4
    )


def test_it_extends_the_shipped_policy_in_rounds_and_goes_on_after_a_stop(monkeypatch, capsys):
    Path("takes").mkdir()
    takes.walk().write(path="takes/walk.bvh")
    save_motion(replace(stock_clip("punch"), loops=False), Path("takes/punch.txt"))
    Path("takes/broken.bvh").write_text("HIERARCHY")
    Path("kept.txt").write_bytes(b"\xef\xbb\xbfPunch\r\n")
    Path("small.txt").write_text('{"Base": "any_body.txt", "BatchSize": 1024}')
    monkeypatch.setattr(api, "LEAST_ENVS", 128)
    monkeypatch.setattr(api, "own_excerpts", lambda _: [])
    words = "general takes --leave_out kept.txt --agent_files small.txt --num_workers 1 --round_samples 1024"
    assert main([*words.split(), "--max_samples", "2048"]) == 0
    printed = capsys.readouterr()
    assert "left out takes/broken.bvh" in printed.err.replace(f"{Path.cwd()}/", "")
    assert all(
        f"After {count} samples, on 1 takes" in printed.out for count in ("0", "1,024", "2,048")
    )
    assert {own.file.name[:4] for own in read_excerpts(Path("output_general/excerpts.json"))} == {
        "walk"
    }
    assert main([*words.split(), "--max_samples", "3072"]) == 0
    assert "After 0 " not in capsys.readouterr().out
    before, after = map(load_model, (GENERAL_POLICY, Path("output_general/general.npz")))
    assert after.record["samples"] == before.record["samples"] + 3072
    assert (
        after.record["kept_back"]["finished"] == 1
        and before.record["credits"] in after.record["credits"]
    )
    assert isinstance(deepmimic.load_controller("output_general/general.npz"), deepmimic.Tracker)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name a folder of takes"),
        ("empty", "expected 1 to 50000 takes"),
        ("humanoid3d_walk.txt --leave_out names.txt", "names.txt: must name some of the takes"),
        ("humanoid3d_walk.txt --index names.txt", "the columns name and description"),
        ("humanoid3d_walk.txt --model_files humanoid3d_run.npz", "must be a general policy"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, message, capsys):
    Path("empty").mkdir()
    Path("names.txt").write_text("nothing\n")
    assert main(["general", *words.split(), "--num_workers", "1"]) == 2
    assert message in capsys.readouterr().err and not Path("output_general").exists()

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from deepmimic.anim.editing import close_seam
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.kinematics import posed
from deepmimic.anim.motion import Motion, load_motions, save_motion
from deepmimic.cli.main import main
from deepmimic.request import environment_request, replay_request
from deepmimic.util.arguments import from_values, parse_command_line
from deepmimic.world import build_task
from tests.helpers import DEEPMIMIC, FIXTURES, WALK, request_for, run, small_agent


def edited(character, *words):
    assert main(["motion", *map(str, words), "-o", "out.txt"]) == 0
    return load_motions(Path("out.txt").rename("edited.txt"), character)[0]


def centres(character, poses):
    return posed(character, poses).bodies[:, :, 3:6]


def test_trim_and_resample(humanoid):
    walk = request_for().motions[0]
    part = edited(humanoid, "trim", WALK, "--start", walk.times[6], "--end", walk.times[18])
    assert part.poses[:, 3:] == pytest.approx(walk.poses[6:19, 3:], abs=1e-6)
    assert part.poses[0, [0, 2]].tolist() == [0, 0] and not part.loops
    dense = edited(humanoid, "resample", WALK, "--rate", 60)
    assert len(dense.times) == 77 and dense.loops
    assert centres(humanoid, dense.poses[::2]) == pytest.approx(
        centres(humanoid, walk.poses), abs=1e-5
    )


def test_mirror_swaps_the_sides(humanoid):
    kick = request_for("spinkick").motions[0]
    swapped = [0, 1, 2, *range(9, 15), *range(3, 9)]
    expected = centres(humanoid, kick.poses)[:, swapped] * [1, 1, -1]
    assert centres(humanoid, edited(humanoid, "mirror", kick.name).poses) == pytest.approx(
        expected, abs=1e-5
    )


def test_loop_finds_the_cycle_between_a_pause_and_a_ragged_end(humanoid):
    cycle = close_seam(humanoid, request_for().motions[0]).poses
    stride = np.r_[cycle[-1, :3] - cycle[0, :3], np.zeros(40)]
    poses = np.vstack([cycle[:1].repeat(30, 0), cycle[:-1], cycle[:15] + stride])
    save_motion(Motion("", np.arange(len(poses)) / 30, poses, False), Path("long.txt"))
    result = edited(humanoid, "loop", "long.txt")
    assert result.loops and result.length == pytest.approx(38 / 30)
    assert result.poses[-1, 0] == pytest.approx(stride[0], abs=1e-4)


def test_training_warns_and_the_commands_that_it_names_mend_the_clip(humanoid, capsys):
    walk = request_for().motions[0]
    save_motion(replace(walk, poses=walk.poses - 0.08 * np.eye(43)[1]), Path("bad clip.txt"))
    flags = "--motion_file", "bad clip.txt", *small_agent()[2:], "--max_samples", 64
    warnings = [
        line for line in run(*DEEPMIMIC, "train", *flags).stderr.splitlines() if "warning" in line
    ]
    assert "seam does not close" in warnings[0] and "under the floor" in warnings[1]
    for line, left in zip(warnings, ([], ["loop"]), strict=True):
        assert main(shlex.split(line.split("with: deepmimic ")[1])) == 0
        mended = load_motions(Path("mended.txt"), humanoid)[0]
        assert [verb for _, verb in faults(mended, inspect(humanoid, mended))] == left


def test_info(capsys):
    assert main(["motion", "info", str(WALK)]) == 0
    text = capsys.readouterr().out
    assert "1.267 s, 39 frames" in text and "seam: 0.50 rad at right_shoulder" in text
    assert Path("humanoid3d_walk.png").stat().st_size > 20_000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trim w.txt -o w.txt", "is the input"),
        ("trim w.txt --start 5 -o out.txt", "It lasts 1.26"),
        ("loop w.txt --shortest 2 -o out.txt", "no cycle"),
        ("resample w.txt --rate 1e6 -o out.txt", "the limit is"),
        ("resample w.txt --rate nan -o out.txt", "--rate"),
        ("import w.txt", "--output"),
    ],
)
def test_bad_edits(capsys, words, message):
    Path("w.txt").write_bytes(WALK.read_bytes())
    assert main(["motion", *words.split()]) == 2
    assert message in capsys.readouterr().err and Path("w.txt").read_bytes() == WALK.read_bytes()


@pytest.mark.parametrize(
    ("skill", "permitted", "fallen"),
    [
        ("backflip", {5, 11}, set(range(15)) - {5, 11}),
        ("cartwheel", {5, 8, 11, 14}, {0, 1, 4}),
        ("roll", set(range(15)), set()),
    ],
)
def test_permitted_contacts_come_from_the_clip(skill, permitted, fallen):
    request = environment_request(from_values({"motion_file": f"humanoid3d_{skill}.txt"}, "test"))
    falls = set(build_task(request, 1).rules.fall_bodies)
    assert not falls & permitted and falls >= fallen


@pytest.mark.parametrize("model", ["humanoid3d_spinkick.npz", "humanoid3d_spinkick.ckpt"])
def test_onnx_runtime_gives_our_actions(humanoid, model):
    flags = ["--arg_file", "run_humanoid3d_spinkick_args.txt", "--model_files", model]
    assert main(["export", *flags, "-o", "policy.onnx"]) == 0
    request = replay_request(parse_command_line(flags))
    task, policy, ids = build_task(request, 16), request.model.policy, np.arange(16)
    task.reset(ids, np.random.default_rng(0))
    observations = task.observe(ids) + np.float32(np.random.default_rng(1).normal(0, 0.05, (16, 1)))
    session = onnxruntime.InferenceSession("policy.onnx")
    actions, values = session.run(["action", "value"], {"observation": observations})
    assert actions == pytest.approx(policy.act(observations), abs=1e-4)
    assert values[:, 0] == pytest.approx(policy.value(observations), abs=1e-3)
    (clip,) = json.loads(session.get_modelmeta().custom_metadata_map["deepmimic"])["clips"]
    assert load_motions(Path(clip), humanoid)[0].poses == pytest.approx(
        request.motions[0].poses, abs=1e-6
    )


def test_an_export_keeps_all_that_version_1_had():
    flags = "--model_files", str(FIXTURES / "model_version_2.ckpt"), "-o", "policy.onnx"
    assert main(["export", *flags]) == 0
    paths = FIXTURES / "export_version_1.onnx", "policy.onnx"
    sessions = [onnxruntime.InferenceSession(path) for path in paths]
    old, new = (
        json.loads(one.get_modelmeta().custom_metadata_map["deepmimic"]) for one in sessions
    )
    assert old.keys() <= new.keys() and old["version"] == 1
    assert all(old[key] == new[key] for key in old.keys() - {"version", "bodies"})
    for before, now in zip(old["bodies"], new["bodies"], strict=True):
        assert before.keys() <= now.keys() and before["mass"] == now["mass"]
    inputs = {"observation": np.full((1, 340), 0.1, np.float32)}
    old, new = (np.hstack(one.run(["action", "value"], inputs)) for one in sessions)
    assert new == pytest.approx(old, abs=1e-5)

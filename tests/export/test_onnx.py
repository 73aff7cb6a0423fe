import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from deepmimic.anim.clip_sets import load_motions
from deepmimic.cli.main import main
from support.helpers import FIXTURES, replay_problem


@pytest.mark.parametrize("model", ["humanoid3d_spinkick.npz", "humanoid3d_spinkick.ckpt"])
def test_onnx_runtime_gives_our_actions(humanoid, model):
    flags = ["--arg_file", "run_humanoid3d_spinkick_args.txt", "--model_files", model]
    assert main(["export", *flags, "-o", "policy.onnx"]) == 0
    problem = replay_problem(flags[1], model_files=model)
    task, policy, ids = problem.task(16), problem.config.model.policy, np.arange(16)
    task.reset(ids, np.random.default_rng(0))
    observations = task.observe(ids) + np.float32(np.random.default_rng(1).normal(0, 0.05, (16, 1)))
    session = onnxruntime.InferenceSession("policy.onnx")
    actions, values = session.run(["action", "value"], {"observation": observations})
    assert actions == pytest.approx(policy.act(observations), abs=1e-4)
    assert values[:, 0] == pytest.approx(policy.value(observations), abs=1e-3)
    (clip,) = json.loads(session.get_modelmeta().custom_metadata_map["deepmimic"])["clips"]
    assert load_motions(Path(clip), humanoid)[0].poses == pytest.approx(
        problem.assets.motions[0].poses, abs=1e-6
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


def test_beyondmimics_format_refuses_a_policy_that_sees_heights(capsys):
    words = ["--model_files", str(FIXTURES / "model_version_4.ckpt"), "--height_scan", "near-v1"]
    assert main(["export", *words, "--format", "beyondmimic", "-o", "policy.onnx"]) == 2
    assert "needs a policy that sees no heights" in capsys.readouterr().err

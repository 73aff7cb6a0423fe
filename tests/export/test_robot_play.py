"""`deepmimic play` of an exported file or folder."""

import json
import shutil
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import onnx
import pytest
import yaml

import deepmimic
from deepmimic.cli.main import main
from deepmimic.deployment.check import check
from deepmimic.deployment.opening import open_export
from support.helpers import DEEPMIMIC, FIXTURES, run, start

SMALL = ["--video", "out.mp4", "--size", "64", "48", "--view", "side"]
NEWER_KEYS = ["deepmimic_robot", "observation_layout", "actions_per_second"]
STORED = ["beyondmimic_version_1.onnx", "unitree_version_1"]


def rewritten(source, target, **changes):
    """With other metadata. None takes a key out."""
    model = onnx.load(source)
    metadata = {own.key: own.value for own in model.metadata_props} | changes
    onnx.helper.set_model_props(
        model, {key: own for key, own in metadata.items() if own is not None}
    )
    onnx.save(model, target)


def heights():
    """For each picture of the video, the mean row of the robot's pixels."""
    _, *frames = imageio_ffmpeg.read_frames("out.mp4")
    pictures = np.frombuffer(b"".join(frames), np.uint8).reshape(-1, 48, 64, 3).astype(int)
    counts = (pictures[..., 0] > pictures[..., 2] + 50).sum(axis=2)
    return counts @ np.arange(48) / counts.sum(axis=1)


@pytest.mark.parametrize("name", ["dog.onnx", "dog"])
def test_a_video_shows_the_chosen_clip_with_no_other_file(dog, name, capsys):
    shutil.rmtree("output")
    Path("dog.urdf").unlink()
    assert main(["play", name, *SMALL]) == 0
    said, crouch = capsys.readouterr(), heights()
    assert "--clip chooses among crouch, still" in said.out and "still stood" in said.err
    assert len(crouch) == len(open_export(Path(name)).clip_poses(0)) + 150
    deepmimic.play(name, video="out.mp4", size=(64, 48), view="side", clip="still", seconds=0.6)
    still = heights()
    assert len(still) == 30 and crouch[25] > still[25] + 3, "the crouch is deepest after 0.5 s"


def test_a_video_ends_a_second_after_a_fall(dog, capsys):
    rewritten("dog.onnx", "weak.onnx", joint_stiffness=",".join(["0.1"] * 12))
    assert main(["play", "weak.onnx", *SMALL]) == 0
    assert "the robot fell at 0." in capsys.readouterr().err and 50 < len(heights()) < 100


def test_a_file_without_our_metadata_plays_on_a_robot_that_is_named(dog, capsys):
    """As those of version 0.4.0 and of other trainers."""
    rewritten("dog.onnx", "bare.onnx", **dict.fromkeys(NEWER_KEYS))
    assert main(["play", "bare.onnx", *SMALL]) == 2
    assert "Name the robot with --character_files" in capsys.readouterr().err
    assert main(["play", "bare.onnx", "--character_files", "output_dog.txt", *SMALL]) == 0
    assert "still stood" in capsys.readouterr().err and heights()[25] > heights()[0] + 3


@pytest.mark.parametrize("name", STORED)
def test_an_export_of_version_1_still_runs(name):
    (outcome,) = check(open_export(FIXTURES / name), 1)
    assert outcome.name == "crouch" and not outcome.faults()
    assert outcome.errors[0] == pytest.approx(0.0031, abs=2e-4)


def test_bad_files_get_one_message(dog, capsys):
    def refused(message, *words):
        assert main(["play", *words, *SMALL]) == 2, message
        error = capsys.readouterr().err
        assert message in error and error.count("\n") == 1 and not Path("out.mp4").exists()

    Path("cut.onnx").write_bytes(Path("dog.onnx").read_bytes()[:5000])
    Path("empty.onnx").touch()
    shutil.copy("dog/exported/policy.onnx", "alone.onnx")
    for words, message in {
        "gone.onnx": "no such file or folder",
        "cut.onnx": "cut.onnx: not a usable ONNX file",
        "empty.onnx": "empty.onnx: not a usable ONNX file",
        "alone.onnx": "needs ../params/deploy.yaml",
        "output": "give --model_files",
        "dog.urdf": "neither an ONNX file nor a folder",
        "dog.onnx --clip 3": "Its clips are crouch, still",
        "dog --command 1 0 0": "is for a policy that walks",
        "dog --command 1": "three numbers",
        "dog --engine vector": "unknown key --engine",
        "dog --character_files humanoid3d.txt": "is not a robot's file",
    }.items():
        refused(message, *words.split())
    refused("Export one with --format", str(FIXTURES / "export_version_1.onnx"))

    ours = json.loads(onnx.load("dog.onnx").metadata_props[-1].value)
    for key, value, message in [
        ("joint_names", "a,b", "drives the joint 'a'"),
        ("joint_damping", "1,nan", "joint_damping must be a list of 12 numbers"),
        ("observation_names", "command,height_scan", "observation_names must be some of"),
        ("observation_history_lengths", "1,1,1,2,1,1", "takes obs [1, 69]"),
        ("body_names", "trunk", "its output body_pos_w has the shape"),
        ("anchor_body_name", None, "the key anchor_body_name is missing"),
        ("deepmimic_robot", "{", "not valid JSON"),
        ("deepmimic_robot", json.dumps(ours | {"version": 2}), "needs a newer deepmimic"),
        ("deepmimic_robot", json.dumps(ours | {"robot": {"bodies": 1}}), "its robot is damaged"),
        (
            "deepmimic_robot",
            json.dumps(ours | {"clips": [{"name": "../a"}]}),
            "name must be letters",
        ),
    ]:
        rewritten("dog.onnx", "bad.onnx", **{key: value})
        refused(message, "bad.onnx")

    settings = yaml.safe_load(text := (path := Path("dog/params/deploy.yaml")).read_text())
    for content, message in [
        ("a: [1\nb: 2", "deploy.yaml, line 2: not valid YAML"),
        ("a: !!python/object:os.system {}", "not valid YAML"),
        ("a: &a [*a]", "not usable YAML"),
        ("", "expected an object"),
        (text.replace("base_ang_vel", "base_lin_vel"), "unknown key 'base_lin_vel'"),
        (yaml.safe_dump(settings | {"joint_ids_map": [0] * 12}), "each once"),
        (yaml.safe_dump(settings | {"step_dt": 0}), "step_dt must be a number from"),
    ]:
        path.write_text(content)
        refused(message, "dog")
    path.write_text(text)

    arrays = dict(np.load(path := Path("dog/params/crouch.npz")))
    for change, message in [
        (
            {"joint_pos": np.asfortranarray(arrays["joint_pos"])},
            "joint_pos must be float32 and row-major",
        ),
        ({"joint_vel": arrays["joint_vel"].astype(float)}, "joint_vel must be float32"),
        ({"body_quat_w": 0 * arrays["body_quat_w"]}, "not a pose"),
        ({"body_pos_w": np.zeros(3)}, "not a clip for Unitree's runner"),
    ]:
        np.savez(path, **arrays | change)
        refused(message, "dog", "--clip", "1")
    path.unlink()
    refused("crouch.npz: not a file", "dog")


@pytest.mark.slow
def test_the_window_takes_its_keys(dog, display):
    with start(*DEEPMIMIC, "play", "dog.onnx", "--seconds", 30) as viewer:
        keys = next(line for line in viewer.stdout if line.startswith("Keys"))
        for key, answer in (("2", "playing still\n"), ("p", "pushed by 0.5 m/s\n")):
            run("xdotool", "mousemove", 300, 300, "sleep", 0.3, "key", key)
            assert viewer.stdout.readline() == answer
        run("xdotool", "key", "q")
    assert "2 is still" in keys and "box" not in keys and viewer.returncode == 0

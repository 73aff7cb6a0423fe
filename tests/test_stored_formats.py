"""Everything that a release has stored still opens. The figures are those that version 0.4.0 gave."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.characters.load import load_character
from deepmimic.cli.main import main
from deepmimic.models.model_file import load_model, read_header, save_model
from support.helpers import FIXTURES

BRIEF = {"episodes": 2, "seconds": 0.3, "pushes": False}


def figures(model):
    scores = deepmimic.evaluate(model_files=model, **BRIEF)
    return scores["return"], scores["pose_error"]


@pytest.mark.parametrize(
    ("version", "wanted"),
    [
        (1, (0.9518, 0.0292)),
        (2, (0.9453, 0.0314)),
        (3, (0.941, 0.0325)),
        (4, (0.9268, 0.0145)),
        (5, (0.9495, 0.0298)),  # The same seed's run on that terrain, in version 0.4.0.
    ],
)
def test_a_model_scores_as_it_did_and_no_array_is_passed_over(version, wanted):
    path = Path(shutil.copy(FIXTURES / f"model_version_{version}.ckpt", "."))
    assert read_header(path)["version"] == version
    assert figures(path) == pytest.approx(wanted, abs=1e-3)
    save_model(load_model(path), Path("again.npz"))
    with np.load(path) as first, np.load("again.npz") as second:
        for name in set(first) - {"header"}:
            old, new = first[name], second[name]
            same = np.allclose(old, new, 1e-12, 0) if old.dtype == float else (old == new).all()
            assert same, name


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("on_terrain", (0.9495, 0.0298)),
        ("on_capture", (0.9512, 0.0297)),
    ],
)
def test_a_run_of_version_0_4_replays_resumes_and_repeats(name, wanted):
    shutil.copytree(FIXTURES / "project_of_0.4", ".", dirs_exist_ok=True)
    assert figures(name) == pytest.approx(wanted, abs=1e-3)
    assert main(["export", "--model_files", name, "--seconds", "0.2", "-o", "motion.bvh"]) == 0
    log = Path(name, "agent0_log.txt").read_text()
    repeated = deepmimic.train(f"{name}/settings.txt")
    resumed = deepmimic.train(resume=True, output_path=name, max_samples=192)
    assert resumed.history["Samples"].tolist() == [64, 128, 192]
    assert Path(name, "agent0_log.txt").read_text().startswith(log)
    assert repeated.history["Train_Reward"][0] == pytest.approx(
        resumed.history["Train_Reward"][0], abs=0.01
    )
    scores = figures(name)
    for source in ("hills.png", "take.bvh"):
        Path(source).unlink()
    assert figures(name) == scores


def test_a_robots_run_of_version_0_4_keeps_the_gains_that_it_was_trained_with():
    shutil.copytree(FIXTURES / "project_of_0.4", ".", dirs_exist_ok=True)
    assert figures("on_robot") == pytest.approx((0.9755, 0.0254), abs=1e-3)
    resumed = deepmimic.train(resume=True, output_path="on_robot", max_samples=192)
    assert resumed.history["Samples"].tolist() == [64, 128, 192]
    scores = figures("on_robot")
    Path("biped.xml").unlink()
    assert figures("on_robot") == scores


def test_a_character_of_version_2_gets_gains_for_the_joints_that_it_leaves_out():
    chest, neck = load_character(FIXTURES / "character_version_2.txt").bodies[1:3]
    assert (chest.stiffness, chest.damping, chest.max_torque) == (1000, 90, 150)
    assert (neck.stiffness, neck.damping, neck.max_torque) == pytest.approx(
        (254.26, 25.426, 84.753), rel=1e-4
    )

"""A policy that walks by command, as a folder for Unitree's runner."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from deepmimic.cli.main import main
from deepmimic.deployment.check import check
from deepmimic.deployment.onnx_file import OnnxFile
from deepmimic.deployment.opening import open_export
from deepmimic.deployment.trial import Trial, tour
from deepmimic.render.look import Look
from deepmimic.util.quaternions import to_rotations
from deepmimic.viewer.export_player import ExportPlayer, ExportPlayOptions
from scripts.robot_inputs import TABLES
from support.robot_runs import export


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    assert export("unitree", folder, "--unsafe", model=run) == 0
    return folder


def test_the_folder_states_the_terms_the_clock_and_the_ranges(folder):
    settings = yaml.safe_load((folder / "params/deploy.yaml").read_text())
    terms = settings["observations"]
    assert [(name, own["history_length"]) for name, own in terms.items()] == [
        *TABLES["walking"].items()
    ]
    assert terms["gait_phase"]["params"] == {"period": 0.6} and settings["step_dt"] == 0.02
    assert settings["commands"]["base_velocity"]["ranges"] == {
        "lin_vel_x": [-0.8, 0.8], "lin_vel_y": [-0.4, 0.4], "ang_vel_z": [-1.2, 1.2],
    }  # fmt: skip
    assert not [*folder.rglob("*.npz")]


def test_our_runner_fills_histories_clamps_commands_and_starts_the_clock_at_two(
    folder, monkeypatch
):
    seen, run = [], OnnxFile.run
    monkeypatch.setattr(
        OnnxFile, "run", lambda *given, obs: seen.append(obs) or run(*given, obs=obs)
    )
    trial = Trial(open_export(folder / "exported/policy.onnx"))
    trial.command = np.array([0.1, 0, 0])
    trial.begin()
    trial.robot.shove(np.array([0.3, -0.2]))
    trial.readings = trial.robot.read()
    assert trial.travel == pytest.approx([0.3, -0.2, 0])
    for trial.command in np.array([[0.2, 0, 0], [5, -5, 0.5]]):
        trial.step()
    down = trial.runner.character.mechanics.links[0].axes
    assert seen[0][3:6] == pytest.approx(to_rotations(down).inv().apply([0, 0, -1]))
    assert seen[1][6:231] == pytest.approx([*[0.1, 0, 0] * 73, 0.2, 0, 0, 0.8, -0.4, 0.5])
    for step, observation in enumerate(seen, 2):
        angle = 2 * np.pi * step / 30
        assert observation[231:233] == pytest.approx([np.sin(angle), np.cos(angle)], abs=1e-6)


def test_the_check_reports_the_gap_between_the_commands_and_the_motion(folder, monkeypatch):
    monkeypatch.setattr(Trial, "has_fallen", False)
    monkeypatch.setattr(
        Trial, "travel", property(lambda own: own.command + np.array([0.03, -0.04, 0.2]))
    )
    (outcome,) = check(runner := open_export(folder), 1)
    assert "  speed error  0.05 m/s and 0.20 rad/s" in outcome.lines()
    commands = tour(runner, np.random.default_rng(0))
    assert not commands[:100].any() and not commands[-150:].any() and commands[100:-150].all()
    assert (np.abs(commands) <= [0.8, 0.4, 1.2]).all()


def test_keys_and_a_flag_give_the_command(folder, capsys):
    options = ExportPlayOptions(command=(0.7, 0, 0))
    player = ExportPlayer(open_export(folder), options, Look((16, 16)), True)
    said = [player.obey(keys)[0] for keys in ({"up", "left"}, {"up", "d"}, {"x"})]
    assert said == [
        f"forward {forward} m/s, left {left} m/s, turn {turn} rad/s"
        for forward, left, turn in ((0.8, 0.0, 0.2), (0.8, -0.1, 0.2), (0.0, 0.0, 0.0))
    ]
    words = ["play", str(folder), "--video", "out.mp4", "--size", "16", "16", "--seconds", "0.1"]
    assert main([*words, "--command", "0.9", "0", "0"]) == 2
    assert "within the policy's ranges: -0.8 to 0.8" in capsys.readouterr().err
    assert main([*words, "--command", "0.5", "-0.2", "0"]) == 0 and Path("out.mp4").exists()


def test_an_untrained_walker_and_the_other_format_are_refused(run, capsys):
    for form, name, words, message in [
        ("unitree", "walk", [], "it falls in 1 of 1 trials. Train it for longer"),
        ("unitree", "walk", ["--clip", 1], "takes no --clip"),
        ("beyondmimic", "p.onnx", [], "Use --format unitree"),
    ]:
        assert export(form, name, *words, model=run) == 2
        assert message in capsys.readouterr().err and not Path(name).exists()

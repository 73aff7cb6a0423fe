"""The steps of docs/your_robot.md, as the page prints them, on a tiny budget."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import onnxruntime

from deepmimic.cli.main import main
from support.helpers import ROOT
from support.robots import written

STEPS = (ROOT / "docs/your_robot.md").read_text().partition("## A robot on four legs")[0]
# What is added to each command, so that it ends soon. An untrained policy falls.
SHORTER = {
    "train": ["--agent_files", "agent.txt"],
    "export": ["--unsafe", "--trials", "1"],
    "play": ["--seconds", "0.1"],
}


def blocks(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", STEPS, re.DOTALL))


def test_the_page_takes_the_example_to_an_exported_policy(capsys):
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples/biped.xml", "examples")
    written("biped.json", blocks("json"))
    written("agent.txt", '{"Base": "robot.txt", "TestEpisodes": 0, "BatchSize": 128}')
    for line in re.sub(r"--max_samples \d+", "--max_samples 1", blocks("sh")).splitlines():
        _, command, *words = shlex.split(line)
        assert main([command, *words, *SHORTER.get(command, [])]) == 0
    printed = capsys.readouterr()
    assert re.search("^robot: .*", STEPS, re.MULTILINE)[0] in printed.out
    assert "simulated with these changes" not in printed.err
    assert all(Path(name).stat().st_size > 1000 for name in ("walk.png", "biped.mp4"))
    metadata = onnxruntime.InferenceSession("biped.onnx").get_modelmeta().custom_metadata_map
    names, angles = (metadata[key].split(",") for key in ("joint_names", "default_joint_pos"))
    pose = dict(zip(names, np.array(angles, float), strict=True))
    assert len(pose) == 12 and 0.6 < pose["left_knee"] == pose["right_knee"] < 0.7

import json
import subprocess
import sys
from pathlib import Path

import pytest

import deepmimic
from deepmimic.assembly.problems import ClipSetup
from support import robots
from support.helpers import training_config

TROT = Path(__file__).parents[2] / "examples/trot.py"
# Its outputs are large from the start, so that every input shows in them.
AGENT = {
    "Base": "robot_walking.txt", "ActorNet": [16], "CriticNet": [16], "BatchSize": 64, "MiniBatchSize": 32,
    "TestEpisodes": 0, "ActorInitOutputScale": 0.5,
}  # fmt: skip


@pytest.fixture(scope="session")
def biped_file(tmp_path_factory):
    """Its root link's frame is turned, so that the runner's axes are not ours."""
    path = tmp_path_factory.mktemp("walking") / "biped.xml"
    path.write_text(robots.turned(robots.biped(), [20, 0, 90]))
    return path


@pytest.fixture(scope="session")
def biped(biped_file):
    return ClipSetup(training_config("--character_files", biped_file, "--goal", "velocity"))


@pytest.fixture(scope="session")
def dog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trotting")
    (folder / "dog.urdf").write_text(robots.quadruped())
    subprocess.run([sys.executable, TROT, folder / "trot.csv"], check=True)
    files = "--character_files", folder / "dog.urdf", "--motion_file", folder / "trot.csv"
    return ClipSetup(training_config(*files, "--goal", "velocity"))


@pytest.fixture(scope="session")
def run(biped_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "agent.json").write_text(json.dumps(AGENT))
    return deepmimic.train(
        character_files=biped_file, goal="velocity", agent_files=folder / "agent.json", num_envs=8,
        max_command=[0.8, 0.4, 1.2], gait_period=0.6, max_samples=256, output_path=folder / "output",
    ).model_file  # fmt: skip

import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pybullet
import pytest

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.clip_sets import load_motions
from deepmimic.assembly.problems import ClipSetup, open_problem
from deepmimic.config.resolve import resolve, resolve_keywords
from deepmimic.config.schema import Purpose
from deepmimic.control.loading import policy_problem
from deepmimic.models.model_file import load_model
from deepmimic.training.job import prepare_job
from deepmimic.training.launcher import find_mpiexec
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.resources import BULLET_DATA, DATA, find

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
FIXTURES = ROOT / "tests" / "fixtures"
WALK = BULLET_DATA / "data/motions/humanoid3d_walk.txt"
DEEPMIMIC = [sys.executable, "-m", "deepmimic"]
ONE = np.arange(1)


def problem_for(skill="walk", **settings):
    flags = {"arg_file": f"train_humanoid3d_{skill}_args.txt", **settings}
    return ClipSetup(resolve_keywords(Purpose.ENVIRONMENT, "test", **flags))


def replay_problem(arg_file=None, **flags):
    return policy_problem("test", arg_file, flags.pop("model_files", None), **flags)


def training_config(*words):
    return resolve(Purpose.TRAIN, parse_command_line(list(map(str, words))))


def training_job(*words):
    """Finds all that `deepmimic train` would refuse."""
    return prepare_job(open_problem(training_config(*words)), None, "", 0.0)


def environment():
    return {**os.environ, "PYTHONPATH": str(ROOT)}


def run(*command, status=0, timeout=300, **options):
    options = {"env": environment(), "stdin": subprocess.DEVNULL, **options}
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def start(*command):
    return subprocess.Popen(
        list(map(str, command)),
        env=environment(),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def mpiexec(ranks, *arguments, **options):
    return run(find_mpiexec(), "-n", ranks, sys.executable, *arguments, **options)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def small_agent(path="agent.json", **changes):
    """The fast recipe, shrunk so that an iteration takes a moment."""
    content = {
        "Base": "ppo_fast.txt", "ActorNet": [16], "CriticNet": [16], "BatchSize": 64, "MiniBatchSize": 32,
        "Epochs": 1, "OutputIters": 3, "IntOutputIters": 4, "TestEpisodes": 1, **changes,
    }  # fmt: skip
    Path(path).write_text(json.dumps(content))
    return ["--motion_file", "humanoid3d_walk.txt", "--agent_files", path, "--num_envs", "4"]


def referee():
    if not (SHARED / "referee.py").exists():
        pytest.skip("needs the independent referee")
    specification = importlib.util.spec_from_file_location("referee", SHARED / "referee.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def random_state(character, random):
    pose = random.normal(size=character.pose_size)
    for start in character.quaternion_starts.values():
        pose[start : start + 4] /= np.linalg.norm(pose[start : start + 4])
    return pose, random.normal(size=character.velocity_size)


def stock_link_states(pose, velocity):
    """What PyBullet makes of a state on the stock URDF, using none of our code."""
    client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    urdf = str(BULLET_DATA / "humanoid/humanoid.urdf")
    body = pybullet.loadURDF(
        urdf, globalScaling=0.25, flags=pybullet.URDF_MAINTAIN_LINK_ORDER, **client
    )
    pybullet.resetBasePositionAndOrientation(body, pose[:3], np.roll(pose[3:7], -1), **client)
    pybullet.resetBaseVelocity(body, velocity[:3], velocity[3:6], **client)
    angles, speeds = list(pose[7:]), list(velocity[6:])
    for joint in range(15):
        kind = pybullet.getJointInfo(body, joint, **client)[2]
        size = {pybullet.JOINT_SPHERICAL: 4, pybullet.JOINT_REVOLUTE: 1}.get(kind, 0)
        if size:
            angle = np.roll([angles.pop(0) for _ in range(size)], -1).tolist()
            speed = [speeds.pop(0) for _ in range(min(size, 3))]
            pybullet.resetJointStateMultiDof(body, joint, angle, speed, **client)
    states = pybullet.getLinkStates(body, range(15), 1, 1, **client)
    pybullet.disconnect(**client)
    return [np.array([state[item] for state in states]) for item in range(8)]


def stock_clip(skill="walk"):
    return load_motions(
        find(f"humanoid3d_{skill}.txt", "motions"), load_character(DATA / HUMANOID)
    )[0]


def small_run(**flags):
    """Keywords of `deepmimic.train` for a run of two iterations."""
    small_agent(TestEpisodes=flags.pop("tests", 0))
    usual = {
        "motion_file": "humanoid3d_walk.txt",
        "agent_files": "agent.json",
        "num_envs": 4,
        "max_samples": 128,
    }
    return usual | flags


def actor_of(path):
    return load_model(Path(path)).policy.actor.parameters

"""A quadruped's run that stands and crouches with no training, for the tests of exports."""

import json
from pathlib import Path

import numpy as np

import deepmimic
from deepmimic.cli.main import main
from support.helpers import small_agent
from support.robots import quadruped, written

BEND = 0.7  # Of a thigh at rest, in radians. The calf bends twice as far the other way.


def _write_crouch(path, depth):
    bends = BEND + depth * np.sin(np.linspace(0, np.pi, 31)) ** 2
    root = [[0, 0, 0.426 * np.cos(bend) + 0.022, 0, 0, 0, 1] for bend in bends]
    np.savetxt(path, np.c_[root, np.outer(bends, [0, 1, -2] * 4)], delimiter=",")


def train_dog(output="output", joints=(), clips=(("crouch", 0.3), ("still", 0)), **flags):
    """Its policy adds almost nothing to the clip's angles. `joints` are further entries of `Joints`."""
    written("dog.urdf", quadruped())
    stand = {"*": {"Kp": 100, "Kd": 3}, "*_thigh_joint": {"Default": BEND}}
    stand |= {"*_calf_joint": {"Default": -2 * BEND}, **dict(joints)}
    robot = written(f"{output}_dog.txt", json.dumps({"Robot": "dog.urdf", "Joints": stand}))
    (folder := Path(f"{output}_clips")).mkdir()
    for name, depth in clips:
        _write_crouch(folder / f"{name}.csv", depth)
    small_agent(Base="robot.txt", TestEpisodes=0)
    flags = {"observation_coding": "robot-onboard-v1", "engine": "vector", "leads": False, **flags}
    flags.setdefault("action_coding", "robot-v1")
    deepmimic.train(
        character_files=robot, motion_file=folder, agent_files="agent.json", max_samples=1,
        output_path=output, num_envs=4, **flags,
    )  # fmt: skip


def export(form, output, *words, model="output"):
    """The exit status, after one trial unless the words ask for more."""
    trials = [] if "--trials" in words else ["--trials", "1"]
    flags = ["--model_files", str(model), "--format", form, "-o", str(output)]
    return main(["export", *flags, *trials, *map(str, words)])

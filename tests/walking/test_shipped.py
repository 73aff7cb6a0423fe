"""The G1 that comes with the package."""

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from deepmimic.util.resources import DATA
from support.robot_runners import UnitreeG1, stored_g1

RUN = "run_g1_walk_args.txt"


def test_its_export_follows_commands_in_a_runner_that_shares_no_code_and_then_stands():
    assert (
        main(["export", "--arg_file", RUN, "--format", "unitree", "-o", "walk", "--trials", "1"])
        == 0
    )
    robot = UnitreeG1("walk", stored_g1(DATA / "policies/g1_walk.npz"))
    robot.start(np.random.default_rng(0))
    for command in ([0.8, 0, 0], [0, -0.4, 0], [-0.5, 0, 0.8], [0, 0, 0]):
        motion = []
        for _ in range(250):
            robot.step(command)
            axes, velocity = robot.data.xmat[1].reshape(3, 3), robot.data.qvel
            motion.append([*(velocity[:3] @ axes)[:2], axes[2] @ velocity[3:6]])
        assert np.mean(motion[70:], axis=0) == pytest.approx(command, abs=0.15)
        assert robot.data.qpos[2] > 0.6


def test_eval_reports_how_it_follows_commands():
    flags = {"engine": "mujoco", "terrain": "plane", "pushes": False, "episodes": 2, "seconds": 11}
    scores = deepmimic.evaluate(RUN, **flags)
    assert scores["survival"] == 1 and scores["action_step"] < 0.07
    assert 0.02 < scores["speed_error"] < 0.15 and 0.01 < scores["turn_error"] < 0.2


def test_a_controller_takes_its_commands():
    controller = deepmimic.load_controller(RUN)
    standing = controller.reference_state()
    for vx, moves in ((0.0, False), (0.6, True)):
        controller.set_goal(vx=vx, vy=0.0, yaw_rate=0.0)
        targets = [controller.act(*standing) for _ in range(40)]
        assert (np.ptp(targets, axis=0).max() > 0.1) == moves

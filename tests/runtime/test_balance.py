"""The controller under a robot's policy, against MuJoCo and hand-worked statics."""

import json
from pathlib import Path

import mujoco
import numpy as np
import pytest

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.inverse_dynamics import ground_help, needed_forces
from deepmimic.anim.kinematics import posed
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.physics.rates import physics_of
from deepmimic.runtime.codings import ExactSensors, named_codings
from deepmimic.runtime.references.clip_reference import ClipReference
from support.helpers import ONE, training_job
from support.robots import TO_Y_UP, biped, placed, written

MODEL = mujoco.MjModel.from_xml_string(
    biped().replace("<worldbody>", '<option><flag contact="disable"/></option><worldbody>')
)


@pytest.fixture
def standing():
    written("biped.xml", biped())
    angles = {"*_hip_pitch": -0.3, "*_knee": -0.6, "*_ankle_pitch": -0.3}
    joints = {name: {"Default": angle} for name, angle in angles.items()}
    settings = written("robot.txt", json.dumps({"Robot": "biped.xml", "Joints": joints}))
    return Standing(load_character(settings))


def still(standing):
    return Motion("still", np.array([0, 3.0]), np.tile(standing.pose, (2, 1)), False)


def test_the_torques_of_a_motion_in_the_air_are_mujocos(standing):
    robot, times, random = standing.character, np.arange(61) / 100, np.random.default_rng(0)
    speeds, accelerations = random.uniform(-1, 1, (2, len(robot.driven))) * [[1], [8]]
    poses = np.tile(standing.pose, (61, 1))
    poses[:, 7:] = standing.pose[7:] / 2 + np.outer(times - 0.3, speeds) / 4
    poses[:, 7:] += np.outer((times - 0.3) ** 2 / 2, accelerations)
    reference = ClipReference(robot, build_library(robot, [Motion("", times, poses, False)]), 61)
    reference.start(np.arange(61), 0, times + 0.005)
    needed = needed_forces(robot, reference.state, 100, 9.81)[30]
    data = placed(MODEL, reference.state.pose[30], reference.state.velocity[30])
    data.qacc = np.r_[np.zeros(6), accelerations]
    mujoco.mj_rne(MODEL, data, 1, wanted := np.zeros(MODEL.nv))
    wanted[6:] += 0.02 * accelerations  # The armature.
    assert needed[6:] == pytest.approx(wanted[6:], abs=0.03 * np.abs(wanted[6:]).max())
    assert needed[:3] == pytest.approx(TO_Y_UP.apply(wanted[:3]), abs=2)


def test_each_knee_of_a_standing_robot_bears_half_its_weight(standing):
    robot, state = standing.character, posed(standing.character, np.tile(standing.pose, (20, 1)))
    to_torques, bearing = ground_help(robot, state.bodies, 50, 9.81, standing.center[1])
    assert set(np.flatnonzero(bearing[10] > 0.1)) == set(standing.feet)
    torques = to_torques[10] @ needed_forces(robot, state, 50, 9.81)[10]
    data, knee = placed(MODEL, standing.pose), MODEL.joint("left_knee").id
    lever = data.xanchor[knee, 0] - data.subtree_com[1, 0]
    assert torques[knee - 1] == pytest.approx(MODEL.body_mass.sum() * 9.81 / 2 * lever, rel=0.2)


@pytest.mark.parametrize("coding", ["robot-v1", "robot-onboard-v1"])
def test_the_signs_tell_where_the_centre_of_mass_is_over_the_feet(standing, coding):
    robot, random = standing.character, np.random.default_rng(1)
    library = build_library(robot, [still(standing)])
    inputs, _ = named_codings(
        coding, "robot-v2", robot, library, physics_of(robot), ExactSensors(robot)
    )
    reference, shown = (
        ClipReference(robot, library, 1),
        np.zeros((1, len(inputs.space.mean)), np.float32),
    )
    reference.start(ONE, 0, 1.0)
    pose = (
        standing.pose + np.r_[0.3, 0, 0.2, np.zeros(4), random.normal(0, 0.03, len(robot.driven))]
    )
    inputs.encode(posed(robot, pose[None]), reference, ONE, shown)

    def over_feet(own):
        data = placed(MODEL, own)
        soles = [
            data.body(name).xpos + data.body(name).xmat.reshape(3, 3) @ [0.03, 0, -0.05]
            for name in ("left_foot", "right_foot")
        ]
        return TO_Y_UP.apply(data.subtree_com[1] - np.mean(soles, axis=0))

    wanted = over_feet(pose) - over_feet(standing.pose)
    assert np.linalg.norm(wanted) > 0.005 and shown[0, -18:-15] == pytest.approx(wanted, abs=0.0015)


def test_with_no_policy_it_holds_up_a_robot_whose_servos_alone_cannot(standing):
    save_motion(still(standing), Path("still.txt"))
    words = "--character_files=robot.txt", "--motion_file=still.txt", "--randomize=false"
    gaps = {}
    for coding in ("robot-v1", "robot-v2"):
        env = training_job(*words, f"--action_coding={coding}").problem.test_env(1, "vector")
        env.reset(ONE, np.random.default_rng(0), np.zeros(1))
        for _ in range(150):
            env.step(np.zeros((1, len(standing.character.motors))), ONE)
        gaps[coding] = np.linalg.norm(env.task.state.pose[0, :3] - standing.pose[:3])
    assert gaps["robot-v2"] < 0.05 and gaps["robot-v1"] > 0.3

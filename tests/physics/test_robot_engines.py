"""Robots in each engine, against MuJoCo running the robot's own file."""

import contextlib
import copy

import mujoco
import numpy as np
import pytest

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.registry import ENGINES, build_engine
from deepmimic.physics.rates import physics_of
from deepmimic.physics.variation import no_variation
from deepmimic.physics.world import World
from support.helpers import ONE
from support.robots import TO_Y_UP, biped, placed, random_poses, with_servos, with_toes, written

# Radians after one action in flight. The little bodies between two joints of a link account for ours.
TOLERANCES = {"vector": 1e-4, "mujoco": 1e-4, "pybullet": 0.06}


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return load_character(written(tmp_path_factory.mktemp("robot") / "biped.xml", biped()))


@pytest.fixture
def model(robot):
    bodies = [robot.bodies[own] for own in robot.driven]
    names = [robot.robot.links[own].joint_name for own in robot.driven]
    gains = zip(*((body.stiffness, body.damping) for body in bodies), strict=True)
    return with_servos(mujoco.MjSpec.from_string(biped()), names, *gains)


@pytest.fixture(params=ENGINES)
def name(request):
    return request.param


@pytest.fixture
def engine(name, robot):
    with contextlib.closing(
        build_engine(name, World(robot, physics_of(robot), varied=True), 3)
    ) as engine:
        yield engine


def gap(pose, data):
    return np.abs(
        np.r_[TO_Y_UP.inv().apply(pose[:3]), pose[7:]] - np.delete(data.qpos, range(3, 7))
    ).max()


def standing(robot):
    return lifted(robot, np.tile(zero_pose(robot), (3, 1)))


def test_an_action_in_flight(name, engine, robot, model):
    random, ids = np.random.default_rng(0), np.arange(3)
    poses, velocities = (
        random_poses(robot, 3, random),
        random.normal(0, 0.5, (3, robot.velocity_size)),
    )
    targets = poses[:, 7:] + random.normal(0, 0.1, (3, len(robot.driven)))
    targets[2, 2] = -2  # Beyond what the hip's motor can give.
    engine.set_state(ids, poses, velocities)
    engine.step(targets, ids)
    for row in ids:
        data = placed(model, poses[row], velocities[row])
        data.ctrl = targets[row]
        mujoco.mj_step(model, data, 4)
        assert gap(engine.pose[row], data) < min(TOLERANCES[name], gap(poses[row], data) / 3)
    assert engine.motor_peaks[2, 0, 2] > 90 and engine.motor_peaks[0, 0].max() < 60


def test_a_varied_robot_moves_as_a_changed_file_would(name, engine, robot, model):
    random = np.random.default_rng(1)
    variation, poses = no_variation(robot, physics_of(robot), 1), random_poses(robot, 3, random)
    variation.mass[0, robot.body_id("left_shin")], variation.delay[0] = 3, 3
    variation.stiffness[:], variation.damping[:] = 0.6, 1.3
    model.body("left_shin").mass, model.body("left_shin").inertia = (
        3 * own for own in (model.body("left_shin").mass, model.body("left_shin").inertia)
    )
    model.actuator_gainprm[:, 0] *= 0.6
    model.actuator_biasprm[:, 1:3] *= 0.6, 1.3
    if (
        name != "pybullet"
    ):  # It has only the moved centre's weight, which it would feel even in flight.
        variation.center[0, 2] = 0.05  # Along the waist's axis.
        model.body("torso").ipos[1] += 0.05
        model.body_sameframe[:] = model.geom_sameframe[:] = 0
    engine.vary(ONE, variation)
    engine.set_state(np.arange(2), poses[[0, 0]], np.zeros((2, robot.velocity_size)))
    data = placed(model, poses[0])
    data.ctrl = poses[0, 7:] + 0.2 * random.choice([-1, 1], len(robot.driven)) * (
        np.arange(len(robot.driven)) % 3 == 0
    )
    for steps in (7, 5):
        for _ in range(1 + (steps == 5)):
            engine.step(np.tile(data.ctrl, (3, 1)), np.arange(2))
        mujoco.mj_step(model, data, steps)
        data.ctrl = poses[0, 7:]
    assert gap(engine.pose[0], data) < min(TOLERANCES[name], gap(engine.pose[1], data) / 2)


def test_it_stands_and_slides_by_its_own_friction(engine, robot, model):
    poses, ids = standing(robot), np.arange(3)
    variation, velocities = (
        no_variation(robot, physics_of(robot), 3),
        np.zeros((3, robot.velocity_size)),
    )
    variation.friction[1:], velocities[1:, 0] = (0.05, 0.1), 1
    engine.vary(ids, variation)
    engine.set_state(ids, poses, velocities)
    data = placed(model, poses[0])
    for _ in range(15):
        engine.step(poses[:, 7:], ids)
    mujoco.mj_step(model, data, 60)
    assert gap(engine.pose[0], data) < 0.02
    assert [robot.bodies[own].name for own in np.flatnonzero(engine.touched[0])] == [
        "left_foot",
        "right_foot",
    ]
    feet = engine.pose[1:, 0] - engine.pose[0, 0]
    assert feet == pytest.approx(0.3 - np.array([0.05, 0.1]) * 9.81 * 0.3**2 / 2, abs=0.02)
    assert feet[0] > feet[1]


def test_stops_and_limbs_hold_against_the_motors(engine, robot, model):
    poses = standing(robot) + np.eye(robot.pose_size)[1] * 20
    targets, knee, roll = (
        poses[:, 7:].copy(),
        model.joint("left_knee").id - 1,
        model.joint("left_hip_roll").id - 1,
    )
    targets[0, knee], targets[1, roll] = 0.4, -0.65
    engine.set_state(np.arange(3), poses, np.zeros((3, robot.velocity_size)))
    for _ in range(25):
        engine.step(targets, np.arange(2))
    assert engine.pose[0, 7 + knee] == pytest.approx(0.035, abs=0.04)
    assert -0.6 < engine.pose[1, 7 + roll] < -0.1
    assert placed(model, engine.pose[1]).contact.dist.min(initial=0) > -0.015


def test_a_copy_goes_on_alike_and_nan_stays_with_its_robot(engine, robot):
    poses, ids = standing(robot), np.arange(3)
    variation = no_variation(robot, physics_of(robot), 3)
    variation.mass[:], variation.delay[:] = 1.3, 2
    engine.vary(ids, variation)
    engine.set_state(ids, poses, np.zeros((3, robot.velocity_size)))
    engine.step(poses[:, 7:], ids)
    with contextlib.closing(copy.deepcopy(engine)) as twin:
        targets = poses[:, 7:] - 0.1
        twin.step(targets, ids)
        targets[1] = np.nan
        engine.step(targets, ids)
        assert np.isnan(engine.pose[1]).any()
        assert engine.pose[::2] == pytest.approx(twin.pose[::2], abs=1e-9)


@pytest.mark.parametrize(
    "actuator",
    [
        '<position joint="{}" kp="80" kv="3" forcerange="-2 30"/>',
        '<position joint="{}" kp="80" gear="-1" forcerange="-30 2"/>',
    ],
    ids=["damped", "reversed and undamped"],
)
def test_one_sided_motors_and_toes_on_springs_move_as_the_file_does(name, actuator):
    text = with_toes(actuator, '<option timestep="0.005" integrator="implicitfast"/>')
    robot, model = load_character(written("toes.xml", text)), mujoco.MjModel.from_xml_string(text)
    poses = random_poses(robot, 1, np.random.default_rng(0))
    toe, elbows = (
        model.joint("left_toe").qposadr[0],
        [model.joint(f"{side}_elbow").qposadr[0] for side in ("left", "right")],
    )
    poses[0, toe] = 0.5
    targets = poses.copy()
    targets[0, [toe, *elbows]] = 1, -0.8, 0.8
    data = placed(model, poses[0])
    data.ctrl = (
        targets[0, model.jnt_qposadr[model.actuator_trnid[:, 0]]] * model.actuator_gear[:, 0]
    )
    mujoco.mj_step(model, data, 4)
    with contextlib.closing(
        build_engine(name, World(robot, physics_of(robot), varied=True), 1)
    ) as engine:
        engine.set_state(ONE, poses, np.zeros((1, robot.velocity_size)))
        engine.step(targets[:, 7:], ONE)
        moves = (engine.pose - poses)[0, [toe, *elbows]]
        # Armature in PyBullet does not hold back the recoil of a light parent.
        share = 0.01 if name != "pybullet" else np.array([0.8, 1.5, 0.8])
        wanted = (data.qpos - poses[0])[[toe, *elbows]]
        assert (np.abs(moves / wanted - 1) < share).all()
        asked = engine.motor_peaks[0, 0, np.subtract([toe, *elbows], 7)]
        assert asked[0] == 0 and (asked[1:] > [2, 30]).all()  # So both motors were at their limits.


def test_a_shape_that_only_meets_links_goes_through_the_floor_and_not_through_them(name):
    sole = '<geom type="box" size="0.1 0.04 0.015" pos="0.03 0 -0.035"/>'
    guard = '<geom type="sphere" size="0.09" pos="0 0 -0.02" contype="2" conaffinity="2"/>'
    robot = load_character(written("guards.xml", text := biped().replace(sole, sole + guard)))
    model, poses, ids = mujoco.MjModel.from_xml_string(text), standing(robot), np.arange(2)
    poses[1, 1] += 20
    targets = poses[:, 7:].copy()
    targets[1, model.joint("left_hip_roll").id - 1] = -0.3
    with contextlib.closing(
        build_engine(name, World(robot, physics_of(robot), varied=True), 3)
    ) as engine:
        engine.set_state(ids, poses, np.zeros((3, robot.velocity_size)))
        for _ in range(15):
            engine.step(targets, ids)
        assert engine.pose[0, 1] == pytest.approx(0.8, abs=0.01)
        data = placed(model, engine.pose[1])
    feet = data.body("left_foot").xpos - data.body("right_foot").xpos
    assert np.linalg.norm(feet) == pytest.approx(0.18, abs=0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_motor_fades_towards_its_top_speed_only_where_the_world_says(name, sign):
    written("biped.xml", biped())
    settings = '{"Robot": "biped.xml", "Joints": {"right_shoulder_pitch": {"SpeedLim": 5, "TorqueLim": 25}}}'
    robot = load_character(written("slow.txt", settings))
    joint = [robot.robot.links[own].joint_name for own in robot.driven].index(
        "right_shoulder_pitch"
    )
    poses, peaks = random_poses(robot, 1, np.random.default_rng(0)), {}
    targets = poses[:, 7:] + sign * np.eye(len(robot.driven))[joint]
    for limits in (False, True):
        world = World(robot, physics_of(robot), limits_speeds=limits)
        with contextlib.closing(build_engine(name, world, 1)) as engine:
            engine.set_state(ONE, poses, np.zeros((1, robot.velocity_size)))
            steps = [
                engine.step(targets, ONE) or engine.motor_peaks[0, :, joint].copy()
                for _ in range(4)
            ]
            peaks[limits] = np.max(steps, axis=0)
    assert 4.5 < peaks[True][1] < 5.1 and peaks[False][1] > 7.5
    assert peaks[True][0] == pytest.approx(peaks[False][0])  # From rest, it has its whole torque.

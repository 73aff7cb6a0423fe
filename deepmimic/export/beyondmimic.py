"""A robot's policy as the ONNX file that BeyondMimic's deployment code reads."""

import math
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.editing import sample_poses
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order, link_tracks
from deepmimic.assembly.problems import ClipSetup
from deepmimic.export.motion import warn_of_speeds
from deepmimic.export.onnx_graph import Graph
from deepmimic.runtime.inputs.clip_tables import ClipTables, build_tables, look_up
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS
from deepmimic.runtime.inputs.robot_codings import ROBOT_OBSERVATIONS, action_scales, sensor_sizes
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, note

OPSET, IR_VERSION = 11, 6
LOOP_SECONDS = 10.0  # A clip that loops is repeated for this long.
DECIMALS = 3  # Of the numbers in the metadata. The graph uses the same rounded ones.
CONTROLLER_RATE = 50  # Actions a second, in motion_tracking_controller's own settings.
SAME_COMMAND = (
    1e-3  # The largest gap, in rad or rad/s, between a command and the frame that it repeats.
)


def _check(problem: ClipSetup) -> None:
    config, assets = problem.config, problem.assets
    assert config.model
    names = [body.name for body in assets.character.bodies]
    names += [link.joint_name for link in assets.character.mechanics.links]
    for cause, found in {
        f"a robot's policy with {' or '.join(ROBOT_OBSERVATIONS)} observations": config.task.observation_coding
        not in ROBOT_OBSERVATIONS,
        "a character that was read from a robot's file": not assets.character.robot,
        "a policy that sees no heights": config.ground.height_scan in HEIGHT_SCANS,
        "names without commas": any("," in name for name in names),
        "a policy with no goal": config.goal.goal,
        "a policy of one clip": len(assets.motions) > 1,
        "no clip that loops round a bend": assets.library.loops[0] and assets.library.turn[0],
    }.items():
        if found:
            raise InputError(f"{config.model.path}: --format beyondmimic needs {cause}")


def _sampled(problem: ClipSetup, tables: ClipTables, table: Array, times: Array) -> Array:
    rows, ids = np.zeros((len(times), table.shape[1]), np.float32), np.arange(len(times))
    look_up(tables, problem.assets.library, table, 0 * ids, times, ids, rows, 0)
    return rows


def _input_map(
    problem: ClipSetup, times: Array, order: Array, default: Array
) -> tuple[Array, Array, Array]:
    """Our observation is `obs @ matrix + rows[frame]`.

    `order` lists the motors as the file does. The third result is each frame's targets under a zero action.
    """
    character, coding = problem.assets.character, problem.config.task.observation_coding
    tables = build_tables(character, problem.assets.library, problem.config.physics)
    expected, features, targets = (_sampled(problem, tables, own, times) for own in tables[2:])
    linear, angular, angles, speeds = np.split(expected, [3, 6, 6 + len(character.driven)], axis=1)
    shifts = {
        "motion_anchor_pos_b": np.zeros(3),
        "motion_anchor_ori_b": -np.eye(3, 2).ravel(),
        "base_lin_vel": -linear,
        "base_ang_vel": -angular,
        "joint_pos": default - angles[:, character.motors],
        "joint_vel": -speeds[:, character.motors],
    }
    sizes = sensor_sizes(character, coding)
    rows = [np.broadcast_to(shifts[name], (len(times), size)) for name, size in sizes.items()]
    sensors, count = sum(sizes.values()), len(order)
    # The rows of the command, which repeats what the frame tells, and of the last action stay zero.
    matrix = np.zeros((3 * count + sensors, sensors + features.shape[1]))
    first = sensors - 2 * count
    columns = np.r_[:first, first + order, first + count + order]
    matrix[2 * count + np.arange(sensors), columns] = 1
    # The runner measures the root's velocities in its link's axes.
    axes = Rotation.from_quat(character.mechanics.links[0].axes, scalar_first=True).as_matrix()
    for name, start in zip(sizes, np.cumsum([0, *sizes.values()]), strict=False):
        if name.startswith("base_"):
            matrix[:, start : start + 3] = matrix[:, start : start + 3] @ axes.T
    return matrix, np.hstack([*rows, features]), targets[:, character.motors]


def _frame(graph: Graph, step: str, last: int) -> str:
    return graph.add("Cast", graph.add("Clip", step, 0, last), to=graph.onnx.TensorProto.INT64)


def _observed_step(graph: Graph, step: str, commands: Array, size: int) -> str:
    """The frame that the terms of `obs`, of `size` numbers, were made from.

    motion_tracking_controller makes them from the outputs of its last call, and so of `step` - 1. Other
    runners make them from `step` itself. The term `command` repeats a row of `commands`, which tells.
    """
    command = graph.add("MatMul", "obs", np.eye(size, commands.shape[1]))

    def gap(at: str) -> str:
        row = graph.row(commands, _frame(graph, at, len(commands) - 1))
        gaps = graph.add("Abs", graph.add("Sub", command, row))
        return graph.add("ReduceMax", gaps, axes=[1], keepdims=0)

    before = graph.add("Sub", step, 1)
    is_current = graph.add("Greater", gap(before), graph.add("Clip", gap(step), 0, SAME_COMMAND))
    return graph.add("Where", is_current, step, before)


def _joined(values: Array) -> str:
    return ",".join(f"{value:.{DECIMALS}f}" for value in values)


def export_beyondmimic(problem: ClipSetup, path: Path, seconds: float | None = None) -> None:
    """The clip is embedded to its end or, if it loops, for `seconds`."""
    policy = problem.policy(problem.spec())
    _check(problem)
    assets, config = problem.assets, problem.config
    character, (motion,), rate = assets.character, assets.motions, config.physics.actions_per_second
    assert config.model
    robot, graph, motors = character.mechanics, Graph(path), character.motors
    joints = joint_order(character, JOINT_ORDERS[0])
    joints = joints[np.isin(joints, motors)]
    order = np.searchsorted(motors, joints)
    length = (seconds or LOOP_SECONDS) if motion.loops else min(motion.length, seconds or math.inf)
    # The row after the last frame serves every later step, in which the robot holds still.
    times = np.arange(max(math.floor(length * rate + 1e-6), 1) + 2) / rate
    default = robot.column("default_angle")[character.driven][motors].round(DECIMALS)
    scale = np.maximum(action_scales(character).round(DECIMALS), 10**-DECIMALS)
    matrix, rows, targets = _input_map(problem, times, order, default)
    poses = sample_poses(character, assets.library, times[:-1])
    tracks = link_tracks(character, poses, rate, joints, list(robot.tracked))

    step = graph.add("Squeeze", "time_step", axes=[1])
    commands = np.c_[tracks["joint_pos"], tracks["joint_vel"]]
    frame = _frame(graph, _observed_step(graph, step, commands, len(matrix)), len(times) - 1)
    inputs = graph.add("Add", graph.add("MatMul", "obs", matrix), graph.row(rows, frame))
    outputs = graph.actions(policy, graph.normalized(policy, inputs))
    outputs = graph.add("MatMul", outputs, np.diag(policy.action_deviation / scale)[:, order])
    following = ((targets + policy.action_mean - default) / scale)[:, order]
    graph.add("Add", outputs, graph.row(following, frame), name="actions")

    frame = _frame(graph, step, len(times) - 2)
    for name, values in tracks.items():
        graph.row(values, frame, name)
    driven = [character.driven[joint] for joint in joints]
    terms = ["command", *sensor_sizes(character, config.task.observation_coding), "actions"]
    metadata = {
        "run_path": config.model.path.name if config.model.path else "",
        "joint_names": ",".join(robot.links[own].joint_name for own in driven),
        "joint_stiffness": _joined(np.array([character.bodies[own].stiffness for own in driven])),
        "joint_damping": _joined(np.array([character.bodies[own].damping for own in driven])),
        "default_joint_pos": _joined(default[order]),
        "action_scale": _joined(scale[order]),
        "command_names": "motion",
        "observation_names": ",".join(terms),
        "observation_history_lengths": _joined(np.ones(len(terms))),
        "anchor_body_name": character.bodies[robot.anchor].name,
        "body_names": ",".join(character.bodies[own].name for own in robot.tracked),
        "actions_per_second": str(rate),
    }
    shapes = {name: [1, *values.shape[1:]] for name, values in tracks.items()}
    sources = {"obs": [1, len(matrix)], "time_step": [1, 1]}
    graph.save(sources, {"actions": [1, len(order)], **shapes}, metadata, OPSET, IR_VERSION)
    if rate != CONTROLLER_RATE:
        note(
            f"warning: {path} must be run {rate} times a second, and motion_tracking_controller runs it "
            f"{CONTROLLER_RATE} times. Set the controller's update_rate to {rate}, or train with "
            f"ActionsPerSecond {CONTROLLER_RATE}."
        )
    warn_of_speeds(problem, policy.act, length)

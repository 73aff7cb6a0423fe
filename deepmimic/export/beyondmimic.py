"""A robot's policy as the ONNX file that BeyondMimic's deployment code reads."""

import math
from pathlib import Path

import numpy as np

from deepmimic.anim.editing import sample_poses
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order, link_tracks
from deepmimic.assembly.problems import ClipProblem
from deepmimic.env.tasks.robot.clip_tables import ClipTables, build_tables, look_up
from deepmimic.env.tasks.robot.codings import action_scales, sensor_sizes
from deepmimic.env.tasks.robot.settings import ROBOT_OBSERVATIONS
from deepmimic.export.onnx_graph import Graph
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

OPSET, IR_VERSION = 11, 6
LOOP_SECONDS = 10.0  # A clip that loops is repeated for this long.
DECIMALS = 3  # Of the numbers in the metadata. The graph uses the same rounded ones.


def _check(problem: ClipProblem) -> None:
    config, assets = problem.config, problem.assets
    assert config.model
    names = [body.name for body in assets.character.bodies]
    names += (
        [link.joint_name for link in assets.character.robot.links] if assets.character.robot else []
    )
    for cause, found in {
        f"a robot's policy with {' or '.join(ROBOT_OBSERVATIONS)} observations": config.task.observation_coding
        not in ROBOT_OBSERVATIONS,
        "names without commas": any("," in name for name in names),
        "a policy with no goal": config.goal.goal,
        "a policy of one clip": len(assets.motions) > 1,
        "no clip that loops round a bend": assets.library.loops[0] and assets.library.turn[0],
    }.items():
        if found:
            raise InputError(f"{config.model.path}: --format beyondmimic needs {cause}")


def _sampled(problem: ClipProblem, tables: ClipTables, table: Array, times: Array) -> Array:
    rows, ids = np.zeros((len(times), table.shape[1]), np.float32), np.arange(len(times))
    look_up(tables, problem.assets.library, table, 0 * ids, times, ids, rows, 0)
    return rows


def _input_map(
    problem: ClipProblem, times: Array, order: Array, default: Array
) -> tuple[Array, Array, Array]:
    """Our observation is `obs @ matrix + rows[frame]`.

    The third result is each frame's targets under a zero action.
    """
    character, coding = problem.assets.character, problem.config.task.observation_coding
    tables = build_tables(character, problem.assets.library, problem.config.physics)
    expected, features, targets = (_sampled(problem, tables, own, times) for own in tables[2:])
    linear, angular, angles, speeds = np.split(expected, [3, 6, 6 + len(order)], axis=1)
    shifts = {
        "motion_anchor_pos_b": np.zeros(3),
        "motion_anchor_ori_b": -np.eye(3, 2).ravel(),
        "base_lin_vel": -linear,
        "base_ang_vel": -angular,
        "joint_pos": default - angles,
        "joint_vel": -speeds,
    }
    sizes = sensor_sizes(character, coding)
    rows = [np.broadcast_to(shifts[name], (len(times), size)) for name, size in sizes.items()]
    sensors, count = sum(sizes.values()), len(order)
    # The rows of the command, which repeats what the frame tells, and of the last action stay zero.
    matrix = np.zeros((3 * count + sensors, sensors + features.shape[1]))
    first = sensors - 2 * count
    columns = np.r_[:first, first + order, first + count + order]
    matrix[2 * count + np.arange(sensors), columns] = 1
    return matrix, np.hstack([*rows, features]), targets


def _frame(graph: Graph, last: int) -> str:
    index = graph.add("Clip", graph.add("Squeeze", "time_step", axes=[1]), 0, last)
    return graph.add("Cast", index, to=graph.onnx.TensorProto.INT64)


def _joined(values: Array) -> str:
    return ",".join(f"{value:.{DECIMALS}f}" for value in values)


def export_beyondmimic(problem: ClipProblem, path: Path, seconds: float | None = None) -> None:
    """The clip is embedded to its end or, if it loops, for `seconds`."""
    policy = problem.policy(problem.spec())
    _check(problem)
    assets, config = problem.assets, problem.config
    character, (motion,), rate = assets.character, assets.motions, config.physics.actions_per_second
    assert character.robot and config.model
    robot, order, graph = character.robot, joint_order(character, JOINT_ORDERS[0]), Graph(path)
    length = (seconds or LOOP_SECONDS) if motion.loops else min(motion.length, seconds or math.inf)
    # The row after the last frame serves every later step, in which the robot holds still.
    times = np.arange(max(math.floor(length * rate + 1e-6), 1) + 2) / rate
    default = robot.column("default_angle")[character.driven].round(DECIMALS)
    scale = np.maximum(action_scales(character).round(DECIMALS), 10**-DECIMALS)
    matrix, rows, targets = _input_map(problem, times, order, default)

    frame = _frame(graph, len(times) - 1)
    inputs = graph.add("Add", graph.add("MatMul", "obs", matrix), graph.row(rows, frame))
    outputs = graph.actions(policy, graph.normalized(policy, inputs))
    outputs = graph.add("MatMul", outputs, np.diag(policy.action_deviation / scale)[:, order])
    following = ((targets + policy.action_mean - default) / scale)[:, order]
    graph.add("Add", outputs, graph.row(following, frame), name="actions")

    poses, frame = (
        sample_poses(character, assets.library, times[:-1]),
        _frame(graph, len(times) - 2),
    )
    tracks = link_tracks(character, poses, rate, order, list(robot.tracked))
    for name, values in tracks.items():
        graph.row(values, frame, name)
    driven = [character.driven[joint] for joint in order]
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
    }
    shapes = {name: [1, *values.shape[1:]] for name, values in tracks.items()}
    sources = {"obs": [1, len(matrix)], "time_step": [1, 1]}
    graph.save(sources, {"actions": [1, len(order)], **shapes}, metadata, OPSET, IR_VERSION)

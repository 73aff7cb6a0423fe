"""A policy that walks by command, as a graph from the terms of Unitree's runner to its actions.

The graph holds the gait, and repeats `GaitReference` and the codings of `runtime/inputs/walking_codings.py`.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.grid import GRID, grid_commands
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order
from deepmimic.assembly.problems import ClipSetup
from deepmimic.export.onnx_graph import Graph
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS
from deepmimic.runtime.inputs.robot_codings import action_scales
from deepmimic.runtime.inputs.walking_codings import HARMONICS, sensor_axes, steered_joints
from deepmimic.runtime.references.gait_reference import (
    DEAD_ZONE,
    GaitTables,
    gait_tables,
    row_parts,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations

OPSET, IR_VERSION = 11, 6
RANGE_KEYS = "lin_vel_x", "lin_vel_y", "ang_vel_z"


class WalkingGraph(NamedTuple):
    model: Any  # An `onnx.ModelProto`.
    terms: dict[
        str, tuple[int, int]
    ]  # In the order of `obs`: each one's size and length of history.
    period: float  # Seconds.
    ranges: dict[str, tuple[float, float]]


def _commands(graph: Graph, tables: GaitTables, pick: Array) -> tuple[str, str]:
    """As `GaitReference` has them: the eased command, and the latest. `pick` takes their history from `obs`."""
    parts = [
        graph.add("Clip", graph.add("MatMul", "obs", pick[:, part::3]), -limit, limit)
        for part, limit in enumerate(tables.limits)
    ]
    largest = graph.add("Max", *(graph.add("Abs", part) for part in parts))
    moves = graph.add("Greater", largest, DEAD_ZONE)
    moves = graph.add("Cast", moves, to=graph.onnx.TensorProto.FLOAT)
    history = graph.add("Concat", *(graph.add("Mul", part, moves) for part in parts), moves, axis=1)
    mean, last = np.full((tables.memory, 1), 1 / tables.memory), np.eye(tables.memory)[:, -1:]
    return (
        graph.add("MatMul", history, np.kron(np.eye(4), mean)),
        graph.add("MatMul", history, np.kron(np.eye(4), last)),
    )


def _blend(graph: Graph, tables: GaitTables, eased: str, step: str) -> str:
    """(1, row): the reference at that step of its cycle."""
    nodes, spacing = grid_commands(tables.limits), 2 * tables.limits / (np.array(GRID) - 1)
    parts = [graph.add("MatMul", eased, np.eye(4)[:, [part]]) for part in range(4)]
    weights: Any = 1
    for part, values, width in zip(parts, nodes.T, spacing, strict=False):
        distance = graph.add("Div", graph.add("Abs", graph.add("Sub", part, values)), width)
        weights = graph.add("Mul", weights, graph.add("Relu", graph.add("Sub", 1, distance)))
    weights = graph.add("Concat", weights, graph.add("Sub", 1, parts[3]), axis=1)
    cycles = np.r_[tables.cycles.reshape(-1, *tables.stopping.shape), tables.stopping[None]]
    rows = graph.add("Squeeze", graph.row(cycles.swapaxes(0, 1), step), axes=[0])
    return graph.add("MatMul", weights, rows)


def _motor_order(character: Character) -> Array:
    """The places among our motors of the runner's, which are depth first."""
    joints = joint_order(character, JOINT_ORDERS[0])
    return np.searchsorted(character.motors, joints[np.isin(joints, character.motors)])


def walking_graph(problem: ClipSetup, path: Path) -> WalkingGraph:
    """A target is the joint's default angle + `action_scales` × its action. Messages name `path`."""
    policy, config, character = (
        problem.policy(problem.spec()),
        problem.config,
        problem.assets.character,
    )
    assert config.model
    if config.ground.height_scan in HEIGHT_SCANS:
        raise InputError(
            f"{config.model.path}: sees the ground's heights, which a runner cannot tell it"
        )
    tables = gait_tables(character, problem.assets.library, config.physics)
    graph, motors, order = Graph(path), character.motors, _motor_order(character)
    terms = {
        "base_ang_vel": (3, 1),
        "projected_gravity": (3, 1),
        "velocity_commands": (3, tables.memory),
        "gait_phase": (2, 1),
        "joint_pos_rel": (len(motors), 1),
        "joint_vel_rel": (len(motors), 1),
    }
    ends = np.cumsum([size * history for size, history in terms.values()])
    spin, down, commands, phase, angles, speeds = np.hsplit(np.eye(ends[-1]), ends[:-1])

    steps = len(tables.stopping)
    turns = 2 * np.pi * np.outer(np.arange(steps) / steps, np.arange(1, HARMONICS + 1))
    clock = np.stack([np.sin(turns), np.cos(turns)], axis=2).reshape(steps, -1)
    step = graph.add(
        "ArgMax", graph.add("MatMul", "obs", phase @ clock[:, :2].T), axis=1, keepdims=0
    )
    eased, latest = _commands(graph, tables, commands)
    row, columns = _blend(graph, tables, eased, step), np.eye(tables.stopping.shape[1])
    pose, velocity, targets, _ = (columns[:, part] for part in row_parts(character))

    # The runner senses in the axes of the root's link.
    link = to_rotations(character.mechanics.links[0].axes)
    axes = (to_rotations(sensor_axes(character)) * link).as_matrix().T
    default, joints = (
        character.mechanics.column("default_angle")[character.driven],
        steered_joints(character),
    )
    steered = (
        np.equal.outer(motors[order], joints) * 1.0
    )  # From the runner's motors to the policy's.
    sensed = np.c_[spin @ axes, down @ axes[:, :2], angles @ steered, speeds @ steered]
    sensed = graph.add(
        "Add", graph.add("MatMul", "obs", sensed), np.pad(default[joints], (5, len(joints)))
    )
    expected = graph.add(
        "Concat",
        graph.add("MatMul", eased, np.outer(np.eye(4)[2], np.eye(5)[2])),
        graph.add("MatMul", row, np.c_[pose[:, 7 + joints], velocity[:, 6 + joints]]),
        axis=1,
    )
    scales = np.eye(4)[:, [3] * 2 * HARMONICS + [0, 0, 1, 1, 2, 2]]
    clocks = graph.row(np.c_[clock, np.tile(clock[:, :2], 3)], step)
    inputs = graph.add(
        "Concat",
        graph.add("Sub", sensed, expected),
        eased,
        graph.add("Sub", latest, eased),
        graph.add("Mul", graph.add("MatMul", eased, scales), clocks),
        axis=1,
    )

    outputs = graph.actions(policy, graph.normalized(policy, inputs))
    offsets = graph.add(
        "Add", graph.add("Mul", outputs, policy.action_deviation), policy.action_mean
    )
    following = graph.add(
        "Sub", graph.add("MatMul", row, targets[:, motors[order]]), default[motors[order]]
    )
    moves = graph.add("Add", graph.add("MatMul", offsets, steered.T), following)
    graph.add("Div", moves, action_scales(character)[order], name="actions")
    return WalkingGraph(
        graph.model(
            {"obs": [1, int(ends[-1])]}, {"actions": [1, len(motors)]}, {}, OPSET, IR_VERSION
        ),
        terms,
        steps / config.physics.actions_per_second,
        {
            key: (-limit, limit)
            for key, limit in zip(RANGE_KEYS, tables.limits.tolist(), strict=True)
        },
    )

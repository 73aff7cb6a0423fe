"""A policy that walks by command, as a graph from the terms of Unitree's runner to its actions.

The graph holds the gait, and repeats `GaitReference` and the codings of `runtime/inputs/walking_codings.py`.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.grid import GRID, grid_commands
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.servos import servos_of
from deepmimic.deployment.terms import TERMS
from deepmimic.export.onnx_graph import Graph
from deepmimic.export.robot_clips import IR_VERSION, OPSET
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS
from deepmimic.runtime.inputs.walking_codings import HARMONICS, sensor_axes
from deepmimic.runtime.references.gait_reference import (
    DEAD_ZONE,
    GaitTables,
    gait_tables,
    row_parts,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations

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
    weights = scipy.linalg.block_diag(*tables.easing.T[..., None])
    last = np.kron(np.eye(4), np.eye(len(tables.easing))[:, -1:])
    eased = graph.add("Min", graph.add("MatMul", history, weights), np.r_[tables.limits, 1][None])
    return eased, graph.add("MatMul", history, last)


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


def _sway(graph: Graph, errors: str, slopes: str, joints: int) -> str:
    """(1, 4) from the sensors' columns of the policy's inputs, and a row's `sway`."""
    spin, down, angles, speeds = np.hsplit(np.eye(5 + 2 * joints), [3, 5, 5 + joints])
    places, rates = np.c_[down @ [[0, 1, 0], [-1, 0, 0]], angles], np.c_[spin, speeds]
    changes = graph.add("MatMul", errors, np.c_[places, places, rates, rates])
    products = graph.add("Mul", changes, graph.add("Concat", slopes, slopes, axis=1))
    return graph.add("MatMul", products, np.eye(4).repeat(3 + joints, axis=0))


def _errors(graph: Graph, character: Character, picks: list[Array], eased: str, row: str) -> str:
    """The sensors' columns of the policy's inputs. `picks` take the four readings from `obs`."""
    (spin, down, angles, speeds), servos, parts = picks, servos_of(character), row_parts(character)
    # The runner senses in the axes of the root's link.
    link, joints = to_rotations(character.mechanics.links[0].axes), legs_of(character).steered
    axes = (to_rotations(sensor_axes(character)) * link).as_matrix().T
    steered, columns = np.equal.outer(servos.joints, joints), np.eye(parts[-1].stop)
    sensed = np.c_[spin @ axes, down @ axes[:, :2], angles @ steered, speeds @ steered]
    default = np.pad(servos.default @ steered, (5, len(joints)))
    wanted = np.r_[parts.pose.start + 7 + joints, parts.velocity.start + 6 + joints]
    turning = graph.add("MatMul", eased, np.outer(np.eye(4)[2], np.eye(5)[2]))
    expected = graph.add("Concat", turning, graph.add("MatMul", row, columns[:, wanted]), axis=1)
    return graph.add("Sub", graph.add("Add", graph.add("MatMul", "obs", sensed), default), expected)


def histories(memory: int) -> dict[str, int]:
    """The terms of `obs` in their order, each with its length of history."""
    names = (
        "base_ang_vel projected_gravity velocity_commands gait_phase joint_pos_rel joint_vel_rel"
    )
    return dict.fromkeys(names.split(), 1) | {"velocity_commands": memory}


def walking_graph(problem: ClipSetup, path: Path) -> WalkingGraph:
    """Its joints and actions are as `servos_of` has them. Messages name `path`."""
    config, character = problem.config, problem.assets.character
    policy, graph, servos = problem.policy(problem.spec()), Graph(path), servos_of(character)
    assert config.model
    if config.ground.height_scan in HEIGHT_SCANS:
        raise InputError(
            f"{config.model.path}: sees the ground's heights, which a runner cannot tell it"
        )
    tables, count = (
        gait_tables(character, problem.assets.library, config.physics),
        len(servos.joints),
    )
    terms = {
        name: (TERMS[name].size(count), own) for name, own in histories(len(tables.easing)).items()
    }
    ends = np.cumsum([size * history for size, history in terms.values()])
    spin, down, commands, phase, angles, speeds = np.hsplit(np.eye(ends[-1]), ends[:-1])

    steps, width = tables.stopping.shape
    turns = 2 * np.pi * np.outer(np.arange(steps) / steps, np.arange(1, HARMONICS + 1))
    clock = np.stack([np.sin(turns), np.cos(turns)], axis=2).reshape(steps, -1)
    step = graph.add(
        "ArgMax", graph.add("MatMul", "obs", phase @ clock[:, :2].T), axis=1, keepdims=0
    )
    eased, latest = _commands(graph, tables, commands)
    row, joints = _blend(graph, tables, eased, step), legs_of(character).steered
    _, _, targets, _, sway = (np.eye(width)[:, part] for part in row_parts(character))

    errors = _errors(graph, character, [spin, down, angles, speeds], eased, row)
    scales = graph.add("MatMul", eased, np.eye(4)[:, [3] * 2 * HARMONICS + [0, 0, 1, 1, 2, 2]])
    inputs = graph.add(
        "Concat",
        errors,
        eased,
        graph.add("Sub", latest, eased),
        graph.add("Mul", scales, graph.row(np.c_[clock, np.tile(clock[:, :2], 3)], step)),
        _sway(graph, errors, graph.add("MatMul", row, sway), len(joints)),
        axis=1,
    )
    outputs = graph.actions(policy, graph.normalized(policy, inputs))
    spread = np.equal.outer(joints, servos.joints)
    offsets = graph.add("MatMul", outputs, policy.action_deviation[:, None] * spread)
    aims = graph.add("Add", offsets, graph.add("MatMul", row, targets[:, servos.joints]))
    shifts = (policy.action_mean @ spread - servos.offset) / servos.scale
    graph.scaled(aims, shifts, 1 / servos.scale, "actions")
    return WalkingGraph(
        graph.model({"obs": [1, int(ends[-1])]}, {"actions": [1, count]}, {}, OPSET, IR_VERSION),
        terms,
        steps / config.physics.actions_per_second,
        {
            key: (-limit, limit)
            for key, limit in zip(RANGE_KEYS, tables.limits.tolist(), strict=True)
        },
    )

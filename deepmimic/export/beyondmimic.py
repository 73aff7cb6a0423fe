"""A robot's policy as the ONNX file that BeyondMimic's deployment code reads."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.beyondmimic import CONTROLLER_RATE
from deepmimic.deployment.onnx_file import our_metadata
from deepmimic.deployment.servos import Servos, joint_names, servos_of
from deepmimic.deployment.terms import TERMS
from deepmimic.export.onnx_graph import Graph
from deepmimic.export.robot_clips import (
    IR_VERSION,
    OPSET,
    EmbeddedClip,
    add_actions,
    clip_tracks,
    tracking_terms,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

DECIMALS = 3  # Of the numbers in the metadata. The graph uses the same rounded ones.
# The largest gap, in rad or rad/s, between a command and the frame that it repeats.
SAME_COMMAND = 1e-3
# A clip's range of `time_step` lasts 11 hours, as the controller counts on while the robot stands.
# A float32 counts exactly to 2²⁴, which leaves room for nine.
CLIP_STEPS, MAX_CLIPS = 2_000_000, 9


def _rounded(servos: Servos) -> Servos:
    stiffness, damping, default, offset, scale = (own.round(DECIMALS) for own in servos[1:])
    return Servos(servos.joints, stiffness, damping, default, offset, scale.clip(10**-DECIMALS))


def _joined(values: Array) -> str:
    return ",".join(f"{value:.{DECIMALS}f}" for value in values)


def _row_finder(graph: Graph, clips: list[EmbeddedClip], step: str) -> Callable[[int], str]:
    """Returns what gives the row that is some frames before `step`, within the clip of `step`."""
    starts = CLIP_STEPS * np.arange(len(clips))
    lengths, kinds = np.array([len(clip.times) for clip in clips]), graph.onnx.TensorProto
    begun = graph.add("Greater", step, np.r_[-np.inf, starts[1:] - 1])
    number = graph.add("ReduceSum", graph.add("Cast", begun, to=kinds.FLOAT))
    number = graph.add("Cast", graph.add("Sub", number, 1), to=kinds.INT64)
    frame = graph.add("Sub", step, graph.row(starts, number))
    first, last = graph.row(np.cumsum(lengths) - lengths, number), graph.row(lengths - 1, number)

    def row(lag: int) -> str:
        within = graph.add("Min", graph.add("Relu", graph.add("Sub", frame, lag)), last)
        return graph.add("Cast", graph.add("Add", first, within), to=kinds.INT64)

    return row


def _observed_row(graph: Graph, now: str, before: str, commands: Array, size: int) -> str:
    """The row that the terms of `obs`, of `size` numbers, were made from.

    motion_tracking_controller makes them from the outputs of its last call, and so from the row `before`.
    Other runners make them from the row `now`. The term `command` repeats one of `commands`, which tells.
    """
    command = graph.add("MatMul", "obs", np.eye(size, commands.shape[1]))

    def gap(row: str) -> str:
        gaps = graph.add("Abs", graph.add("Sub", command, graph.row(commands, row)))
        return graph.add("ReduceMax", gaps, axes=[1], keepdims=0)

    is_current = graph.add("Greater", gap(before), graph.add("Clip", gap(now), 0, SAME_COMMAND))
    return graph.add("Where", is_current, now, before)


def write_beyondmimic(problem: ClipSetup, clips: list[EmbeddedClip], path: Path) -> None:
    character, model = problem.assets.character, problem.config.model
    assert model
    robot, servos = character.mechanics, _rounded(servos_of(character))
    joints = joint_names(character, servos.joints)
    bodies = [character.bodies[own].name for own in robot.tracked]
    if any("," in name for name in (*joints, *bodies)):
        raise InputError(f"{model.path}: --format beyondmimic needs names without commas")
    if len(clips) > MAX_CLIPS:
        raise InputError(
            f"{model.path}: has {len(clips)} clips, and a file of --format beyondmimic holds at most "
            f"{MAX_CLIPS}. Choose some with --clip."
        )
    graph, terms = Graph(path), tracking_terms(problem)
    tracks = clip_tracks(problem, clips, servos.joints, list(robot.tracked))
    row = _row_finder(graph, clips, graph.add("Squeeze", "time_step", axes=[1]))
    now, size = row(0), sum(TERMS[name].size(len(joints)) for name in terms)
    commands = np.c_[tracks["joint_pos"], tracks["joint_vel"]]
    add_actions(graph, problem, clips, servos, _observed_row(graph, now, row(1), commands, size))
    for name, values in tracks.items():
        graph.row(values, now, name)
    listed = [
        {"name": clip.name, "frames": len(clip.times), "start_step": number * CLIP_STEPS}
        for number, clip in enumerate(clips)
    ]
    metadata = {
        "run_path": model.path.name if model.path else "",
        "joint_names": ",".join(joints),
        "joint_stiffness": _joined(servos.stiffness),
        "joint_damping": _joined(servos.damping),
        "default_joint_pos": _joined(servos.default),
        "action_scale": _joined(servos.scale),
        "command_names": "motion",
        "observation_names": ",".join(terms),
        "observation_history_lengths": _joined(np.ones(len(terms))),
        "anchor_body_name": character.bodies[robot.anchor].name,
        "body_names": ",".join(bodies),
        "actions_per_second": str(problem.config.physics.actions_per_second),
        **our_metadata(character, dict.fromkeys(terms, 1), listed),
    }
    shapes = {name: [1, *values.shape[1:]] for name, values in tracks.items()}
    sources = {"obs": [1, size], "time_step": [1, 1]}
    graph.save(sources, {"actions": [1, len(joints)], **shapes}, metadata, OPSET, IR_VERSION)


def beyondmimic_advice(problem: ClipSetup, clips: list[EmbeddedClip]) -> list[str]:
    """What the controller must be told."""
    lines, rate = [], problem.config.physics.actions_per_second
    if len(clips) > 1:
        starts = (f"{number * CLIP_STEPS} for {clip.name}" for number, clip in enumerate(clips))
        lines.append(f"Choose a clip with the controller's start_step: {', '.join(starts)}.")
    if rate != CONTROLLER_RATE:
        lines.append(
            f"warning: it must be run {rate} times a second, and motion_tracking_controller runs it "
            f"{CONTROLLER_RATE} times. Set the controller's update_rate to {rate}, or train with "
            f"ActionsPerSecond {CONTROLLER_RATE}."
        )
    return lines

"""A robot's policy as the folder that Unitree's runner reads."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.onnx_file import our_metadata
from deepmimic.deployment.servos import joint_names, servos_of
from deepmimic.deployment.terms import TERMS, UNITREE_NAMES
from deepmimic.deployment.unitree import CLIP_RATE, POLICY_FILE, SETTINGS_FILE, clip_file
from deepmimic.deployment.unitree_robots import has_g1_waist, known_motors
from deepmimic.export.onnx_graph import Graph, save_onnx
from deepmimic.export.robot_clips import (
    IR_VERSION,
    OPSET,
    EmbeddedClip,
    add_actions,
    clip_tracks,
    tracking_terms,
)
from deepmimic.export.walking import walking_graph
from deepmimic.runtime.inputs.robot_codings import ESTIMATED, ONBOARD
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import write_archive, write_text
from deepmimic.util.imports import import_extra

# The runner's frame is floor(action × step_dt × 50) in float32, where 0.02 is a little too small: a fifth of
# the actions would get the frame before their own. With this, none of the first million does.
CLIP_STEP_SECONDS = 0.02000001
NUDGE = 2.0**-16  # In rad/s. A float32 tells speeds of up to 256 rad/s apart by this much.


def _numbers(values: Array) -> list[float]:
    return [float(f"{value:.7g}") + 0.0 for value in values]


def _write_settings(
    character: Character,
    folder: Path,
    step_seconds: float,
    histories: Mapping[str, int],
    params: Mapping[str, dict[str, Any]],
    commands: dict[str, Any],
) -> None:
    """`params` has those of the terms that take any."""
    servos = servos_of(character)
    names = joint_names(character, servos.joints)
    motors = known_motors(names) or names
    numbers, gains = [motors.index(name) for name in names], np.zeros((2, len(motors)))
    gains[:, numbers] = servos.stiffness, servos.damping
    action = {"scale": _numbers(servos.scale), "offset": _numbers(servos.offset)}
    settings = {
        "joint_ids_map": numbers,
        "step_dt": step_seconds,
        "stiffness": _numbers(gains[0]),
        "damping": _numbers(gains[1]),
        "default_joint_pos": _numbers(servos.default),
        "commands": commands,
        "actions": {"JointPositionAction": {"clip": None, **action, "joint_ids": None}},
        "observations": {
            name: {
                "params": params.get(name, {}),
                "clip": None,
                "scale": [1.0] * TERMS[name].size(len(names)),
                "history_length": history,
            }
            for name, history in histories.items()
        },
    }
    yaml = import_extra("yaml", "Unitree's format", "robots")
    write_text(
        folder / SETTINGS_FILE, yaml.safe_dump(settings, sort_keys=False, default_flow_style=None)
    )


def _told_apart(commands: Array) -> Array:
    """In float32, with the last speed of each row that repeats an earlier one nudged until it does not."""
    rows, repeats = commands.astype(np.float32) + np.float32(0), Counter[bytes]()
    for row in rows:
        while count := repeats[key := row.tobytes()]:
            repeats[key] += 1
            row[-1] += count * max(NUDGE, abs(np.spacing(row[-1])))
        repeats[key] = 1
    return rows


def _check_clip_policy(problem: ClipSetup) -> None:
    model, rate = problem.config.model, problem.config.physics.actions_per_second
    assert model
    if set(ESTIMATED) & set(tracking_terms(problem)):
        raise InputError(
            f"{model.path}: needs an estimate of the robot's position and velocity, which Unitree's runner "
            f"does not make. Train with --observation_coding {ONBOARD}, or use --format beyondmimic."
        )
    if rate != CLIP_RATE:
        raise InputError(
            f"{model.path}: acts {rate} times a second, and Unitree's runner plays clips at {CLIP_RATE}. "
            f"Train with ActionsPerSecond {CLIP_RATE}."
        )


def write_unitree_clips(problem: ClipSetup, clips: list[EmbeddedClip], folder: Path) -> None:
    """The runner gives no frame number. So no two rows of the clips' files are alike, and the graph finds
    the one that `motion_command` repeats. That tells the clip too, and needs no clock."""
    _check_clip_policy(problem)
    character, graph = problem.assets.character, Graph(POLICY_FILE)
    servos = servos_of(character)
    links = [0, *(character.driven[joint] for joint in servos.joints)]
    tracks = clip_tracks(problem, clips, servos.joints, links)
    commands = _told_apart(np.c_[tracks["joint_pos"], tracks["joint_vel"]])
    tracks["joint_pos"], tracks["joint_vel"] = np.hsplit(commands, 2)
    histories = {UNITREE_NAMES.get(name, name): 1 for name in tracking_terms(problem)}
    size = sum(TERMS[name].size(len(servos.joints)) for name in histories)

    command = graph.add("MatMul", "obs", np.eye(size, commands.shape[1]))
    gaps = graph.add("ReduceL1", graph.add("Sub", command, commands), axes=[1], keepdims=0)
    add_actions(graph, problem, clips, servos, graph.add("ArgMin", gaps))
    listed = [{"name": clip.name, "frames": len(clip.times)} for clip in clips]
    metadata, actions = our_metadata(character, histories, listed), [1, len(servos.joints)]
    model = graph.model({"obs": [1, size]}, {"actions": actions}, metadata, OPSET, IR_VERSION)
    save_onnx(model, folder / POLICY_FILE)

    ends = np.cumsum([len(clip.times) for clip in clips])
    for clip, end in zip(clips, ends, strict=True):
        rows = slice(end - len(clip.times), end)
        arrays = {name: own[rows].astype(np.float32, order="C") for name, own in tracks.items()}
        write_archive(folder / clip_file(clip.name), {"fps": np.array([CLIP_RATE]), **arrays})
    params = {name: {"command_name": "motion"} for name in histories if name.startswith("motion_")}
    _write_settings(character, folder, CLIP_STEP_SECONDS, histories, params, {})


def write_unitree_walking(problem: ClipSetup, folder: Path) -> None:
    character, walking = problem.assets.character, walking_graph(problem, POLICY_FILE)
    histories = {name: history for name, (_, history) in walking.terms.items()}
    for key, value in our_metadata(character, histories, []).items():
        walking.model.metadata_props.add(key=key, value=value)
    save_onnx(walking.model, folder / POLICY_FILE)
    ranges = {key: list(pair) for key, pair in walking.ranges.items()}
    params: dict[str, dict[str, Any]] = {
        "velocity_commands": {"command_name": "base_velocity"},
        "gait_phase": {"period": walking.period},
    }
    step_seconds = 1 / problem.config.physics.actions_per_second
    commands = {"base_velocity": {"ranges": ranges}}
    _write_settings(character, folder, step_seconds, histories, params, commands)


def unitree_advice(problem: ClipSetup, clips: list[EmbeddedClip]) -> list[str]:
    """What the runner must be told."""
    character = problem.assets.character
    names = joint_names(character, servos_of(character).joints)
    files = " or ".join(str(clip_file(clip.name)) for clip in clips)
    motion = f", and its {files} as motion_file" if clips else ""
    lines = [f"In the robot's config.yaml, name this folder as policy_dir{motion}."]
    if not known_motors(names):
        lines.append(
            f"warning: {SETTINGS_FILE} numbers the motors in the order of the robot's file, as only the "
            "G1's and the Go2's numbers are known here. Compare joint_ids_map and the gains with your robot's."
        )
    if clips and not has_g1_waist(
        names, anchor := character.bodies[character.mechanics.anchor].name
    ):
        lines.append(
            "warning: Unitree's runner for the G1 takes joints 12 to 14 for the waist, which this robot's "
            f"are not. It needs a runner whose motion_anchor_ori_b is of {anchor}."
        )
    return lines

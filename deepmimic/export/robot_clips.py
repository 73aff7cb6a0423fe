"""A robot's clips as rows in an ONNX graph, and its policy as a function of `obs` and a row."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.editing import sample_poses
from deepmimic.anim.library import build_library
from deepmimic.anim.robot_frames import link_tracks
from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.onnx_file import MAX_FRAMES
from deepmimic.deployment.runner import chosen_clip
from deepmimic.deployment.servos import Servos
from deepmimic.export.onnx_graph import Graph
from deepmimic.runtime.inputs.balance import build_balance
from deepmimic.runtime.inputs.balanced_codings import onboard_columns
from deepmimic.runtime.inputs.clip_tables import build_tables, look_up, nearest_rows
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS
from deepmimic.runtime.inputs.robot_codings import BALANCED, ROBOT_OBSERVATIONS, sensor_sizes
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations

OPSET, IR_VERSION = 11, 6  # Those of BeyondMimic's own files.
LOOP_SECONDS = 10.0  # A clip that loops is repeated for this long.


class EmbeddedClip(NamedTuple):
    number: int  # Among the policy's clips.
    name: str
    times: Array  # Of its frames. The last is after its end, and serves every later action.


def check_tracking(problem: ClipSetup, form: str) -> None:
    """`form` is the word that --format took."""
    config = problem.config
    assert config.model
    for cause, found in {
        f"a robot's policy with {' or '.join(ROBOT_OBSERVATIONS)} observations": config.task.observation_coding
        not in ROBOT_OBSERVATIONS,
        "a character that was read from a robot's file": not problem.assets.character.robot,
        "a policy that sees no heights": config.ground.height_scan in HEIGHT_SCANS,
        "a policy with no goal": config.goal.goal,
    }.items():
        if found:
            raise InputError(f"{config.model.path}: --format {form} needs {cause}")


def _clip_names(problem: ClipSetup) -> list[str]:
    """Each can name a file on any system, and no two are alike."""
    stems = [Path(motion.name).stem for motion in problem.assets.motions]
    names = [re.sub(r"\W", "_", stem, flags=re.ASCII)[:100] or "clip" for stem in stems]
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{name}_{number}" for number, name in enumerate(names, 1)]


def embedded_clips(
    problem: ClipSetup, chosen: list[str] | None, seconds: float | None
) -> list[EmbeddedClip]:
    """All of them, or the `chosen` ones. Each goes to its end or, if it loops, for `seconds`."""
    assets, names, model = problem.assets, _clip_names(problem), problem.config.model
    assert model
    if seconds and problem.config.has_leads:
        raise InputError(
            f"{model.path}: its clips end standing, and --seconds would cut that off. "
            "Train with --loop_seconds to choose how long a loop lasts."
        )
    numbers = [chosen_clip(name, names, model.path) for name in chosen or names]
    clips, rate = [], problem.config.physics.actions_per_second
    for number in dict.fromkeys(numbers):
        if (motion := assets.motions[number]).loops and assets.library.turn[number]:
            raise InputError(f"{motion.name}: loops round a bend, so it cannot be embedded")
        length = (
            seconds or LOOP_SECONDS if motion.loops else min(motion.length, seconds or math.inf)
        )
        times = np.arange(math.ceil(length * rate - 1e-6) + 2) / rate
        clips.append(EmbeddedClip(number, names[number], times))
    if (frames := sum(len(clip.times) for clip in clips)) > MAX_FRAMES:
        raise InputError(
            f"{model.path}: its clips have {frames} frames, and an export holds at most {MAX_FRAMES}. "
            "Choose fewer with --clip, or use shorter ones."
        )
    return clips


def clip_tracks(
    problem: ClipSetup, clips: list[EmbeddedClip], joints: Array, links: list[int]
) -> dict[str, Array]:
    """The arrays of BeyondMimic's clips, with the clips end to end."""
    character, rate = problem.assets.character, problem.config.physics.actions_per_second
    tracks = []
    for clip in clips:
        library = build_library(character, [replace(problem.assets.motions[clip.number], weight=1)])
        poses = sample_poses(character, library, clip.times)
        tracks.append(link_tracks(character, poses, rate, joints, links))
    return {name: np.concatenate([own[name] for own in tracks]) for name in tracks[0]}


def tracking_terms(problem: ClipSetup) -> list[str]:
    """By BeyondMimic's names, in the order of `obs`."""
    sensors = sensor_sizes(problem.assets.character, problem.config.task.observation_coding)
    return ["command", *sensors, "actions"]


def _clocks(clips: list[EmbeddedClip]) -> tuple[Array, Array, Array]:
    """For each embedded frame: its clip, its time and its own number."""
    times = np.concatenate([clip.times for clip in clips])
    numbers = np.concatenate([np.full(len(clip.times), clip.number) for clip in clips])
    return numbers, times, np.arange(len(times))


def _table_rows(problem: ClipSetup, clips: list[EmbeddedClip]) -> list[Array]:
    """Of each of `ClipTables`' tables, with the clips end to end."""
    library = problem.assets.library
    tables = build_tables(problem.assets.character, library, problem.config.physics)
    clocks, found = _clocks(clips), []
    for table in (tables.expected, tables.features, tables.targets):
        found.append(np.zeros((len(clocks[0]), table.shape[1]), np.float32))
        look_up(tables, library, table, *clocks, found[-1], 0)
    return found


def _add_balance(
    graph: Graph, problem: ClipSetup, clips: list[EmbeddedClip], inputs: str, size: int, row: str
) -> tuple[str, str]:
    """`Balance.answer` for our observation of that `size`. Gives it with the signs, and what the targets gain."""
    character, library, physics = (
        problem.assets.character,
        problem.assets.library,
        problem.config.physics,
    )
    balance, clocks = build_balance(character, library, physics), _clocks(clips)
    rows, count = np.empty_like(clocks[2]), len(character.motors)
    nearest_rows(build_tables(character, library, physics), library, *clocks, rows)
    sensing, gains, stiffening, efforts = (graph.row(table[rows], row) for table in balance[:4])
    readings = np.eye(size)[:, onboard_columns(character, problem.config.task.observation_coding)]

    def product(vector: str, matrices: str) -> str:
        return graph.add("MatMul", vector, graph.add("Squeeze", matrices, axes=[0]))

    signs = product(graph.add("MatMul", inputs, readings), sensing)
    errors = graph.add("MatMul", inputs, readings[:, -2 * count : -count])
    added = graph.add("Add", product(signs, gains), efforts)
    added = graph.add("Sub", added, graph.add("Mul", stiffening, errors))
    added = graph.add("Min", graph.add("Max", added, balance.reach[0]), balance.reach[1])
    return graph.add("Concat", inputs, signs, axis=1), added


def add_actions(
    graph: Graph, problem: ClipSetup, clips: list[EmbeddedClip], servos: Servos, row: str
) -> None:
    """Add the output `actions`, for an `obs` that was made from that `row`."""
    character, policy = problem.assets.character, problem.policy(problem.spec())
    motors, order = character.motors, np.searchsorted(character.motors, servos.joints)
    default = servos.default[np.argsort(order)]
    expected, features, targets = _table_rows(problem, clips)
    linear, angular, angles, speeds = np.split(expected, [3, 6, 6 + len(character.driven)], axis=1)
    shifts = {
        "motion_anchor_pos_b": np.zeros(3),
        "motion_anchor_ori_b": -np.eye(3, 2).ravel(),
        "base_lin_vel": -linear,
        "base_ang_vel": -angular,
        "joint_pos": default - angles[:, motors],
        "joint_vel": -speeds[:, motors],
    }
    sizes = sensor_sizes(character, problem.config.task.observation_coding)
    rows = [np.broadcast_to(shifts[name], (len(targets), size)) for name, size in sizes.items()]
    # Our observation is obs @ matrix + rows[row]. The rows of the command, which repeats what the frame
    # tells, and of the last action stay zero.
    sensors, count = sum(sizes.values()), len(order)
    matrix = np.zeros((3 * count + sensors, sensors + features.shape[1]))
    first = sensors - 2 * count
    matrix[2 * count + np.arange(sensors), np.r_[:first, first + order, first + count + order]] = 1
    # The runner measures the root's velocities in its link's axes.
    axes = to_rotations(character.mechanics.links[0].axes).as_matrix()
    for name, start in zip(sizes, np.cumsum([0, *sizes.values()]), strict=False):
        if name.startswith("base_"):
            matrix[:, start : start + 3] = matrix[:, start : start + 3] @ axes.T

    inputs = graph.add("MatMul", "obs", matrix)
    inputs = graph.add("Add", inputs, graph.row(np.hstack([*rows, features]), row))
    added = None
    if problem.config.task.action_coding == BALANCED:
        inputs, added = _add_balance(graph, problem, clips, inputs, matrix.shape[1], row)
    outputs = graph.actions(policy, graph.normalized(policy, inputs))
    outputs = graph.add(
        "MatMul", outputs, np.diag(policy.action_deviation)[:, order] / servos.scale
    )
    if added:
        added = graph.add("MatMul", added, np.eye(count)[:, order] / servos.scale)
        outputs = graph.add("Add", outputs, added)
    following = (
        targets[:, servos.joints] + policy.action_mean[order] - servos.offset
    ) / servos.scale
    graph.add("Add", outputs, graph.row(following, row), name="actions")

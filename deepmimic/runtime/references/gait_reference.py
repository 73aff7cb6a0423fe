"""A reference that walks as it is told: a gait's cycles, blended for the command, on a steady clock.

All that it shows follows from the phase and the latest commands, which a robot's runner can supply.
"""

from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.dynamics import joint_torques, sway_slopes
from deepmimic.anim.gaits.grid import (
    CLIPS,
    FRAMES,
    GRID,
    carried,
    command_limits,
    grid_commands,
)
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.library import MotionLibrary
from deepmimic.anim.pose_changes import changes
from deepmimic.anim.robot import UPRIGHT
from deepmimic.anim.robot_speeds import target_leads
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.references.clip_reference import ClipReference, Playback, carry
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.errors import InputError
from deepmimic.util.rotations import heading
from deepmimic.util.vectors import quaternion_at

EASING_SECONDS = 0.5  # The reference follows the mean of the commands over this long.
# It takes full steps if the commands have asked it to move for the second of these within the first. So
# after a stop it steps on the spot for a while, since a robot needs those steps to lose its speed.
MEMORY_SECONDS, STARTING_SECONDS = 1.5, 0.3
TARGET_BLUR = 0.03  # Seconds.
DEAD_ZONE = 0.05  # A command counts as zero unless a part of it is larger.


class GaitTables(NamedTuple):
    """A row describes one moment of the gait, facing +X. `RowParts` has its columns."""

    limits: Array  # Of a command's three parts.
    cycles: Array  # (*GRID, actions of a cycle, row)
    stopping: Array  # (actions of a cycle, row): from stepping on the spot to standing.
    # (commands that are remembered, 4): their weights in the eased command's parts, and in the steps' size.
    easing: Array


class RowParts(NamedTuple):
    pose: slice
    velocity: slice
    targets: slice  # For the motors, under a zero action.
    lifts: slice  # Of the feet.
    # How far the centre of mass moves forward from the standing feet, as the root turns about its three
    # axes with Z up and as the steered joints do; and then likewise to the left.
    sway: slice


def row_parts(character: Character) -> RowParts:
    legs = legs_of(character)
    sizes = character.pose_size, character.velocity_size, len(character.driven), len(legs.feet)
    ends = np.cumsum([0, *sizes, 2 * (3 + len(legs.steered))]).tolist()
    return RowParts(*map(slice, ends, ends[1:]))


def _rows(character: Character, poses: Array, command: Array, physics: Physics) -> Array:
    """For one cycle in place, with a pose for each action."""
    rate = physics.actions_per_second
    seconds = np.full(len(poses), 1 / rate)
    series = np.array(
        [carried(np.roll(poses, -way, 0), command, way * seconds) for way in (-1, 0, 1)]
    )
    velocities = changes(character, series[0], series[2]) * rate / 2
    # A robot's servos are soft. Each needs an error to give its torque, which a policy is slow to learn.
    stiffness = np.array([character.bodies[body].stiffness or np.inf for body in character.driven])
    errors = joint_torques(character, series, 1 / rate, physics.gravity) / stiffness
    errors = (errors + np.roll(errors, -1, 0)) / 2
    targets = poses[:, 7:] + target_leads(character, rate) * velocities[:, 6:] + errors
    targets = scipy.ndimage.gaussian_filter1d(targets, TARGET_BLUR * rate, axis=0, mode="wrap")
    legs, up = legs_of(character), UPRIGHT.as_matrix()
    slopes = up.T[:2] @ sway_slopes(character, poses)
    sway = np.concatenate([slopes[..., 3:6] @ up, slopes[..., 6 + legs.steered]], axis=2)
    lifts = body_heights(character, poses)[:, legs.feet]
    return np.c_[poses, velocities, targets, lifts, sway.reshape(len(poses), -1)]


def gait_tables(character: Character, library: MotionLibrary, physics: Physics) -> GaitTables:
    if np.diff(library.first_frame).tolist() != [2, *[FRAMES + 1] * (CLIPS - 1)]:
        raise InputError("a policy that walks by command needs the gait that it was trained with")
    rate, period = physics.actions_per_second, float(library.length[0])
    clips, steps = library.poses[2:].reshape(CLIPS - 1, FRAMES + 1, -1), round(period * rate)
    limits, cycles = command_limits(clips, period), []
    for command, poses in zip(grid_commands(limits), clips, strict=True):
        in_place = carried(poses[:-1], command, -period * np.arange(FRAMES) / FRAMES)
        cycles.append(_rows(character, scipy.signal.resample(in_place, steps), command, physics))
    stopping = _rows(character, library.poses[:1], np.zeros(3), physics) - cycles[len(cycles) // 2]
    table = np.array(cycles, np.float32).reshape(*GRID, steps, -1)
    easing, latest = np.zeros((round(MEMORY_SECONDS * rate), 4)), round(EASING_SECONDS * rate)
    easing[-latest:, :3], easing[:, 3] = 1 / latest, 1 / (STARTING_SECONDS * rate)
    return GaitTables(limits, table, stopping.astype(np.float32), easing)


@inline
def _cell(value: float, limit: float, count: int) -> tuple[int, float]:
    place = (value / limit + 1) / 2 * (count - 1)
    low = min(max(int(place), 0), count - 2)
    return low, place - low


@kernel
def _blend(
    tables: GaitTables, playback: Playback, eased: Array, steps: Array, ids: Array, rows: Array,
    poses: Array, velocities: Array,
) -> None:  # fmt: skip
    for at, env in enumerate(ids):
        row, step, pose, velocity = rows[env], steps[at], poses[env], velocities[env]
        stopping, rest = tables.stopping[step], np.float32(1 - eased[env, 3])
        for column in range(len(row)):
            row[column] = rest * stopping[column]
        x, along_x = _cell(eased[env, 0], tables.limits[0], GRID[0])
        y, along_y = _cell(eased[env, 1], tables.limits[1], GRID[1])
        z, along_z = _cell(eased[env, 2], tables.limits[2], GRID[2])
        for corner in range(8):
            i, j, k = corner & 1, corner >> 1 & 1, corner >> 2
            share = np.float32(abs(1 - i - along_x) * abs(1 - j - along_y) * abs(1 - k - along_z))
            cycle = tables.cycles[x + i, y + j, z + k, step]
            for column in range(len(row)):
                row[column] += share * cycle[column]
        norm = np.sqrt(row[3] ** 2 + row[4] ** 2 + row[5] ** 2 + row[6] ** 2)
        for column in range(len(pose)):
            pose[column] = row[column] / norm if 3 <= column < 7 else row[column]
        for column in range(len(velocity)):
            velocity[column] = row[len(pose) + column]
        pose[0] = pose[2] = 0.0
        offset = playback.offset[env, 0], 0.0, playback.offset[env, 2]
        carry(pose, velocity, playback.yaw[env], offset, 1.0)


@kernel
def _remember(easing: Array, asked: Array, ids: Array, history: Array, eased: Array) -> None:
    """Add each command to its history, with a 1 after it if it asks to move, and weigh them."""
    for env in ids:
        past, command = history[env], asked[env]
        moves = max(abs(command[0]), abs(command[1]), abs(command[2])) > DEAD_ZONE
        for part in range(4):
            latest = (command[part] if part < 3 else 1.0) if moves else 0.0
            total = easing[-1, part] * latest
            for step in range(1, len(past)):
                past[step - 1, part] = past[step, part]
                total += easing[step - 1, part] * past[step, part]
            past[-1, part], eased[env, part] = latest, total
        eased[env, 3] = min(eased[env, 3], 1.0)


@kernel
def _face(poses: Array, ids: Array, yaws: Array) -> None:
    for env in ids:
        yaws[env] = heading(quaternion_at(poses[env], 3))


class GaitReference(ClipReference):
    """It stays at its character and faces as that does. The clip of a start only gives the first command."""

    def __init__(
        self,
        character: Character,
        library: MotionLibrary,
        size: int,
        physics: Physics,
        ground: Ground = FLOOR,
    ) -> None:
        super().__init__(character, library, size, physics=physics, ground=ground)
        self.tables = tables = gait_tables(character, library, physics)
        self.cycle_steps, width = tables.stopping.shape
        self.asked = np.zeros((size, 3))  # Within the limits. It counts from the next action on.
        self.history, self.eased = np.zeros((size, *tables.easing.shape)), np.zeros((size, 4))
        self._rows = np.zeros((size, width), np.float32)
        self.targets, self.lifts, self.sway = (
            self._rows[:, part] for part in row_parts(character)[2:]
        )
        self._commands = np.vstack([np.zeros(3), grid_commands(tables.limits)])

    def rows(self) -> tuple[Array, ...]:
        """What it keeps of each character, beyond a player of clips."""
        return self.asked, self.history, self.eased, self._rows

    def at_rest(self, ids: Array) -> Array:
        return ids[self.eased[ids, 3] == 0]

    def _hold(self, ids: Array, commands: Array) -> None:
        self.asked[ids] = commands
        _remember(self.tables.easing, self.asked, ids, self.history, self.eased)
        self.history[ids] = self.history[ids, -1:]
        self.eased[ids] = self.history[ids, -1]

    def hold(self, ids: Array, commands: Array) -> None:
        """Go on as if those had always been the commands, as a runner does with its first."""
        self._hold(ids, commands)
        self._show(ids, None)

    def start(
        self, ids: Array, clips: Array | int, times: Array | float, yaws: Array | float = 0.0
    ) -> None:
        self._hold(ids, self._commands[clips])
        super().start(ids, clips, np.round(np.multiply(times, self.rate)) / self.rate, yaws)

    def _steps(self, ids: Array) -> Array:
        return np.rint(self.time[ids] * self.rate).astype(np.int64) % self.cycle_steps

    def _update(self, ids: Array, seconds: float, poses: Array, *anchoring: bool) -> None:
        moves, turns, at_once = anchoring
        if seconds:
            self.time[ids] += seconds
            _remember(self.tables.easing, self.asked, ids, self.history, self.eased)
        self.phase[ids] = self._steps(ids) / self.cycle_steps
        if seconds or (at_once and moves):
            self.playback.offset[ids, ::2] = poses[ids, :3:2]
        if seconds or (at_once and turns):
            _face(poses, ids, self.playback.yaw)

    def _sample(self, ids: Array) -> None:
        clock = self.tables, self.playback, self.eased, self._steps(ids)
        _blend(*clock, ids, self._rows, self.state.pose, self.state.velocity)

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        raise InputError("a policy that walks by command has no clip to look ahead in")

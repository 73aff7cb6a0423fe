"""The humanoid standing, turning, walking and running on command, made from three clips."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.footing import reach
from deepmimic.anim.bodies.layout import (
    ARMS,
    CHEST,
    LEGS,
    body_size,
    has_humanoid_layout,
    leg_metres,
)
from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import JOINT, posed
from deepmimic.anim.live.steering import Command, Pace, Stride, aim_of, following, pace_of
from deepmimic.anim.live.timeline import smoothstep
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import changes, moved, turned
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

# Lengths and speeds here are at the stock humanoid's size. A `Gait` takes and gives its character's own.
PHASES, IDLE_RATE = 48, 30
STANCE_PHASES = 26  # Of those, a walk's foot stands for so many.
KNEE_LIFT = 0.45  # Radians at the hip, when stepping in place.
LEAST_LIFT = 0.4  # The share of that which is kept at any speed, to clear bumps.
ROUGH_LIFT = 0.8  # And the share that a walk adds on the roughest ground.
SIDE_CROUCH = 0.07  # Metres that the hips sink for each m/s sideways.
GRAVITY = 9.8


class Cycles(NamedTuple):
    """Changes from standing, through one cycle that begins as the right foot lands."""

    stand: Array  # (1, pose size)
    # (PHASES + 1, walk and run and stepping in place and walk backwards, velocity size)
    tables: Array
    strides: Array  # (2,): metres a cycle, of the walk and the run.
    size: float  # The character's.
    idle: Array  # (frames, velocity size): a loop at IDLE_RATE, whose last frame is its first.
    pace: Pace
    kept: Array  # (velocity size,): 1 for what a run keeps whole when its strides are shortened.

    @property
    def top_speed(self) -> float:
        """In the character's own m/s."""
        return self.pace.speeds[-1] * self.size


def gait_cycles(
    character: Character, stand: Motion, walk: Motion, run: Motion, pace: Pace | None
) -> Cycles:
    """The clips travel along +X. Without a `pace`, they keep their own."""
    phases, rest = np.linspace(0, 1, PHASES + 1), stand.poses[:1]
    tables = np.zeros((len(phases), 4, character.velocity_size))
    strides = np.array([motion.poses[-1, 0] - motion.poses[0, 0] for motion in (walk, run)])
    for index, motion in enumerate((walk, run)):
        poses = poses_at(character, close_seam(character, motion), phases * motion.length)
        poses[:, :3] -= np.outer(phases, (poses[-1, :3] - poses[0, :3]) * [1, 0, 1])
        tables[:, index] = changes(character, rest, poses)
    for side, sign in (("left", 1), ("right", -1)):
        swing = KNEE_LIFT * smoothstep(1.15 * sign * np.sin(2 * np.pi * phases))
        for joint, axis, share in (("hip", 2, 1), ("knee", 0, -2), ("ankle", 2, 1)):
            at = character.skeleton.velocity_index[character.body_id(f"{side}_{joint}")]
            tables[:, 2, at + axis] = share * swing
    # Played in reverse, with each foot standing in the same phases as before.
    tables[:, 3] = tables[(STANCE_PHASES - np.arange(PHASES + 1)) % PHASES, 0]
    size = body_size(character) if has_humanoid_layout(character) else 1.0
    times = np.linspace(0, stand.length, max(round(stand.length * IDLE_RATE), 1) + 1)
    idle = changes(character, rest, poses_at(character, stand, times))
    cadences = 1 / np.array([walk.length, run.length])
    kept, starts = np.zeros(character.velocity_size), character.skeleton.velocity_index
    if not pace:
        pace = pace_of(strides / size * cadences, cadences)
        for upper_arm, _, hand in ARMS:
            kept[starts[upper_arm] : starts[hand]] = 1
    return Cycles(rest, tables, strides / size, size, idle, pace, kept)


def _looked_up(table: Array, places: Array) -> Array:
    """Straight between its rows."""
    between, rows = np.modf(places)
    before, after = table[rows.astype(int)], table[rows.astype(int) + 1]
    return before + between.reshape(-1, *[1] * (table.ndim - 1)) * (after - before)


def _turn_joint(character: Character, poses: Array, body: int, turns: Array) -> None:
    """By (n, 3) rotation vectors in its parent's axes, or for the root in the world's."""
    at = character.skeleton.pose_index[body] if body else 3
    own = to_rotations(poses[:, at : at + 4])
    poses[:, at : at + 4] = (own.from_rotvec(turns) * own).as_quat(scalar_first=True)


def straightened(character: Character, motion: Motion, pelvis: float, chest: float) -> Motion:
    """With those two leaning back by so many radians more. The legs move as they did."""
    poses, backwards = motion.poses.copy(), np.array([0.0, 0.0, 1.0])
    hinge = to_rotations(poses[:, 3:7]).apply(backwards)
    _turn_joint(character, poses, 0, pelvis * hinge)
    _turn_joint(character, poses, CHEST, chest * backwards)
    for thigh, *_ in LEGS:
        _turn_joint(character, poses, thigh, -pelvis * backwards)
    return replace(motion, poses=poses)


class Gait:
    """A source that begins by facing +X. Its future is planned afresh from `command` each time."""

    def __init__(self, character: Character, cycles: Cycles, rate: int, speed: float = 0.0) -> None:
        self._character, self._cycles, self._rate = character, cycles, rate
        self.command = Command(speed=speed)
        self.roughness = 0.0  # Of the ground ahead, from 0 to 1.
        self.top_speed = cycles.top_speed
        start = Stride(forward=min(speed, self.top_speed) / cycles.size, stepping=float(speed > 0))
        self._frame, self._plan = 0, [start]

    @property
    def speed(self) -> float:
        return self._plan[0].speed * self._cycles.size

    @property
    def forward_speed(self) -> float:
        return self._plan[0].forward * self._cycles.size

    @property
    def heading(self) -> float:
        """The way that it faces."""
        return self._plan[0].heading - self._plan[0].twist

    @property
    def course(self) -> float:
        """The way that it goes, or is about to."""
        now = self._plan[0]
        moving = now.speed > 0.1
        return now.heading + math.atan2(now.leftward, now.forward) if moving else self.command[0]

    def _strides(self, times: Array) -> list[Stride]:
        frame = round(times[0] * self._rate)
        plan, travelled = [self._plan[frame - self._frame]], 0.0
        (heading, speed, distance, facing), size = self.command, self._cycles.size
        pace = self._cycles.pace
        aim = aim_of(Command(heading, speed / size, distance / size, facing), pace.speeds[-1])
        for _ in times[1:]:
            plan.append(following(plan[-1], pace, aim, self.roughness, travelled, 1 / self._rate))
            travelled += plan[-1].speed / self._rate
        self._frame, self._plan = frame, plan
        return plan

    def _spread_feet(self, poses: Array, spreads: Array, leftward: Array) -> None:
        """Move the (right, left) feet outwards, at the heights that they have. The poses face +X."""
        character, leg = self._character, leg_metres(self._character)
        state = posed(character, poses)
        # Enough for the widest step at that speed, or else for the present one.
        widest = np.abs(spreads).max(axis=0)
        sinking = np.hypot(SIDE_CROUCH * leftward, (widest + 0.15 * leg) * widest / (2 * leg))
        state.pose[:, 1] -= sinking
        for (thigh, _, foot), aside in zip(LEGS, (spreads[0], -spreads[1]), strict=True):
            hips, goals = (state.bodies[:, at, JOINT : JOINT + 3].copy() for at in (thigh, foot))
            hips[:, 1] -= sinking
            goals[:, 2] += aside
            # No blur over time, or a frame would depend on where the window begins.
            reach(character, state, thigh, hips, goals, state.bodies[:, foot], 1.0)
        poses[:] = state.pose

    def poses(self, times: Array) -> Array:
        plan, character = self._strides(times), self._character
        x, z, heading, turn_rate, twist, forward, gain, leftward, _, *steps = np.array(plan).T
        phase, stepping, rough, left, right = steps
        stand, tables, strides, build, idle, pace, kept = self._cycles
        running = smoothstep((forward - pace.running[0]) / (pace.running[1] - pace.running[0]))
        stride = strides[0] + running * (strides[1] - strides[0])
        size = forward / [pace.cadence(own.forward, own.leftward) for own in plan] / stride
        lift = smoothstep(stepping) * np.maximum(
            (1 - running) * (1 - np.abs(size)), LEAST_LIFT + ROUGH_LIFT * rough * (1 - running)
        )
        weights = np.array([size.clip(0) * (1 - running), size * running, lift, (-size).clip(0)])
        rows = _looked_up(tables, phase * PHASES)
        change = np.einsum("kn,nkv->nv", weights, rows)
        if running.any():
            change += np.outer(running * (1 - size), kept) * rows[:, 1]
        if stepping.min() < 1:
            idling = _looked_up(idle, times * IDLE_RATE % (len(idle) - 1))
            change += smoothstep(1 - stepping)[:, None] * idling
        # Lean into bends, and into changes of speed.
        change[:, 3] -= 0.7 * build * forward * turn_rate / GRAVITY
        change[:, 5] -= 0.4 * build * gain / GRAVITY
        poses = moved(character, stand, change)
        if np.abs([left, right]).max() > 1e-5:
            self._spread_feet(poses, build * np.array([right, left]), build * leftward)
        if np.abs(twist).max() > 1e-5:
            _turn_joint(character, poses, CHEST, np.outer(twist, [0, -1, 0]))
        poses = turned(poses, heading)
        lowest = body_heights(character, poses).min(axis=1)
        poses[:, 0] += build * x
        poses[:, 1] -= lowest - running * lowest.clip(0)  # Only a run leaves the ground.
        poses[:, 2] += build * z
        return poses

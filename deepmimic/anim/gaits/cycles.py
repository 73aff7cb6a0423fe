"""Warping clips to commands: each foot stands still on the command's path, and the body sways over the feet."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.arms import with_clear_arms
from deepmimic.anim.gaits.grid import (
    FRAMES,
    carried,
    grid_commands,
    in_space,
    on_ground,
    travel,
)
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.gaits.style import Style, StyleClip, style_clips
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.jacobians import body_axes, moved_by
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import rest_bodies, zero_pose
from deepmimic.anim.retarget.robot.pose_solver import Goals, PoseSolver
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_quaternions, to_rotations

GRAVITY = 9.81
# A cycle lasts this many times √(leg / g) by default: 0.72 s for a G1. That is quicker than a person's
# stroll, as short steps are easier to balance.
PERIOD = 2.8
LEAST_LIFT = 0.13  # Of a leg's length, so that a foot which cannot see the ground clears its bumps.
# The longest that a leg gets: over its usual length, or over its straight one if that is more.
REACH, STRETCH = 1.02, 0.9
LOWEST = 0.75  # Of the standing height.
# The feet keep this share of their distance: of that at rest when they walk, and of that in turn when they
# step sideways. The second number, as a share of a leg's length, is always enough.
LEAST_WIDTH, AMPLE_WIDTH = 0.75, 0.25
ARM_ROOM = 0.11  # Of a leg's length, between the arms and the legs.
MOST_TURN = 3.0  # Radians in a cycle.
ROLL = 0.5  # How much of the clip's roll from heel to toe is kept.
TRANSFER = 0.1  # The share of a cycle in which a foot takes the weight, or gives it up.
STYLE_SPREAD = 0.3  # m/s from a clip's own velocity, at which it counts half.
STANDING_SHARE = (
    0.4  # Of the episodes, those that start from standing. The rest start straight and slow.
)
_PHASES = np.arange(FRAMES) / FRAMES
_CENTER = slice(CENTER, ROTATION)


class Walker:
    """A character at rest in its default pose, and its legs."""

    def __init__(self, character: Character) -> None:
        self.character, self.legs = character, legs_of(character)
        self.feet, self.hips = self.legs.feet, self.legs.hips
        self.standing = zero_pose(character)
        self.standing[7:] = character.mechanics.column("default_angle")[character.driven]
        self.standing[1] -= body_heights(character, self.standing[None]).min()
        self.bodies = posed(character, self.standing[None]).bodies[0]

        self.places = self.legs.places(self.bodies)
        joints = self.bodies[
            np.take(character.driven, np.flatnonzero(self.legs.in_legs)), JOINT:CENTER
        ]
        ends = self.bodies[self.hips[0], JOINT:CENTER], self.places[0]
        own = moved_by(character)[self.feet[0], self.legs.in_legs]
        self.longest = np.add(*(np.linalg.norm(joints[own] - end, axis=1) for end in ends)).max()

    def leg_lengths(self, bodies: Array) -> Array:
        hips = bodies[..., self.hips, JOINT:CENTER]
        return np.linalg.norm(self.legs.places(bodies) - hips, axis=-1)

    @property
    def usual_period(self) -> float:
        return PERIOD * math.sqrt(self.leg_lengths(self.bodies).mean() / GRAVITY)


def _style_for(walker: Walker, clips: list[StyleClip], command: Array, period: float) -> Style:
    """The nearest clips count most. Their swing grows with the stride, and turns over for a walk backwards."""
    velocity, styles = complex(*command[:2]), []
    # The trunk stays steady, as the gyroscope is on it.
    free = ~walker.legs.balances
    for style, stride, *_ in clips:
        share, middle = np.clip((velocity * period / stride).real, -1, 1), style.angles.mean(axis=0)
        angles, forward = middle + share * free * (style.angles - middle), max(share, 0)
        pitches = ROLL * forward * style.pitches
        styles.append(style._replace(angles=angles, lean=forward * style.lean, pitches=pitches))
    weights = [
        clip.weight / (1 + (abs(clip.velocity - velocity) / STYLE_SPREAD) ** 4) for clip in clips
    ]
    return Style(*(np.average(values, 0, weights) for values in zip(*styles, strict=True)))


def _balanced(supports: Array, command: Array, period: float, height: float) -> Array:
    """(FRAMES,): the centre of mass of an inverted pendulum that bears on those places, cycle after cycle."""
    rates = 2 * np.pi * np.fft.fftfreq(FRAMES, period / FRAMES) + command[2]
    leaning = 1j * command[2] * complex(*command[:2]) * height / GRAVITY  # Into a bend.
    return np.fft.ifft(np.fft.fft(supports + leaning) / (1 + rates**2 * height / GRAVITY))


def _plan(
    walker: Walker, style: Style, command: Array, period: float
) -> tuple[Array, Array, Array, Array]:
    """A cycle in place: poses whose legs are yet to be fitted, and the feet's places, lifts and rotations."""
    character, feet, shares = walker.character, walker.feet, style.swing_shares
    poses = np.tile(walker.standing, (FRAMES, 1))
    poses[:, 7:] = style.angles
    lean = Rotation.from_rotvec([0, 0, style.lean])
    poses[:, 3:7] = to_quaternions(lean * to_rotations(poses[0, 3:7]))
    bodies = posed(character, poses).bodies
    center = character.skeleton.mass_share @ bodies[..., _CENTER].mean(axis=0)

    since = (_PHASES[:, None] - np.angle(style.swings) / (2 * np.pi) + shares / 2) % 1  # Lift-off.
    swing = np.minimum(since / shares, 1)
    # A foot is where the body's path is that much later. While it stands, that time stays the same.
    later = period * (swing**2 * (3 - 2 * swing) - since - (1 - shares) / 2)
    path, yaws = travel(command, later)
    loads = (np.minimum(since - shares, 1 - since) / TRANSFER).clip(1e-6, 1)

    rest = on_ground(walker.places)
    sides = np.sign(rest.imag)
    homes = rest.real + 1j * sides * np.maximum(
        sides * style.sides, LEAST_WIDTH * sides * rest.imag
    )
    twins = np.abs(rest[:, None] - rest.conj()).argmin(axis=1)
    lengths = walker.leg_lengths(bodies).mean()
    narrowest = np.minimum(LEAST_WIDTH * sides * (homes - homes[twins]).imag, AMPLE_WIDTH * lengths)
    for _ in range(4):  # Set the feet wide enough not to cross, and under the body.
        places = path + homes * np.exp(1j * yaws)
        supports = np.average(places, 1, loads)
        roots = _balanced(supports, command, period, center[1]) - on_ground(center)
        gaps = (sides * (places - places[:, twins]).imag).min(axis=0)
        homes = homes + 0.5j * sides * np.maximum(narrowest - gaps, 0) - roots.mean()

    lifts = np.maximum(style.lifts, LEAST_LIFT * lengths) * np.sin(np.pi * swing) ** 1.5
    goals = in_space(places, walker.places[:, 1] + lifts)
    hips = bodies[:, walker.hips, JOINT:CENTER] - poses[:, None, :3]
    spans = np.abs(places - on_ground(hips) - roots[:, None])
    reach = max(
        REACH * min(lengths, walker.leg_lengths(walker.bodies).mean()), STRETCH * walker.longest
    )
    highest = goals[..., 1] + np.sqrt(np.maximum(reach**2 - spans**2, 0)) - hips[..., 1]
    poses[:, :3] = in_space(roots, min(highest.min(), style.height, walker.standing[1]))
    angles = np.stack([yaws, style.pitches], axis=-1).reshape(-1, 2)
    turns = Rotation.from_euler("YZ", angles).as_matrix().reshape(FRAMES, -1, 3, 3)
    return poses, goals, lifts, turns @ body_axes(rest_bodies(character)[feet])


def _with_legs(walker: Walker, poses: Array, places: Array, lifts: Array, turns: Array) -> Array:
    character, feet, legs = (
        walker.character,
        walker.feet,
        7 + np.flatnonzero(walker.legs.in_legs),
    )
    ones = np.ones((len(poses), 1 + len(feet)))
    goals = Goals(
        np.r_[0, feet],
        np.hstack([to_rotations(poses[:, 3:7]).as_matrix()[:, None], turns]),
        ones * np.r_[1e5, 20 * walker.legs.has_ankles],
        np.vstack([np.zeros(3), walker.legs.points]),
        np.hstack([poses[:, None, :3], places]),
        (ones * np.r_[1e6, np.full(len(feet), 3e3)])[..., None].repeat(3, 2),
    )
    # Neighbouring rows may be of different cycles, so nothing ties them: no smoothing, and no top speed.
    solver, poses = PoseSolver(character, 1e-3), poses.copy()
    for steps in (9, 5):
        poses[:, legs] = solver.solve(poses, goals, [0.0] * steps, collides=False)[:, legs]
        # A foot that is tilted reaches lower.
        goals.places[:, 1:, 1] += lifts - body_heights(character, poses)[:, feet]
    return poses


def gait_clips(
    walker: Walker, motions: list[Motion], limits: Array, periods: Sequence[float]
) -> list[Motion]:
    """The clips of `gaits.grid`, in the style of `motions`, for the first of `periods` that the legs allow."""
    character, commands = walker.character, grid_commands(limits)
    clips = [clip for motion in motions for clip in style_clips(character, walker.legs, motion)]
    for period in periods:
        plans = [
            _plan(walker, _style_for(walker, clips, own, period), own, period) for own in commands
        ]
        lowest = min(poses[0, 1] for poses, *_ in plans)
        if lowest > LOWEST * walker.standing[1] and limits[2] * period < MOST_TURN:
            break
    else:
        raise InputError(
            f"{character.name}: cannot reach the steps that {limits[0]:g} m/s forward, {limits[1]:g} m/s "
            f"sideways and {limits[2]:g} rad/s take with a cycle of {periods[-1]:g} s. "
            "Lower --max_command or --gait_period."
        )
    poses = _with_legs(walker, *map(np.concatenate, zip(*plans, strict=True)))
    cycles = poses.reshape(len(commands), FRAMES, -1)
    cycles = with_clear_arms(character, cycles, ARM_ROOM * walker.longest)[:, np.r_[:FRAMES, 0]]
    times, gentle = (
        np.linspace(0, period, FRAMES + 1),
        (np.abs(commands) < 0.6 * limits).all(axis=1),
    )
    weights = (1 - STANDING_SHARE) * gentle / gentle.sum()
    return [
        Motion("standing", times[[0, -1]], np.tile(walker.standing, (2, 1)), True, STANDING_SHARE),
        *(
            Motion(f"gait {command}", times, carried(cycle, command, times).round(6), True, weight)
            for command, cycle, weight in zip(commands, cycles, weights.tolist(), strict=True)
        ),
    ]

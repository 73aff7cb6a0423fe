"""What a gait takes from a clip: when and how the feet step, and how the rest of the body moves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.editing import best_cycle, body_twins, mirror, poses_at
from deepmimic.anim.gaits.grid import FRAMES, in_space, on_ground
from deepmimic.anim.gaits.legs import Legs
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import changes, moved, turned, yaw_from
from deepmimic.anim.poses import rest_bodies, zero_pose
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

CYCLE_SECONDS = 0.3, 2.0  # The lengths that are looked for in a clip that does not loop.
LEAST_SPEED = 0.1  # m/s
SAMPLES = 5 * FRAMES  # Of a cycle, while it is measured.
FIRST_SWING = 0.25  # The phase at which the first foot is halfway through its step.
SWING_SHARES = 0.25, 0.45  # Of a cycle. With more, a biped would have to leave the ground.
_PHASES = np.arange(SAMPLES) / SAMPLES


class Style(NamedTuple):
    """Each field can be averaged over clips. Rows over a cycle have FRAMES."""

    angles: Array  # (FRAMES, joints)
    lean: Array  # Radians by which the root's nose is up.
    height: Array  # Of the root.
    pitches: Array  # (FRAMES, feet): radians by which the toes are up.
    swings: Array  # (feet,): exp(2π i × the phase at the middle of the step).
    swing_shares: Array  # (feet,), of a cycle.
    lifts: Array  # (feet,), in metres.
    sides: Array  # (feet,): metres to the left of the root.


class StyleClip(NamedTuple):
    style: Style
    stride: complex  # The travel of one cycle.
    velocity: complex
    weight: float


def _in_place(character: Character, motion: Motion, span: Array) -> tuple[Array, complex]:
    """SAMPLES poses of that cycle, without its travel, its turn and its seam; and its stride."""
    shares = np.r_[_PHASES, 1]
    poses = poses_at(character, motion, span[0] + shares * (span[1] - span[0]))
    yaws = np.unwrap([yaw_from(zero_pose(character), pose) for pose in poses])
    yaws = yaws.mean() + (shares - 0.5) * (yaws[-1] - yaws[0])
    places = np.r_[0, np.cumsum(np.diff(on_ground(poses)) * np.exp(-1j * yaws[1:]))]
    poses = turned(poses, -yaws)
    poses[:, :3] = in_space(places, poses[:, 1])
    seam = changes(character, poses[-1:], poses[:1])
    return moved(character, poses, shares[:, None] * seam)[:-1], complex(places[-1])


def _foot_speeds(character: Character, legs: Legs, poses: Array, stride: complex) -> Array:
    """(SAMPLES, feet), along the travel and as shares of the body's."""
    places = on_ground(legs.places(posed(character, poses).bodies)) / stride
    return 1 + (np.roll(places, -1, 0) - np.roll(places, 1, 0)).real * SAMPLES / 2


def _swings(speeds: Array) -> Array:
    return np.exp(1j * np.angle(np.exp(2j * np.pi * _PHASES) @ speeds))


def _cycle(character: Character, legs: Legs, motion: Motion) -> tuple[Array, complex, float]:
    """One step of each foot, in place and in phase; its stride; and its seconds."""
    span = np.array(
        (0, motion.length) if motion.loops else best_cycle(character, motion, *CYCLE_SECONDS)
    )
    poses, stride = _in_place(character, motion, span)
    if (speed := abs(stride) / np.ptp(span)) < LEAST_SPEED:
        raise InputError(
            f"{motion.name}: a walk's style comes from a clip that travels, at {LEAST_SPEED:g} m/s or more. "
            f"From {span[0]:.1f} s to {span[1]:.1f} s, where it repeats best, this one makes {speed:.2f}."
        )
    spectrum = np.abs(np.fft.rfft(_foot_speeds(character, legs, poses, stride), axis=0))
    span[1] = span[0] + np.ptp(span) / (1 + spectrum[1:].sum(axis=1).argmax())
    poses, stride = _in_place(character, motion, span)
    speeds = _foot_speeds(character, legs, poses, stride)
    if (speeds.min(axis=0) > 0.5).any():
        raise InputError(
            f"{motion.name}: a walk's style comes from steps, and here a foot only slides"
        )
    first = np.angle(_swings(speeds)[0]) / (2 * np.pi)
    return np.roll(poses, round((FIRST_SWING - first) * SAMPLES), axis=0), stride, np.ptp(span)


def _measured(character: Character, legs: Legs, poses: Array, stride: complex) -> Style:
    bodies, speeds = posed(character, poses).bodies, _foot_speeds(character, legs, poses, stride)
    feet, turns = legs.feet, body_axes(bodies) @ body_axes(rest_bodies(character)).mT
    pitches, heights = np.arcsin(turns[..., 1, 0]), body_heights(character, poses)[:, feet]
    # A foot is flat in the middle of its stance.
    standing = np.exp(-np.square(speeds / 0.2)) + 1e-9
    flat = (standing * pitches[:, feet]).sum(axis=0) / standing.sum(axis=0)
    return Style(
        scipy.signal.resample(poses[:, 7:], FRAMES),
        pitches[:, 0].mean(),
        poses[:, 1].mean() - heights.min(),
        scipy.signal.resample(pitches[:, feet] - flat, FRAMES),
        _swings(speeds),
        (speeds > 0.5).mean(axis=0).clip(*SWING_SHARES),
        np.ptp(heights, axis=0),
        on_ground(legs.places(bodies)).imag.mean(axis=0) - on_ground(poses).imag.mean(),
    )


def _is_symmetric(character: Character) -> bool:
    try:
        body_twins(character)
    except InputError:
        return False
    return True


def style_clips(character: Character, legs: Legs, motion: Motion) -> list[StyleClip]:
    """The clip's, and that of its mirror image half a cycle on, so that neither side limps."""
    poses, stride, seconds = _cycle(character, legs, motion)
    cycles = [(poses, stride)]
    if _is_symmetric(character):
        image = mirror(character, replace(motion, times=_PHASES, poses=poses)).poses
        cycles.append((np.roll(image, SAMPLES // 2, axis=0), stride.conjugate()))
    clips = [
        StyleClip(_measured(character, legs, *cycle), cycle[1], cycle[1] / seconds, motion.weight)
        for cycle in cycles
    ]
    if (np.abs(clips[0].style.swings - clips[-1].style.swings) > np.sqrt(2)).any():
        raise InputError(
            f"{motion.name}: a walk's style comes from a clip whose left and right feet step in turn, "
            "as in a walk or a trot"
        )
    return clips

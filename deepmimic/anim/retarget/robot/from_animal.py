"""From a take of an animal, or of another robot, to a clip of a robot on four legs."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.editing import restore_travel
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.canonical_frames import UP, frame_from
from deepmimic.anim.retarget.report import Report
from deepmimic.anim.retarget.robot.animals import Animal, Gait, read_gait
from deepmimic.anim.retarget.robot.fitting import RATE, fit_robot
from deepmimic.anim.retarget.robot.legs import RIGHT
from deepmimic.anim.retarget.robot.limbs import Limbs
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.smoothing import smoothed

# A paw stands if it is this low and this slow, in heights of the hips, plus a share of the pace.
LOW, SLOW, PACE_SHARE = 0.06, 0.8, 0.3
HEADING_SECONDS = 0.25  # Over which the swaying of the trunk is left out of its heading.


def _planted(gait: Gait, height: float, frame_time: float) -> Array:
    """(frames, 4)"""
    pace, speeds = (
        np.linalg.norm(np.gradient(own, frame_time, axis=0)[..., ::2], axis=-1)
        for own in (gait.middle[:, None], gait.paws)
    )
    planted = stands(gait.paws[..., 1], speeds, LOW * height, SLOW * height + PACE_SHARE * pace)
    low = gait.paws[..., 1] < LOW * height
    return planted if planted.sum() > 0.3 * low.sum() else low  # On a treadmill none is ever still.


def _paws(gait: Gait, limbs: Limbs, heading: Rotation) -> Array:
    """(frames, 4, 3): each moves as the animal's does, about the place where the robot's stands."""
    axes = heading.as_matrix()
    usual = ((gait.paws - gait.middle[:, None]) @ axes).mean(axis=0)
    return gait.paws + ((limbs.feet - usual) * [1, 0, 1]) @ axes.mT


def fit_to_animal(
    robot: Character, limbs: Limbs, animal: Animal, report: Report
) -> tuple[Motion, Gait, list[str]]:
    """The clip, the gait that it follows, and lines on how it fits. The knees are the robot's own affair."""
    rig = animal.branches.rig
    if rig.frames < 2:
        raise InputError(f"{rig.source}: has only one frame")
    report.conclusions += [f"take: {rig.take}"] if rig.take else []
    step = min(max(int(1.01 / (RATE * rig.frame_time)), 1), rig.frames - 1)
    rig = replace(rig.select(slice(None, None, step)), frame_time=step * rig.frame_time)
    radii = [leg.foot.radius for leg in limbs.legs.values()]
    # A robot may rest on straight legs, but cannot step on them.
    height = min(float(np.mean(radii - limbs.feet[:, 1])), 0.85 * limbs.hip_height)
    gait = read_gait(animal, rig, height, report)
    heading = frame_from(
        np.tile(UP, (rig.frames, 1)),
        smoothed(gait.trunk.apply(RIGHT), HEADING_SECONDS / rig.frame_time),
    )
    motion, lines = fit_robot(
        robot,
        limbs,
        Motion(rig.source, rig.times, np.zeros((rig.frames, robot.pose_size)), False),
        {"pelvis": gait.trunk} | dict.fromkeys(limbs.legs, heading),
        np.concatenate([gait.middle[:, None], _paws(gait, limbs, heading)], axis=1),
        _planted(gait, height, rig.frame_time),
    )
    return restore_travel(robot, motion) if report.given.restore_travel else motion, gait, lines

"""Letting a fast gait gather speed and lose it, since a few steps cannot join a run to standing."""

from dataclasses import replace

import numpy as np

from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import posed
from deepmimic.anim.leads.footsteps import GRAVITY
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.leads.stopping import SMOOTHING, stepping_goals
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.robot.pose_solver import PoseSolver

# A gait over the first speed starts and ends at the second. The unit is the root of gravity times
# the height of the centre of mass, which is 2.6 m/s for a G1 and 1.7 m/s for a Go2.
FAST, SLOW = 0.5, 0.25
ACCELERATION = 1.5  # m/s²


def with_slow_ends(standing: Standing, solver: PoseSolver, motion: Motion) -> Motion:
    """A gait's cycles, with shorter strides near each end if it is fast. Its rhythm stays."""
    character, times, poses = standing.character, motion.times, motion.poses.copy()
    unit = np.sqrt(GRAVITY * standing.center[1])
    speed = np.linalg.norm(np.diff(poses[:, 0:3:2], axis=0), axis=1).sum() / motion.length
    if speed < FAST * unit:
        return motion
    from_end = np.minimum(times[1:], motion.length - times[:-1])
    shares = np.minimum((SLOW * unit + ACCELERATION * from_end) / speed, 1)
    # The root and the feet each keep that share of every move along the ground, so a standing foot stays still.
    placed = posed(character, poses).bodies
    points = np.concatenate([poses[:, None, :3], standing.soles(placed)], axis=1)
    lost = np.diff(points, axis=0) * [1, 0, 1] * (1 - shares)[:, None, None]
    lost = np.concatenate([0 * lost[:1], lost]).cumsum(axis=0)
    middle = len(times) // 2
    points -= lost - lost[middle] + lost[middle, 0]
    poses[:, :3] = points[:, 0]
    count = min(int(np.sum(shares[:middle] < 1)) + 2, middle)
    for part in (slice(count), slice(-count, None)):
        axes = body_axes(placed[part, standing.feet])
        goals = stepping_goals(standing, poses[part], points[part, 1:], axes)
        poses[part] = lifted(character, solver.solve(poses[part], goals, [SMOOTHING] * 12, True))
    return replace(motion, poses=poses)

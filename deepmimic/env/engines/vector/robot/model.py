"""A robot's further constants, and those in which each robot of a batch may differ."""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import inverse_masses
from deepmimic.anim.kinematics import posed
from deepmimic.anim.poses import zero_pose
from deepmimic.env.engines.vector import model as shared
from deepmimic.env.variation import Variation, varied_anchor
from deepmimic.util.arrays import Array

# Columns of `RobotModel.bodies`. The GIVE pair are `inverse_masses`, which set how soft constraints are.
ARMATURE, PASSIVE_DAMPING, DRY_FRICTION, BODY_GIVE, JOINT_GIVE = range(5)
SPRING, SPRING_ANGLE, LEAST_TORQUE, MOST_TORQUE = range(5, 9)
# Columns of `RobotModel.balls`, after the centre. SHARE is 1 over the number of balls that it stands for.
BALL_RADIUS, SHARE = 3, 4
# Columns of a robot's own numbers, with a row for each body. The first three are as in `Model.bodies`.
# HELD is the last target. The root has no motor, so its row holds FRICTION and DELAY there.
MASS, FIRST_MOMENT, INERTIA, STIFFNESS, DAMPING, HELD, OWN_COLUMNS = 0, 1, 4, 13, 14, 15, 16
FRICTION, DELAY = STIFFNESS, DAMPING
# Columns after those that last for one action: the largest torque, and the damping of this physics step.
PEAK, IMPLICIT, WORK_COLUMNS = range(OWN_COLUMNS, OWN_COLUMNS + 3)
# A link's outline may shrink by this many metres if that saves contacts.
OUTLINE_TOLERANCE = 0.003
_DIRECTIONS = np.array(
    [own for own in itertools.product(range(-4, 5), repeat=3) if any(own)], float
)
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


class RobotModel(NamedTuple):
    bodies: Array
    balls: Array  # What touches the ground: spheres, the ends of capsules and the corners of boxes.
    ball_link: Array


def _outline(balls: Array) -> list[int]:
    """Those of a link's balls that it needs to reach nearly as far in every direction."""
    reaches = balls[:, :3] @ _DIRECTIONS.T + balls[:, 3:]
    kept = list(range(len(balls)))
    while len(kept) > 1:
        losses = [
            (reaches.max(axis=0) - np.delete(reaches[kept], row, axis=0).max(axis=0)).max()
            for row in range(len(kept))
        ]
        if min(losses) > OUTLINE_TOLERANCE:
            break
        # Rounded, so that every processor breaks a tie alike.
        del kept[np.round(losses, 6).argmin()]
    return kept


def _balls(character: Character, model: shared.Model) -> tuple[Array, Array]:
    rows, links = [], []
    for link in filter(character.meets_ground, np.unique(model.shape_link)):
        balls = []
        for shape in model.shapes[model.shape_link == link].astype(float):
            axes, half = shape[shared.AXES : shared.HALF], shape[shared.HALF : shared.RADIUS]
            for corner in itertools.product(*(sorted({-own, own}) for own in half)):
                balls.append([*(shape[:3] + axes.reshape(3, 3) @ corner), shape[shared.RADIUS]])
        kept = _outline(np.array(balls))
        rows += [[*balls[index], len(kept) / len(balls)] for index in kept]
        links += [link] * len(kept)
    return np.array(rows, np.float32), np.array(links)


def build_robot_model(character: Character, model: shared.Model) -> RobotModel:
    assert character.robot
    moving = [0, *character.driven]
    bodies, joints = inverse_masses(
        character, posed(character, zero_pose(character)[None]).bodies[0]
    )
    names = "armature", "passive_damping", "dry_friction"
    columns = [character.robot.column(name)[moving] for name in names]
    springs = [character.robot.column(name)[moving] for name in ("spring", "spring_angle")]
    torques = np.pad(character.torque_limits, [(0, 0), (1, 0)])
    table = np.column_stack([*columns, bodies[moving], np.r_[0, joints], *springs, *torques])
    return RobotModel(table.astype(np.float32), *_balls(character, model))


def own_numbers(character: Character, model: shared.Model, variation: Variation) -> Array:
    """(rows, moving bodies, HELD)."""
    moving, anchor = [0, *character.driven], varied_anchor(character)
    own = np.zeros((len(variation.mass), len(moving), HELD))
    own[..., :STIFFNESS] = model.bodies[:, shared.MASS : shared.CONTROL_INERTIA]
    body, row = character.bodies[anchor], own[:, moving.index(anchor)]
    for center, mass in (
        (np.array([body.center]), -body.mass),
        (body.center + variation.center, body.mass),
    ):
        outer = center[:, :, None] * center[:, None]
        inertia = outer.trace(axis1=1, axis2=2)[:, None, None] * np.eye(3) - outer
        row[:, FIRST_MOMENT:INERTIA] += mass * center
        row[:, INERTIA:STIFFNESS] += mass * inertia.reshape(-1, 9)
    own[..., :STIFFNESS] *= variation.mass[:, moving, None]
    own[:, 1:, STIFFNESS] = model.bodies[1:, shared.STIFFNESS] * variation.stiffness
    own[:, 1:, DAMPING] = model.bodies[1:, shared.DAMPING] * variation.damping
    own[:, 0, FRICTION], own[:, 0, DELAY] = variation.friction, variation.delay
    return own

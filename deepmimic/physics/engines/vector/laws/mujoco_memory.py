"""The constants and the memory of MuJoCo's law."""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import inverse_masses
from deepmimic.anim.kinematics import posed
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.vector.forest import AXES, HALF, MEETS_GROUND, RADIUS, Forest
from deepmimic.physics.engines.vector.workspace import CACHE_POINTS
from deepmimic.physics.motors import inverse_speed_limits
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import allocate

# Columns of `MujocoLaw.bodies`. The two inverse masses set how soft constraints are.
ARMATURE, PASSIVE_DAMPING, DRY_FRICTION, SPRING, SPRING_ANGLE, LEAST_TORQUE, MOST_TORQUE = range(7)
BODY_INVERSE_MASS, JOINT_INVERSE_MASS, INVERSE_SPEED_LIMIT = 7, 8, 9
# Columns of `MujocoLaw.contact_spheres`, after the centre. SHARE is 1 over the number that it stands for.
SPHERE_RADIUS, SHARE = 3, 4
# Columns of `MujocoLaw.motors`: the action's `Engine.motor_peaks`, and the damping of this physics step.
PEAK, PEAK_SPEED, IMPLICIT = range(3)
# A link's outline may shrink by this many metres if that saves contacts.
OUTLINE_TOLERANCE = 0.003
_DIRECTIONS = np.array(
    [own for own in itertools.product(range(-4, 5), repeat=3) if any(own)], float
)
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


class MujocoLaw(NamedTuple):
    bodies: Array
    contact_spheres: (
        Array  # What touches the plane: spheres, the ends of capsules and the corners of boxes.
    )
    sphere_link: Array
    lasting: (
        Array  # (batch, columns): each body's PEAK, each one's PEAK_SPEED, and then `impulses`.
    )
    motors: Array  # This and the next are in lanes.
    # By key and direction: those of the last physics step, from which the solver starts. The spheres'
    # keys come first, and then any others.
    impulses: Array
    keys: Array  # Of each constraint with friction, or -1.


def _outline(spheres: Array) -> list[int]:
    """Those of a link's spheres that it needs to reach nearly as far in every direction."""
    reaches = spheres[:, :3] @ _DIRECTIONS.T + spheres[:, 3:]
    kept = list(range(len(spheres)))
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


def _contact_spheres(forest: Forest) -> tuple[Array, Array]:
    rows, links = [], []
    for link in np.unique(forest.shape_link[forest.shapes[:, MEETS_GROUND] > 0]):
        spheres = []
        for shape in forest.shapes[forest.shape_link == link].astype(float):
            for corner in itertools.product(*(sorted({-own, own}) for own in shape[HALF:RADIUS])):
                spheres.append(
                    [*(shape[:3] + shape[AXES:HALF].reshape(3, 3) @ corner), shape[RADIUS]]
                )
        kept = _outline(np.array(spheres))
        rows += [[*spheres[index], len(kept) / len(spheres)] for index in kept]
        links += [link] * len(kept)
    return np.array(rows, np.float32), np.array(links)


def _body_rows(character: Character, limits_speeds: bool) -> Array:
    moving = [0, *character.driven]
    bodies, joints = inverse_masses(
        character, posed(character, zero_pose(character)[None]).bodies[0]
    )
    names = "armature", "passive_damping", "dry_friction", "spring", "spring_angle"
    columns = [character.mechanics.column(name)[moving] for name in names]
    torques = np.pad(character.torque_limits, [(0, 0), (1, 0)])
    speeds = np.r_[0, inverse_speed_limits(character)] * limits_speeds
    return np.column_stack([*columns, *torques, bodies[moving], np.r_[0, joints], speeds])


def build_mujoco_law(
    world: World, forest: Forest, size: int, constraints: int, has_terrain: bool
) -> MujocoLaw:
    bodies, (spheres, links) = len(forest.parent), _contact_spheres(forest)
    keys = len(spheres) + (CACHE_POINTS * len(forest.shapes) if has_terrain else 0)
    return MujocoLaw(
        np.vstack([_body_rows(own, world.limits_speeds) for own in world.characters]).astype(
            np.float32
        ),
        spheres,
        links,
        np.zeros((size, 2 * bodies + 3 * keys), np.float32),
        allocate(bodies, 3),
        allocate(keys, 3),
        np.zeros(constraints, np.int64),
    )

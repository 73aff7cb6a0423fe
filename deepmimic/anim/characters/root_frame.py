"""Giving a robot's root the axes in which it stands, Z up and X forward, whatever its link's are."""

from dataclasses import replace

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.characters.fitted_shapes import moved, quaternion
from deepmimic.anim.characters.robot_file import RobotFile
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION
from deepmimic.anim.poses import rest_bodies
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

# In metres: mean gaps between the two sides that count as equal, and the least reach of a toe.
SAME_SYMMETRY, TOE_REACH = 0.002, 0.01
FOOT_BAND = 0.02  # Metres above the lowest centre of mass, within which links are feet.


def _asymmetry(centers: Array) -> float:
    return float(scipy.spatial.KDTree(centers).query(centers * [1, -1, 1])[0].mean())


def _standing(name: str, file: RobotFile) -> Rotation:
    """The file's tilt always holds. Its heading may only place the robot in a scene, so the shape decides."""
    stated = file.root_rotation
    x, y, _ = stated.apply([1, 0, 0])
    if np.hypot(x, y) < 0.5:
        return stated
    unturned = Rotation.from_rotvec([0, 0, -np.arctan2(y, x)]) * stated
    plain = Character(name, tuple(file.bodies))
    rest = rest_bodies(plain)
    joints, centers = (
        stated.apply(rest[:, part]) for part in (slice(JOINT, CENTER), slice(CENTER, ROTATION))
    )
    gain = _asymmetry(unturned.apply(rest[:, CENTER:ROTATION])) - _asymmetry(centers)
    if abs(gain) > SAME_SYMMETRY:
        return stated if gain > 0 else unturned
    feet = centers[:, 2] < centers[:, 2].min() + FOOT_BAND
    return stated if x < 0 and (centers - joints)[feet, 0].mean() > TOE_REACH else unturned


def stand_root(name: str, file: RobotFile) -> None:
    """Turn all that is placed in the root's frame. Its `Link.axes` keep the link's own."""
    if file.root_rotation.magnitude() < 1e-9 or (turn := _standing(name, file)).magnitude() < 1e-9:
        return

    def place(position: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(turn.apply(position).tolist())

    def turned(rotation: tuple[float, ...]) -> tuple[float, ...]:
        return quaternion(turn * to_rotations(rotation))

    root, link, matrix = file.bodies[0], file.links[0], turn.as_matrix()
    shapes = tuple(moved(shape, np.zeros(3), turn) for shape in root.shapes)
    inertia = matrix @ np.reshape(link.inertia, (3, 3)) @ matrix.T
    file.links[0] = replace(link, inertia=tuple(inertia.ravel().tolist()), axes=turned(link.axes))
    file.bodies[0] = replace(root, center=place(root.center), shapes=shapes)
    for index, body in enumerate(file.bodies):
        if body.parent == 0:
            file.bodies[index] = replace(
                body, offset=place(body.offset), rotation=turned(body.rotation)
            )
    for index, visual in enumerate(file.visuals):
        if visual.body == 0:
            file.visuals[index] = replace(
                visual, position=place(visual.position), rotation=turned(visual.rotation)
            )

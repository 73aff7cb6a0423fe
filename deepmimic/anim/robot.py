"""What a robot has beyond any character: stated inertias, real motors, and its file's own frames.

A robot's files have Z up. Its root has the axes of their world, so it stands when it is turned by `UPRIGHT`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions

# From a world with Z up to ours, with Y up. X stays forward.
UPRIGHT = Rotation.from_rotvec([-np.pi / 2, 0, 0])
STANDING = tuple(to_quaternions(UPRIGHT).tolist())
# Rises whenever the same robot's file comes to give another character. Models record it.
READER_VERSION = 2


@dataclass(frozen=True)
class Link:
    """One for each body, in that body's axes."""

    joint_name: str = ""
    inertia: tuple[float, ...] = (0.0,) * 9  # Row by row, at the centre of mass, in kg m².
    # The file's frame of the link. The body's own sits on the joint, with Z along its axis.
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    axes: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    armature: float = 0.0  # The rotor's inertia as the joint feels it, in kg m².
    speed_limit: float = 0.0  # In rad/s, or 0 if unknown.
    passive_damping: float = 0.0  # N m s, whatever the motor does.
    dry_friction: float = 0.0  # N m.
    default_angle: float = 0.0
    torque_shares: tuple[float, ...] = (-1.0, 1.0)  # The motor's range, over `Body.max_torque`.
    passive: bool = False  # A hinge with no motor, and so with no action and no encoder.
    spring: float = 0.0  # N m per radian from `spring_angle`.
    spring_angle: float = 0.0
    meets_ground: bool = True  # If not, the shapes hit only other links.


@dataclass(frozen=True)
class Mechanics:
    """A robot's file states these. Any other character gets plain ones."""

    links: tuple[Link, ...]
    tracked: tuple[int, ...]  # The bodies that are compared with a clip, the root first.
    anchor: int = 0  # The tracked body that carries the others' frame: the torso.
    actions_per_second: int = 50
    substeps: int = 4
    standing: tuple[float, ...] = STANDING  # The root's rotation.
    posed_by_solver: bool = True  # A take is fitted by inverse kinematics, not joint by joint.

    def __post_init__(self) -> None:
        known = range(len(self.links))
        if self.anchor not in self.tracked or not all(body in known for body in self.tracked):
            raise ValueError("its robot tracks unknown bodies")

    def column(self, name: str) -> Array:
        """One field of `Link`, with a row for each body."""
        return np.array([getattr(link, name) for link in self.links], float)


@dataclass(frozen=True)
class Visual:
    """A mesh that is drawn and never collides, placed in a body's frame."""

    body: int
    path: str
    scale: tuple[float, ...]
    position: tuple[float, ...]
    rotation: tuple[float, ...]
    color: tuple[float, ...]

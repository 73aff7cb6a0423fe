"""A character as data: a tree of rigid bodies, each hung from its parent by one joint.

Units are metres, kilograms and radians. Y is up and +X is forward. A body's frame sits at its
joint. A pose is the root's position (3) and rotation (4), then each joint's rotation: a
quaternion (w, x, y, z) or a hinge angle. A velocity is the root's linear and angular velocity in
world axes, then each joint's in its child's axes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deepmimic.anim.robot import Link, Mechanics, Visual
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, suggestion

ROOT, SPHERICAL, HINGE, FIXED = range(4)
# The laws of motion. Bullet's has stable PD, hard contacts and inertias that come from the shapes.
# MuJoCo's has clamped servos, soft contacts and stated inertias.
BULLET, MUJOCO = "bullet", "mujoco"
POSE_SIZES = (7, 4, 1, 0)
VELOCITY_SIZES = (6, 3, 1, 0)
IDENTITY = (1.0, 0.0, 0.0, 0.0)
ORIGIN = (0.0, 0.0, 0.0)
# One PyBullet motor command holds 128 numbers.
MAX_POSE_SIZE = 128
MAX_BODIES = 100


@dataclass(frozen=True)
class Shape:
    """All points within `radius` of a box: a sphere, a capsule along Y, or the box itself."""

    kind: str
    radius: float = 0.0
    half_extents: tuple[float, ...] = ORIGIN
    position: tuple[float, ...] = ORIGIN
    rotation: tuple[float, ...] = IDENTITY


@dataclass(frozen=True)
class Body:
    name: str
    parent: int
    joint: int  # A hinge turns about the body's Z axis.
    mass: float
    center: tuple[float, ...]
    shapes: tuple[Shape, ...]
    offset: tuple[float, ...] = ORIGIN  # Of the joint, in the parent's frame.
    rotation: tuple[float, ...] = IDENTITY  # Of the body in the parent's frame, at zero pose.
    # A hinge's stops. A spherical joint has none: there they only scale the classic action.
    limits: tuple[float, ...] = (-np.pi, np.pi)
    stiffness: float = 0.0
    damping: float = 0.0
    max_torque: float = 0.0
    reward_weight: float = 0.0
    end_effector: bool = False
    falls: bool = True  # If not, it may touch the ground even where the clip keeps it clear.
    # Of a body without shapes: moments about its own axes at its centre of mass, in kg m².
    inertia: tuple[float, ...] = ORIGIN
    passes_through: tuple[
        int, ...
    ] = ()  # Earlier bodies that it never hits, besides its ancestors.


class Skeleton(NamedTuple):
    """A character as arrays, for compiled code. One row per body, or per shape that meets the ground."""

    parent: Array
    joint: Array
    pose_index: Array
    velocity_index: Array
    offset: Array
    rotation: Array
    center: Array
    mass_share: Array
    reward_weight: Array
    end_effectors: Array
    shape_body: Array
    shape_geometry: Array  # Position 3, rotation 4, half extents 3, radius.


@dataclass(frozen=True)
class Character:
    name: str
    bodies: tuple[Body, ...]
    robot: Mechanics | None = (
        None  # As its file states. Only readers and writers of files ask for it.
    )
    visuals: tuple[Visual, ...] = ()  # Models do not store them.
    reader_version: int = 0  # Of a robot: see `READER_VERSION`.

    def __post_init__(self) -> None:
        if len(self.bodies) > MAX_BODIES or self.pose_size > MAX_POSE_SIZE:
            raise InputError(
                f"{self.name}: {len(self.bodies)} bodies and {self.pose_size} pose values; "
                f"the limits are {MAX_BODIES} and {MAX_POSE_SIZE}"
            )
        for index, body in enumerate(self.bodies):
            is_root = body.parent == -1 and body.joint == ROOT
            if not (is_root if index == 0 else 0 <= body.parent < index and body.joint != ROOT):
                raise InputError(
                    f"{self.name}, body {index} ({body.name}): "
                    "the root must come first, and every other body after its parent"
                )
            if not all(0 <= other < index for other in body.passes_through):
                raise InputError(f"{self.name}, body {body.name}: passes through an unknown body")
        if (len(self.bodies) > 1 and not self.driven) or not any(
            body.shapes for body in self.bodies
        ):
            raise InputError(f"{self.name}: a character needs a moving joint and a collision shape")
        if self.robot and (
            len(self.robot.links) != len(self.bodies)
            or any(body.joint == SPHERICAL for body in self.bodies)
        ):
            raise InputError(f"{self.name}: a robot needs a link for each body, and only hinges")

    @property
    def has_only_hinges(self) -> bool:
        return all(body.joint != SPHERICAL for body in self.bodies)

    @property
    def law(self) -> str:
        return MUJOCO if self.robot else BULLET

    @cached_property
    def mechanics(self) -> Mechanics:
        links = tuple(Link(body.name) for body in self.bodies)
        return self.robot or Mechanics(links, tuple(range(len(links))), 0, 30, 8, IDENTITY, False)

    @property
    def joint_limits(self) -> Array:
        """(2, driven): the lower and the upper ones, in radians."""
        return np.array([self.bodies[own].limits for own in self.driven], float).T

    @property
    def torque_limits(self) -> Array:
        """(2, driven): the least and the most that the motors give, in N m."""
        largest = [self.bodies[body].max_torque for body in self.driven]
        return self.mechanics.column("torque_shares")[self.driven].T * largest

    @property
    def motors(self) -> Array:
        """The places in `driven` of the joints that are not passive."""
        return np.flatnonzero(self.mechanics.column("passive")[self.driven] == 0)

    def meets_ground(self, body: int) -> bool:
        return self.mechanics.links[body].meets_ground

    def shape_arrays(self, on_ground: bool = False) -> tuple[Array, Array]:
        """As `Skeleton.shape_body` and `shape_geometry`: for all shapes, or for those that meet the ground."""
        shapes = [
            (index, shape)
            for index, body in enumerate(self.bodies)
            for shape in body.shapes
            if self.meets_ground(index) or not on_ground
        ]
        rows = [
            [*shape.position, *shape.rotation, *shape.half_extents, shape.radius]
            for _, shape in shapes
        ]
        return np.array([index for index, _ in shapes]), np.array(rows, float)

    def body_id(self, body: str | int) -> int:
        """The index of a body that a user names, by name or id."""
        names = [own.name for own in self.bodies]
        if body not in (*names, *range(len(names))):
            raise InputError(f"{self.name}: has no body {body}.{suggestion(str(body), names)}")
        return names.index(body) if isinstance(body, str) else int(body)

    def collide(self, earlier: int, later: int) -> bool:
        """Whether two bodies, given by their ids in order, can hit each other.

        Under Bullet's law none hits its ancestors. Under MuJoCo's, only the part that it hangs from is spared.
        """
        if self.law == MUJOCO:
            own, other = self.carriers[later], self.carriers[earlier]
            above = (self.carriers[max(self.bodies[body].parent, 0)] for body in (own, other))
            joined = own == other or other == next(above) or own == next(above)
            return not joined and earlier not in self.bodies[later].passes_through
        ancestor = later
        while ancestor > earlier:
            ancestor = self.bodies[ancestor].parent
        return ancestor != earlier and earlier not in self.bodies[later].passes_through

    def ancestors(self, body: int) -> list[int]:
        """From a body's parent to the root."""
        parent = self.bodies[body].parent
        return [parent, *self.ancestors(parent)] if body else []

    @cached_property
    def carriers(self) -> list[int]:
        """For each body: itself or, if its joint is fixed, the moving body that it is welded to."""
        carriers: list[int] = []
        for index, body in enumerate(self.bodies):
            carriers.append(carriers[body.parent] if body.joint == FIXED else index)
        return carriers

    @cached_property
    def pose_size(self) -> int:
        """The numbers in a pose, the root's seven included."""
        return sum(POSE_SIZES[body.joint] for body in self.bodies)

    @cached_property
    def velocity_size(self) -> int:
        """The numbers in a velocity, the root's six included."""
        return sum(VELOCITY_SIZES[body.joint] for body in self.bodies)

    @cached_property
    def driven(self) -> list[int]:
        """The bodies whose joints move. Each has a motor, except for a robot's passive ones."""
        return [index for index, body in enumerate(self.bodies) if body.joint in (SPHERICAL, HINGE)]

    @cached_property
    def quaternion_starts(self) -> dict[int, int]:
        """Where each quaternion starts in a pose, by body."""
        starts = {0: 3}
        for index, body in enumerate(self.bodies):
            if body.joint == SPHERICAL:
                starts[index] = int(self.skeleton.pose_index[index])
        return starts

    @cached_property
    def skeleton(self) -> Skeleton:
        """The bodies and shapes as arrays."""

        def column(name: str) -> Array:
            return np.array([getattr(body, name) for body in self.bodies], float)

        joint = column("joint").astype(np.int64)
        shape_body, shape_geometry = self.shape_arrays(on_ground=True)
        return Skeleton(
            parent=column("parent").astype(np.int64),
            joint=joint,
            pose_index=np.cumsum([0, *np.take(POSE_SIZES, joint)]),
            velocity_index=np.cumsum([0, *np.take(VELOCITY_SIZES, joint)]),
            offset=column("offset"),
            rotation=column("rotation"),
            center=column("center"),
            mass_share=column("mass") / column("mass").sum(),
            reward_weight=column("reward_weight") / (column("reward_weight").sum() or 1.0),
            end_effectors=np.flatnonzero(column("end_effector")),
            shape_body=shape_body,
            shape_geometry=shape_geometry,
        )

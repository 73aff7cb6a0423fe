"""A character in a PyBullet client."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from deepmimic.anim.character import MUJOCO, SPHERICAL, VELOCITY_SIZES, Character
from deepmimic.anim.characters.inertia import simulated_inertia
from deepmimic.anim.characters.urdf_writer import to_urdf
from deepmimic.physics.engines.bullet.client import BulletClient, pybullet
from deepmimic.physics.engines.bullet.corner_balls import with_corner_balls
from deepmimic.physics.engines.bullet.paths import plain_folder
from deepmimic.physics.engines.bullet.servos import BulletServos
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.physics.variation import Variation, no_variation, varied_anchor
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.vectors import cross, rotate, vector_at

Scene = TypeVar("Scene", bound=BulletClient)


class BulletBody(Generic[Scene]):
    """A character in a scene, addressed in our pose and velocity layout."""

    def __init__(
        self,
        scene: Scene,
        character: Character,
        physics: Physics = STOCK_PHYSICS,
        drawn: bool = True,
        limits_speeds: bool = False,
        on_triangles: bool = False,
    ) -> None:
        """`on_triangles` is for a scene whose ground may be a height field or a mesh."""
        self.scene, self.joints = scene, character.driven
        self.links = range(len(character.bodies))
        flags = pybullet.URDF_MAINTAIN_LINK_ORDER | pybullet.URDF_USE_SELF_COLLISION
        self._character, self._physics, has_servos = character, physics, character.law == MUJOCO
        flags |= 0 if has_servos else pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        solid = character.bodies
        if on_triangles and not has_servos:
            solid = tuple(map(with_corner_balls, solid))
        with plain_folder() as folder:
            urdf = to_urdf(replace(character, bodies=solid), drawn)
            (folder / "character.urdf").write_text(urdf, encoding="utf-8")
            self.id = scene.load(folder / "character.urdf", flags=flags)
        scene.call("changeDynamics", self.id, -1, linearDamping=0, angularDamping=0)
        for link, body in enumerate(character.bodies):
            scene.call("changeDynamics", self.id, link, lateralFriction=physics.friction)
            if not body.shapes:  # Its box only carries its inertia.
                scene.call("setCollisionFilterGroupMask", self.id, link, 0, 0)
            for other in body.passes_through:
                scene.call("setCollisionFilterPair", self.id, self.id, link, other, False)
        self._servos = (
            BulletServos(scene.call, self.id, character, limits_speeds) if has_servos else None
        )
        # By link, the moments that PyBullet must not work out from the shapes.
        self._stated_moments = dict(enumerate(self._servos.moments)) if self._servos else {}
        for link, body in enumerate(character.bodies):
            if solid[link] is not body:
                moments = self._stated_moments[link] = simulated_inertia(body)
                scene.call("changeDynamics", self.id, link, localInertiaDiagonal=moments.tolist())
        for pair in itertools.combinations(self.links, 2) if has_servos else ():
            if not character.collide(*pair):
                scene.call("setCollisionFilterPair", self.id, self.id, *pair, False)

        driven = [character.bodies[index] for index in self.joints]
        # The default motors brake every joint until their force is zero.
        for joint, body in zip(self.joints, driven, strict=True):
            if body.joint == SPHERICAL:
                motor = self.id, joint, pybullet.POSITION_CONTROL
                scene.call("setJointMotorControlMultiDof", *motor, [0, 0, 0, 1], force=[0, 0, 0])
            else:
                scene.call(
                    "setJointMotorControl2", self.id, joint, pybullet.POSITION_CONTROL, force=0
                )
        # These must be lists: PyBullet crashes on tuples here.
        self._rests_and_limits = (
            [[0.0] * VELOCITY_SIZES[body.joint] for body in driven],
            [[float(body.max_torque)] * VELOCITY_SIZES[body.joint] for body in driven],
        )
        self._stated_gains = np.array(
            [[body.stiffness for body in driven], [body.damping for body in driven]], float
        )
        self._gains, self._moment = self._stated_gains, np.zeros(3)
        self.gain_shares: Array | None = None  # (2, driven joints), read by each `drive`.
        if has_servos:
            self.vary(no_variation(character, physics, 1), 0)
        # PyBullet writes quaternions x, y, z, w.
        self._to_bullet = np.arange(character.pose_size)
        for start in character.quaternion_starts.values():
            self._to_bullet[start : start + 4] = start + np.array([1, 2, 3, 0])
        self._from_bullet = np.argsort(self._to_bullet)
        self._target_order = self._to_bullet[7:] - 7
        poses, speeds = character.skeleton.pose_index - 7, character.skeleton.velocity_index - 6
        self._pose_slices = [slice(*poses[joint : joint + 2].tolist()) for joint in self.joints]
        self._speed_slices = [slice(*speeds[joint : joint + 2].tolist()) for joint in self.joints]

    def vary(self, variation: Variation, row: int) -> None:
        character, friction = self._character, variation.friction[row] / self._physics.friction
        self._gains = self._stated_gains * [variation.stiffness[row], variation.damping[row]]
        for link, factor in enumerate(variation.mass[row, character.carriers]):
            # Without any, PyBullet works the inertia out from the shapes again.
            stated = (
                {"localInertiaDiagonal": (factor * self._stated_moments[link]).tolist()}
                if link in self._stated_moments
                else {}
            )
            mass = factor * character.bodies[link].mass
            self.scene.call(
                "changeDynamics",
                self.id,
                link,
                mass=mass,
                jointDamping=0,
                lateralFriction=friction,
                **stated,
            )
        self._moment = character.bodies[varied_anchor(character)].mass * variation.center[row]

    @staticmethod
    def _split(values: Array, slices: Sequence[slice]) -> list[list[float]]:
        flat = values.tolist()
        return [flat[part] for part in slices]

    def put(self, pose: Array, velocity: Array) -> None:
        """Set the state from a (pose size,) pose and a (velocity size,) velocity, in the scene's axes."""
        pose = pose[self._to_bullet]
        # The first call zeroes the base's velocity, so the order matters.
        self.scene.call(
            "resetBasePositionAndOrientation", self.id, pose[:3].tolist(), pose[3:7].tolist()
        )
        self.scene.call("resetBaseVelocity", self.id, velocity[:3].tolist(), velocity[3:6].tolist())
        angles = self._split(pose[7:], self._pose_slices)
        speeds = self._split(velocity[6:], self._speed_slices)
        if self.joints:
            self.scene.call("resetJointStatesMultiDof", self.id, self.joints, angles, speeds)

    def coordinates(self) -> tuple[list[float], list[float]]:
        """The pose as PyBullet orders it, and the velocity."""
        client = self.scene.client
        position, rotation = pybullet.getBasePositionAndOrientation(self.id, client)
        linear, angular = pybullet.getBaseVelocity(self.id, client)
        angles, speeds = [*position, *rotation], [*linear, *angular]
        for joint in (
            pybullet.getJointStatesMultiDof(self.id, self.joints, client) if self.joints else ()
        ):
            angles += joint[0]
            speeds += joint[1]
        return angles, speeds

    def to_pose(self, coordinates: Sequence[Any]) -> Array:
        """(..., pose size), from one or more poses in PyBullet's order."""
        return np.array(coordinates).take(self._from_bullet, axis=-1)

    def motor_command(self, targets: Array) -> tuple[Any, ...]:
        """Arguments of `setJointMotorControlMultiDofArray`, which acts for one step only."""
        angles = self._split(targets[self._target_order], self._pose_slices)
        return (
            self.id,
            self.joints,
            pybullet.STABLE_PD_CONTROL,
            angles,
            *self._rests_and_limits,
            *self._gains.tolist(),
        )

    def driver(self, targets: Array, peaks: Array | None = None) -> Callable[[], object]:
        """A function that drives it for one physics step. Servos raise `peaks` to their torques and speeds."""
        if not self._servos:
            command = self.motor_command(targets)
            drive = partial(
                pybullet.setJointMotorControlMultiDofArray,
                *command,
                physicsClientId=self.scene.client,
            )
        else:
            drive = partial(self._drive_servos, self._servos, targets, peaks)
        return partial(self._with_moment, drive) if any(self._moment.tolist()) else drive

    def _drive_servos(self, servos: BulletServos, targets: Array, peaks: Array | None) -> None:
        loads = servos.drive(targets, self._gains, pybullet.VELOCITY_CONTROL)
        if peaks is not None:
            np.maximum(peaks, np.abs(loads), out=peaks)

    def _with_moment(self, drive: Callable[[], object]) -> None:
        """PyBullet cannot move a centre of mass, so this adds the torque of the moved weight."""
        drive()
        link = self.id, varied_anchor(self._character)
        x, y, z, w = self.scene.call("getLinkState", *link, computeForwardKinematics=True)[5]
        torque = cross(
            rotate((w, x, y, z), vector_at(self._moment, 0)), (0, -self._physics.gravity, 0)
        )
        self.scene.call("applyExternalTorque", *link, torque, pybullet.WORLD_FRAME)

    def push(self, forces: Array) -> None:
        """For one physics step: (bodies, 3) newtons on the centres of mass."""
        for link in np.flatnonzero(forces.any(axis=1)).tolist():
            state = self.scene.call("getLinkState", self.id, link, computeForwardKinematics=True)
            force = forces[link].tolist(), state[0], pybullet.WORLD_FRAME
            self.scene.call("applyExternalForce", self.id, link, *force)

    def paint(self, colour: tuple[float, ...]) -> None:
        for link in self.links:
            self.scene.call("changeVisualShape", self.id, link, rgbaColor=colour)

    def state(self) -> tuple[Array, Array]:
        """The pose and the velocity, laid out as in `anim.character`, in the scene's axes."""
        angles, speeds = self.coordinates()
        return self.to_pose(angles), np.array(speeds)

    def drive(self, targets: Array) -> None:
        """Apply PD torques towards `targets`, (pose size - 7,). They last for one `stepSimulation`."""
        targets = np.asarray(targets, float)
        # Bullet's stable PD is not safe with NaN targets.
        if targets.shape != self._target_order.shape or not np.isfinite(targets).all():
            raise InputError(
                f"targets must be {len(self._target_order)} finite numbers, as `act` gives"
            )
        if self.gain_shares is not None:
            self._gains = self._stated_gains * self.gain_shares
        self.driver(targets)()

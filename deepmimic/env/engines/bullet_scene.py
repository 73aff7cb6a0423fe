"""One PyBullet client with a ground plane, and characters in it."""

import contextlib
import itertools
import os
import uuid
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

from deepmimic.anim.character import SPHERICAL, VELOCITY_SIZES, Character
from deepmimic.anim.characters.urdf_writer import to_urdf
from deepmimic.env.engines.bullet_paths import plain_folder, plain_name
from deepmimic.env.engines.bullet_robot import BulletRobot
from deepmimic.env.physics import SOLVER_ITERATIONS, STOCK_PHYSICS, Physics
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quiet import silenced
from deepmimic.util.resources import BULLET_DATA

with silenced():
    import pybullet as pybullet

CAMERA_YAW, CAMERA_PITCH, FIELD_OF_VIEW = 200.0, -12.0, 50.0
STATIC_GROUP = 2  # Bullet's collision group of what never moves.


class BulletClient:
    def __init__(self, client: int) -> None:
        self.client = client

    def call(self, function: str, *arguments: Any, **options: Any) -> Any:
        """Call a PyBullet function on this client."""
        return getattr(pybullet, function)(*arguments, physicsClientId=self.client, **options)

    def load(self, urdf: Path, *arguments: Any, **options: Any) -> int:
        """`loadURDF` for any path. Returns the body's id."""
        with plain_name(urdf) as name:
            return self.call("loadURDF", name, *arguments, **options)


Scene = TypeVar("Scene", bound=BulletClient)


def _banners(window: bool) -> contextlib.AbstractContextManager[None]:
    """Only a window prints any, and silence would cost other threads their output."""
    return silenced() if window else contextlib.nullcontext()


def _disconnect(client: int, ground: int, mark: str, window: bool, process: int) -> None:
    """PyBullet reuses ids, so the client may be someone else's by now. A window is one process's."""
    scene = BulletClient(client)
    if process == os.getpid() or not window:
        with contextlib.suppress(pybullet.error), _banners(window):
            if scene.call("getUserDataId", ground, mark) >= 0:
                scene.call("disconnect")


class BulletScene(BulletClient):
    """A client of our own, with a plane at Y = `level` metres. Dropping it closes it."""

    def __init__(
        self, window: bool = False, physics: Physics = STOCK_PHYSICS, level: float = 0.0
    ) -> None:
        with _banners(window):
            super().__init__(pybullet.connect(pybullet.GUI if window else pybullet.DIRECT))
            if window:
                # Until the renderer is ready: every change of a visual would wait for a frame.
                self.call("configureDebugVisualizer", pybullet.COV_ENABLE_RENDERING, 0)
            flat = pybullet.getQuaternionFromEuler([-np.pi / 2, 0, 0])
            self.ground = self.load(
                BULLET_DATA / "plane_implicit.urdf", [0, level, 0], flat, useMaximalCoordinates=True
            )
        mark = uuid.uuid4().hex
        self.call("addUserData", self.ground, mark, "deepmimic")
        self._release = weakref.finalize(
            self, _disconnect, self.client, self.ground, mark, window, os.getpid()
        )
        self._release.atexit = False
        self.call("setGravity", 0, -physics.gravity, 0)
        self.call(
            "setPhysicsEngineParameter",
            physics.time_step,
            numSolverIterations=SOLVER_ITERATIONS,
            numSubSteps=1,
        )
        self.call("changeDynamics", self.ground, -1, lateralFriction=physics.friction)

    def picture(
        self,
        focus: list[float],
        distance: float,
        width: int,
        height: int,
        yaw: float = CAMERA_YAW,
        pitch: float = CAMERA_PITCH,
    ) -> Array:
        """(height, width, 3) bytes from PyBullet's software renderer, which has no transparency."""
        view = pybullet.computeViewMatrixFromYawPitchRoll(focus, distance, yaw, pitch, 0, 1)
        projection = pybullet.computeProjectionMatrixFOV(FIELD_OF_VIEW, width / height, 0.1, 100)
        image = self.call(
            "getCameraImage", width, height, view, projection, lightDirection=[1, 3, 2],
            renderer=pybullet.ER_TINY_RENDERER, flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )  # fmt: skip
        return np.array(image[2], np.uint8).reshape(height, width, 4)[..., :3].copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a PyBullet client cannot be copied. Build another, and use `restore`.")

    def snapshot(self) -> bytes | None:
        """The bodies' states and contact points, or None once the scene is closed."""
        if not self.call("isConnected"):
            return None
        with plain_folder() as folder:
            self.call("saveBullet", str(folder / "scene.bullet"))
            return (folder / "scene.bullet").read_bytes()

    def restore(self, snapshot: bytes | None) -> None:
        """Go on from the `snapshot` of a scene that was built in the same way."""
        if snapshot is None:
            self.close()
            return
        with plain_folder() as folder:
            (folder / "scene.bullet").write_bytes(snapshot)
            self.call("restoreState", fileName=str(folder / "scene.bullet"))

    def close(self) -> None:
        """Free the client. Later calls on the scene raise `pybullet.error`."""
        self._release()
        self.client = -1


class BulletBody(Generic[Scene]):
    """A character in a scene, addressed in our pose and velocity layout."""

    def __init__(
        self,
        scene: Scene,
        character: Character,
        physics: Physics = STOCK_PHYSICS,
        drawn: bool = True,
    ) -> None:
        self.scene, self.joints = scene, character.driven
        self._sizes = character.pose_size, character.velocity_size
        self.links = range(len(character.bodies))
        flags = pybullet.URDF_MAINTAIN_LINK_ORDER | pybullet.URDF_USE_SELF_COLLISION
        flags |= 0 if character.robot else pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        with plain_folder() as folder:
            (folder / "character.urdf").write_text(to_urdf(character, drawn), encoding="utf-8")
            self.id = scene.load(folder / "character.urdf", flags=flags)
        scene.call("changeDynamics", self.id, -1, linearDamping=0, angularDamping=0)
        for link, body in enumerate(character.bodies):
            scene.call("changeDynamics", self.id, link, lateralFriction=physics.friction)
            if not body.shapes:  # Its box only carries its inertia.
                scene.call("setCollisionFilterGroupMask", self.id, link, 0, 0)
            for other in body.passes_through:
                scene.call("setCollisionFilterPair", self.id, self.id, link, other, False)
        self.robot = (
            BulletRobot(scene.call, self.id, character, physics) if character.robot else None
        )
        for pair in itertools.combinations(self.links, 2) if self.robot else ():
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
        self._gains = (
            [[0.0] * VELOCITY_SIZES[body.joint] for body in driven],
            [[float(body.max_torque)] * VELOCITY_SIZES[body.joint] for body in driven],
            [float(body.stiffness) for body in driven],
            [float(body.damping) for body in driven],
        )

        # PyBullet writes quaternions x, y, z, w.
        self._to_bullet = np.arange(character.pose_size)
        for start in character.quaternion_starts.values():
            self._to_bullet[start : start + 4] = start + np.array([1, 2, 3, 0])
        self._target_order = self._to_bullet[7:] - 7
        poses, speeds = character.skeleton.pose_index - 7, character.skeleton.velocity_index - 6
        self._pose_slices = [slice(*poses[joint : joint + 2].tolist()) for joint in self.joints]
        self._speed_slices = [slice(*speeds[joint : joint + 2].tolist()) for joint in self.joints]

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
        self.scene.call("resetJointStatesMultiDof", self.id, self.joints, angles, speeds)

    def get(self, pose: Array, velocity: Array) -> None:
        """Write the state into the given rows, (pose size,) and (velocity size,)."""
        client = self.scene.client
        position, rotation = pybullet.getBasePositionAndOrientation(self.id, client)
        linear, angular = pybullet.getBaseVelocity(self.id, client)
        angles, speeds = [*position, *rotation], [*linear, *angular]
        for joint in pybullet.getJointStatesMultiDof(self.id, self.joints, client):
            angles += joint[0]
            speeds += joint[1]
        pose[self._to_bullet], velocity[:] = angles, speeds

    def motor_command(self, targets: Array) -> tuple[Any, ...]:
        """Arguments of `setJointMotorControlMultiDofArray`, which acts for one step only."""
        angles = self._split(targets[self._target_order], self._pose_slices)
        return self.id, self.joints, pybullet.STABLE_PD_CONTROL, angles, *self._gains

    def state(self) -> tuple[Array, Array]:
        """The pose and the velocity, laid out as in `anim.character`, in the scene's axes."""
        pose, velocity = map(np.zeros, self._sizes)
        self.get(pose, velocity)
        return pose, velocity

    def drive(self, targets: Array) -> None:
        """Apply PD torques towards `targets`, (pose size - 7,). They last for one `stepSimulation`."""
        targets = np.asarray(targets, float)
        # Bullet's stable PD is not safe with NaN targets.
        if targets.shape != (self._sizes[0] - 7,) or not np.isfinite(targets).all():
            raise InputError(f"targets must be {self._sizes[0] - 7} finite numbers, as `act` gives")
        if self.robot:
            self.robot.drive(targets, pybullet.VELOCITY_CONTROL)
            return
        self.scene.call("setJointMotorControlMultiDofArray", *self.motor_command(targets))

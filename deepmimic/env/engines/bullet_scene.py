"""One PyBullet client with a ground plane, and characters in it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from deepmimic.anim.character import SPHERICAL, VELOCITY_SIZES, Character
from deepmimic.anim.characters.urdf import to_urdf
from deepmimic.env.physics import SOLVER_ITERATIONS, STOCK_PHYSICS, Physics
from deepmimic.util.arrays import Array
from deepmimic.util.quiet import silenced
from deepmimic.util.resources import BULLET_DATA

with silenced():
    import pybullet as pybullet

CAMERA_YAW, CAMERA_PITCH, FIELD_OF_VIEW = 200.0, -12.0, 50.0


class BulletClient:
    def __init__(self, client: int) -> None:
        self.client = client

    def call(self, function: str, *arguments: Any, **options: Any) -> Any:
        """Call a PyBullet function on this client."""
        return getattr(pybullet, function)(*arguments, physicsClientId=self.client, **options)


Scene = TypeVar("Scene", bound=BulletClient)


class BulletScene(BulletClient):
    def __init__(
        self, window: bool = False, physics: Physics = STOCK_PHYSICS, level: float = 0.0
    ) -> None:
        with silenced():
            super().__init__(pybullet.connect(pybullet.GUI if window else pybullet.DIRECT))
            if window:
                # Until the renderer is ready: every change of a visual would wait for a frame.
                self.call("configureDebugVisualizer", pybullet.COV_ENABLE_RENDERING, 0)
            flat = pybullet.getQuaternionFromEuler([-np.pi / 2, 0, 0])
            plane = str(BULLET_DATA / "plane_implicit.urdf")
            self.ground: int = self.call(
                "loadURDF", plane, [0, level, 0], flat, useMaximalCoordinates=True
            )
        self.call("setGravity", 0, -physics.gravity, 0)
        self.call(
            "setPhysicsEngineParameter",
            physics.time_step,
            numSolverIterations=SOLVER_ITERATIONS,
            numSubSteps=1,
        )
        self.call("changeDynamics", self.ground, -1, lateralFriction=physics.friction)

    def picture(self, focus: list[float], distance: float, width: int, height: int) -> Array:
        """(height, width, 3) bytes from PyBullet's software renderer, which has no transparency."""
        view = pybullet.computeViewMatrixFromYawPitchRoll(
            focus, distance, CAMERA_YAW, CAMERA_PITCH, 0, 1
        )
        projection = pybullet.computeProjectionMatrixFOV(FIELD_OF_VIEW, width / height, 0.1, 100)
        image = self.call(
            "getCameraImage", width, height, view, projection, lightDirection=[1, 3, 2],
            renderer=pybullet.ER_TINY_RENDERER, flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )  # fmt: skip
        return np.array(image[2], np.uint8).reshape(height, width, 4)[..., :3].copy()

    def close(self) -> None:
        if self.client >= 0 and self.call("isConnected"):
            with silenced():
                self.call("disconnect")
        # PyBullet reuses ids, so a second close must not reach someone else's client.
        self.client = -1


class BulletBody(Generic[Scene]):
    """A character in a scene, addressed in our pose and velocity layout."""

    def __init__(
        self, scene: Scene, character: Character, physics: Physics = STOCK_PHYSICS
    ) -> None:
        self.scene, self.joints = scene, character.driven
        self._sizes = character.pose_size, character.velocity_size
        self.links = range(len(character.bodies))
        flags = (
            pybullet.URDF_MAINTAIN_LINK_ORDER
            | pybullet.URDF_USE_SELF_COLLISION
            | pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        )
        with tempfile.TemporaryDirectory() as folder, silenced():
            path = Path(folder, "character.urdf")
            path.write_text(to_urdf(character), encoding="utf-8")
            self.id: int = scene.call("loadURDF", str(path), flags=flags)
        scene.call("changeDynamics", self.id, -1, linearDamping=0, angularDamping=0)
        for link in self.links:
            scene.call("changeDynamics", self.id, link, lateralFriction=physics.friction)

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
        """Write the state into the given rows."""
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
        """The pose and the velocity."""
        pose, velocity = map(np.zeros, self._sizes)
        self.get(pose, velocity)
        return pose, velocity

    def drive(self, targets: Array) -> None:
        """Apply stable PD torques. They last for one `stepSimulation`."""
        self.scene.call(
            "setJointMotorControlMultiDofArray", *self.motor_command(np.asarray(targets))
        )

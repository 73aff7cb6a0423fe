"""One PyBullet client with a ground plane."""

import contextlib
import os
import uuid
import weakref
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from deepmimic.physics.engines.bullet.paths import plain_folder, plain_name
from deepmimic.physics.rates import SOLVER_ITERATIONS, STOCK_PHYSICS, Physics
from deepmimic.util.arrays import Array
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


class BulletWorld(BulletClient):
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

"""What a PyBullet window shows besides the scene: a legend in its corner, and a heading on the ground."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.physics.engines.bullet.client import BulletClient, pybullet
from deepmimic.util.arrays import Array

# Metres from the camera. So far off, the legend does not shake as the camera moves a frame before it.
DEPTH = 200.0
MARGIN, LINE_HEIGHT = 12, 22  # Pixels.
ARROW_COLOUR = (0.1, 0.45, 0.95, 1.0)


class Legend:
    """PyBullet has only text in the scene, so this hangs from a speck that is kept in the picture's corner."""

    def __init__(self, scene: BulletClient, lines: Sequence[str]) -> None:
        speck = scene.call("createVisualShape", pybullet.GEOM_SPHERE, radius=0.001)
        self._scene, self._speck = scene, scene.call("createMultiBody", 0, -1, speck)
        self._lines, self._texts, self._pixel = lines, [-1] * len(lines), 0.0

    def follow_camera(self) -> None:
        call = self._scene.call
        width, height, view, projection = call("getDebugVisualizerCamera")[:4]
        if not width * height or not np.any(view):
            return
        camera = np.linalg.inv(np.reshape(view, (4, 4)).T)
        corner = DEPTH * np.array([-1 / projection[0], 1 / projection[5], -1])
        place, turn = camera @ [*corner, 1], Rotation.from_matrix(camera[:3, :3]).as_quat()
        call("resetBasePositionAndOrientation", self._speck, place[:3].tolist(), turn.tolist())
        # Each text waits for a frame, so they are only written again when the window changes size.
        if not math.isclose(pixel := 2 * corner[1] / height, self._pixel, rel_tol=0.02):
            self._pixel = pixel
            for row, line in enumerate(self._lines):
                self._texts[row] = call(
                    "addUserDebugText", line, [MARGIN * pixel, -(row + 1) * LINE_HEIGHT * pixel, 0],
                    [0, 0, 0], 1.0, parentObjectUniqueId=self._speck,
                    replaceItemUniqueId=self._texts[row],
                )  # fmt: skip


class Arrow:
    """It lies flat, and points away from a place."""

    def __init__(self, scene: BulletClient) -> None:
        outline = [(0.35, -0.04), (0.35, 0.04), (0.8, 0.04), (0.8, -0.04)]
        outline += [(0.8, -0.13), (0.8, 0.13), (1.05, 0)]
        shape = scene.call(
            "createVisualShape", pybullet.GEOM_MESH, vertices=[[x, 0.02, z] for x, z in outline],
            indices=[0, 1, 2, 0, 2, 3, 4, 5, 6], normals=[[0, 1, 0]] * len(outline),
            rgbaColor=ARROW_COLOUR,
        )  # fmt: skip
        self._scene, self._body = scene, scene.call("createMultiBody", 0, -1, shape)

    def put(self, place: Array, heading: float) -> None:
        turn = [0, math.sin(heading / 2), 0, math.cos(heading / 2)]
        self._scene.call("resetBasePositionAndOrientation", self._body, place.tolist(), turn)

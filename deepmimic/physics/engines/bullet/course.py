"""A course's boxes and field in a PyBullet client."""

import math
from collections.abc import Sequence

import numpy as np

from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletClient, BulletWorld, pybullet
from deepmimic.physics.terrain.course import NO_BOXES, Course, HeightField
from deepmimic.physics.terrain.field_patch import FieldPatch
from deepmimic.util.arrays import Array

GROUND_COLOURS = (0.55, 0.6, 0.68, 1.0), (0.66, 0.7, 0.76, 1.0)
MAX_ADDED = 3000  # Bodies. Each leaves 4 kB behind in its client.
MAX_DRAWN_CELLS = 512  # Along a field's side. The window has no room for more, and would show none.
# A field's up is its Z. This makes its X our Z, and its Y our X.
_FIELD_TURN = (-0.5, -0.5, -0.5, 0.5)


class BulletCourse:
    """`bodies` are those that it has put into the client.

    PyBullet takes 700 bytes for each height of a field, so only a patch around the character is
    solid. What is drawn is another body.
    """

    def __init__(
        self,
        scene: BulletClient,
        field: HeightField | None,
        friction: float,
        drawn: bool,
        bodies: Sequence[BulletBody[BulletWorld]] = (),
    ) -> None:
        self._links = [(body.id, link) for body in bodies for link in (-1, *body.links)]
        self._scene, self._friction, self._drawn = scene, friction, drawn
        self._patch = FieldPatch(field) if field else None
        self._boxes, self._relief = NO_BOXES, np.nan
        self._box_bodies: list[int] = []
        self._field_bodies: list[int] = []
        self._picture_bodies: list[int] = []
        # PyBullet never frees a shape, so those that come again are kept, by their sizes.
        self._shapes: dict[tuple[float, ...], int] = {}
        self._unseen, self._field_shape, self._added = -1, -1, 0

    @property
    def bodies(self) -> set[int]:
        return {*self._box_bodies, *self._field_bodies}

    @property
    def is_worn(self) -> bool:
        """Whether its client should be replaced, to free the memory. A window cannot be."""
        return self._added > MAX_ADDED and not self._drawn

    def _add(
        self, shape: int, place: list[float], turn: tuple[float, ...], bodies: list[int]
    ) -> None:
        call, drawn = self._scene.call, self._drawn and bodies is not self._field_bodies
        if not drawn and self._unseen < 0:
            # Without any, PyBullet makes a mesh of the collision shape.
            self._unseen = call("createVisualShape", pybullet.GEOM_BOX, halfExtents=[1e-3] * 3)
        # Plain rigid bodies cost a step less. But the window draws such a field black, as it does a textured one.
        plain = bodies is self._box_bodies
        visual = -1 if drawn else self._unseen
        body = call("createMultiBody", 0, shape, visual, place, turn, useMaximalCoordinates=plain)
        call("changeDynamics", body, -1, lateralFriction=self._friction)
        if drawn:
            call(
                "changeVisualShape",
                body,
                -1,
                rgbaColor=GROUND_COLOURS[len(bodies) % 2],
                textureUniqueId=-1,
            )
        bodies.append(body)
        self._added += 1

    def _clear(self, bodies: list[int]) -> None:
        while bodies:
            self._scene.call("removeBody", bodies.pop())

    def _add_box(self, box: list[float]) -> None:
        *middle, w, x, y, z = box[:7]
        if (halves := tuple(box[7:])) not in self._shapes:
            self._shapes[halves] = self._scene.call(
                "createCollisionShape", pybullet.GEOM_BOX, halfExtents=halves
            )
        self._add(self._shapes[halves], middle, (x, y, z, w), self._box_bodies)

    def _sheet(self, heights: Array, spacing: float, **options: int) -> int:
        return self._scene.call(
            "createCollisionShape", pybullet.GEOM_HEIGHTFIELD, meshScale=[spacing, spacing, 1],
            heightfieldData=heights.ravel().tolist(), numHeightfieldRows=heights.shape[1],
            numHeightfieldColumns=heights.shape[0], **options,
        )  # fmt: skip

    def _put_field(self, patch: FieldPatch) -> None:
        self._clear(self._field_bodies)
        heights, spacing = self._relief * patch.heights.astype(float), patch.field.spacing
        if self._field_shape < 0:
            # A shape keeps the bounds of its first heights, and has its origin midway between them.
            bounds = np.linspace(0, patch.top, heights.size).reshape(heights.shape)
            self._field_shape = self._sheet(bounds, spacing)
        self._sheet(
            heights,
            spacing,
            flags=pybullet.GEOM_CONCAVE_INTERNAL_EDGE,
            replaceHeightfieldIndex=self._field_shape,
        )
        x, z = patch.middle.tolist()
        self._add(self._field_shape, [x, patch.top / 2, z], _FIELD_TURN, self._field_bodies)

    def _draw_field(self, field: HeightField) -> None:
        self._clear(self._picture_bodies)
        stride = math.ceil((max(field.heights.shape) - 1) / MAX_DRAWN_CELLS)
        stride = min(stride, min(field.heights.shape) - 1)
        heights = self._relief * field.heights[::stride, ::stride].astype(float)
        if (self._relief,) not in self._shapes:
            self._shapes[self._relief,] = self._sheet(heights, stride * field.spacing)
        x, z = field.origin + stride * field.spacing * (np.array(heights.shape) - 1) / 2
        middle = [x, (heights.min() + heights.max()) / 2, z]
        self._add(self._shapes[self._relief,], middle, _FIELD_TURN, self._picture_bodies)
        # Clicks and thrown boxes meet it, but the character stands on the patch alone.
        picture = self._picture_bodies[0]
        for character, link in self._links:
            self._scene.call("setCollisionFilterPair", character, picture, link, -1, False)

    def follow(self, pose: Array) -> None:
        """Keep the field under a character that has moved."""
        if self._patch and self._field_bodies and self._patch.move(pose[0:3:2]):
            self._put_field(self._patch)

    def lay(self, course: Course, pose: Array | None = None) -> None:
        """Replace what differs from the last course. `pose` is that of a character that starts on it."""
        if course.boxes is not self._boxes:
            # In a window, each body would wait for a frame.
            pauses = self._drawn and self._boxes is not NO_BOXES
            if pauses:
                self._scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_RENDERING, 0)
            self._clear(self._box_bodies)
            for box in course.boxes.tolist():
                self._add_box(box)
            if pauses:
                self._scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_RENDERING, 1)
        regraded = course.relief != self._relief
        self._boxes, self._relief = course.boxes, course.relief
        if self._patch and regraded and self._drawn:
            self._draw_field(self._patch.field)
        if self._patch:
            # With no leash, an episode does not depend on where the last one ended.
            moved = self._patch.move(
                np.array(course.start) if pose is None else pose[0:3:2], leash=0
            )
            if moved or regraded:
                self._put_field(self._patch)

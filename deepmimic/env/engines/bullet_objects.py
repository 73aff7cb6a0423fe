"""A course's boxes and field, and a ball, in a PyBullet client."""

import numpy as np

from deepmimic.env.engines.bullet_scene import BulletClient, pybullet
from deepmimic.env.scene.ball import PLACE, SPEED, SPIN, Ball
from deepmimic.env.scene.course import NO_BOXES, Course, HeightField
from deepmimic.util.arrays import Array

GROUND_COLOURS = (0.55, 0.6, 0.68, 1.0), (0.66, 0.7, 0.76, 1.0)
BALL_COLOUR = (0.95, 0.95, 0.9, 1.0)
MAX_ADDED = 3000  # Bodies. Each leaves 4 kB behind in its client.
# A field's up is its Z. This makes its X our Z, and its Y our X.
_FIELD_TURN = (-0.5, -0.5, -0.5, 0.5)


class BulletCourse:
    """`bodies` are those that it has put into the client."""

    def __init__(
        self, scene: BulletClient, field: HeightField | None, friction: float, drawn: bool
    ) -> None:
        self._scene, self._field, self._friction, self._drawn = scene, field, friction, drawn
        self._boxes, self._relief = NO_BOXES, np.nan
        self._box_bodies: list[int] = []
        self._field_bodies: list[int] = []
        # PyBullet never frees a shape, so those that come again are kept, by their sizes.
        self._shapes: dict[tuple[float, ...], int] = {}
        self._unseen, self._added = -1, 0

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
        call = self._scene.call
        if not self._drawn and self._unseen < 0:
            # Without any, PyBullet makes a mesh of the collision shape: 40 MB for a field.
            self._unseen = call("createVisualShape", pybullet.GEOM_BOX, halfExtents=[1e-3] * 3)
        # Plain rigid bodies cost a step less. But the window draws such a field black, as it does a textured one.
        plain = bodies is self._box_bodies
        body = call(
            "createMultiBody", 0, shape, self._unseen, place, turn, useMaximalCoordinates=plain
        )
        call("changeDynamics", body, -1, lateralFriction=self._friction)
        if self._drawn:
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

    def _add_field(self, field: HeightField, relief: float) -> None:
        heights = relief * field.heights.astype(float)
        if (relief,) not in self._shapes:
            self._shapes[relief,] = self._scene.call(
                "createCollisionShape", pybullet.GEOM_HEIGHTFIELD, meshScale=[field.spacing, field.spacing, 1],
                heightfieldData=heights.ravel().tolist(), numHeightfieldRows=heights.shape[1],
                numHeightfieldColumns=heights.shape[0], flags=pybullet.GEOM_CONCAVE_INTERNAL_EDGE,
            )  # fmt: skip
        # Bullet puts the origin midway between the lowest and the highest point.
        middle = [0, (heights.min() + heights.max()) / 2, 0]
        self._add(self._shapes[relief,], middle, _FIELD_TURN, self._field_bodies)

    def lay(self, course: Course) -> None:
        """Replace what differs from the last course."""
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
        if self._field and course.relief != self._relief:
            self._clear(self._field_bodies)
            self._add_field(self._field, course.relief)
        self._boxes, self._relief = course.boxes, course.relief


class BulletBall:
    """One row of a `Ball`, beside the character whose id is `character`."""

    def __init__(self, scene: BulletClient, character: int, ball: Ball, friction: float) -> None:
        self._scene, self._character, self._ball, self._pin = scene, character, ball, -1
        shape = scene.call("createCollisionShape", pybullet.GEOM_SPHERE, radius=ball.radius)
        self._id = scene.call("createMultiBody", ball.mass, shape)
        scene.call(
            "changeDynamics",
            self._id,
            -1,
            lateralFriction=friction,
            linearDamping=0,
            angularDamping=0,
        )
        scene.call("changeVisualShape", self._id, -1, rgbaColor=BALL_COLOUR)
        for link in ball.passes_through:
            scene.call("setCollisionFilterPair", character, self._id, link, -1, False)

    def put(self, row: Array) -> None:
        self._scene.call(
            "resetBasePositionAndOrientation", self._id, row[PLACE:SPEED].tolist(), [0, 0, 0, 1]
        )
        self._scene.call(
            "resetBaseVelocity", self._id, row[SPEED:SPIN].tolist(), row[SPIN:].tolist()
        )

    def get(self, row: Array) -> None:
        row[PLACE:SPEED] = self._scene.call("getBasePositionAndOrientation", self._id)[0]
        row[SPEED:] = np.ravel(self._scene.call("getBaseVelocity", self._id))

    def hold(self, held: bool) -> None:
        if held and self._pin < 0:
            self._pin = self._scene.call(
                "createConstraint", self._character, self._ball.holder, self._id, -1,
                pybullet.JOINT_POINT2POINT, [0, 0, 0], self._ball.grip, [0, 0, 0],
            )  # fmt: skip
        elif not held and self._pin >= 0:
            self._scene.call("removeConstraint", self._pin)
            self._pin = -1

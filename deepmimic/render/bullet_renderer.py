"""Drawing a character and its reference, in a window or into pictures."""

import time
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.poses import unit
from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import (
    CAMERA_PITCH,
    CAMERA_YAW,
    STATIC_GROUP,
    BulletWorld,
    pybullet,
)
from deepmimic.physics.engines.bullet.course import BulletCourse
from deepmimic.physics.engines.bullet.engine import OTHER_COLOUR
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import Tree
from deepmimic.render.window_aids import Arrow, Legend
from deepmimic.util.arrays import Array
from deepmimic.util.quiet import silenced

CHARACTER_COLOUR, REFERENCE_COLOUR = (0.95, 0.55, 0.2, 1.0), (0.3, 0.8, 0.55, 0.35)
MARKER_COLOUR = (0.9, 0.1, 0.1, 1.0)
CAMERA_DISTANCE = 2.6
WINDOW_DISTANCE = 1.8  # The window's lens is wider.
BOX_SIZE, BOX_MASS, BOX_SPEED, MAX_BOXES = 0.2, 2.0, 8.0, 8


_ARROWS = {
    getattr(pybullet, f"B3G_{name.upper()}_ARROW"): name for name in ("left", "right", "up", "down")
}


def _show_tree(body: BulletBody[BulletWorld], tree: Tree) -> None:
    if np.isfinite(tree.pose[0]).all():
        body.put(tree.pose[0], np.zeros_like(tree.velocity[0]))


class BulletRenderer:
    """Implements `Window`: adds colours, a see-through reference and a following camera to a character's scene."""

    closed_error = pybullet.error

    def __init__(self, body: BulletBody[BulletWorld], character: Character) -> None:
        self.scene, self._body, self._character = body.scene, body, character
        self._rest = np.zeros(character.velocity_size)
        self._ghost: BulletBody[BulletWorld] | None = None
        self.focus: Array | None = None
        self._floor = self.scene.call("getBasePositionAndOrientation", self.scene.ground)[0][1]
        self._text = self._marker = -1
        self._legend: Legend | None = None
        self._arrow: Arrow | None = None
        self._boxes: list[int] = []
        self._updates: list[Callable[[], None]] = []  # Of what no engine keeps in this scene.
        if not character.visuals:
            body.paint(CHARACTER_COLOUR)
        self._window = self.scene.call("getConnectionInfo")["connectionMethod"] != pybullet.DIRECT
        if self._window:
            self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_GUI, 0)
            self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_KEYBOARD_SHORTCUTS, 0)
            self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_MOUSE_PICKING, 1)
            self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_Y_AXIS_UP, 1)

    def _add_ghost(self) -> BulletBody[BulletWorld]:
        ghost = BulletBody(self.scene, self._character)
        ghost.paint(REFERENCE_COLOUR)
        for link in (-1, *ghost.links):
            self.scene.call("setCollisionFilterGroupMask", ghost.id, link, 0, 0)
        return ghost

    def show_world(self, courses: Courses | None, others: tuple[Tree, ...] = ()) -> None:
        """Not for an engine's own scene, which has them."""
        scene = self.scene
        if courses:
            self._floor = courses.layout.floor
            turn = scene.call("getBasePositionAndOrientation", scene.ground)[1]
            scene.call("resetBasePositionAndOrientation", scene.ground, [0, self._floor, 0], turn)
            laid = BulletCourse(scene, courses.terrain.field, 0, drawn=True)
            self._updates.append(lambda: laid.lay(courses.current[0]))
        for tree in others:
            body = BulletBody(scene, tree.character)
            if not tree.character.visuals:
                body.paint(OTHER_COLOUR)
            self._updates.append(partial(_show_tree, body, tree))

    def show(self, pose: Array, reference: Array | None = None, simulated: bool = False) -> None:
        if not np.isfinite(pose).all():
            return
        for update in self._updates:
            update()
        if not simulated:
            self._body.put(pose, self._rest)
        if reference is not None:
            self._ghost = self._ghost or self._add_ghost()
            self._ghost.put(reference, self._rest)
        first = self.focus is None
        # The camera's height eases, so that jumps and falls look like jumps and falls.
        height = pose[1] if self.focus is None else self.focus[1] + 0.05 * (pose[1] - self.focus[1])
        self.focus = np.array([pose[0], max(height, self._floor + 0.5), pose[2]])
        if self._window:
            self._follow(self.focus, first)

    def _follow(self, focus: Array, first: bool) -> None:
        """Keep the angle and distance that the user chose."""
        yaw, pitch, distance = self.scene.call("getDebugVisualizerCamera")[8:11]
        # PyBullet may answer with zeros when the window is not its only client.
        if first or not distance:
            yaw, pitch, distance = CAMERA_YAW, CAMERA_PITCH, WINDOW_DISTANCE
        self.scene.call("resetDebugVisualizerCamera", distance, yaw, pitch, focus.tolist())
        if first:
            with silenced():  # The first frames print the graphics driver's name.
                self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_RENDERING, 1)
                self.write(" ")
                time.sleep(0.3)

    def write(self, text: str) -> None:
        assert self.focus is not None
        place = (self.focus + np.array([-0.5, 0.95, 0])).tolist()
        self._text = self.scene.call(
            "addUserDebugText", text, place, [0, 0, 0], 1.2, replaceItemUniqueId=self._text
        )

    def mark(self, point: Array) -> None:
        """As a ball."""
        if self._marker < 0:
            ball = self.scene.call(
                "createVisualShape", pybullet.GEOM_SPHERE, radius=0.1, rgbaColor=MARKER_COLOUR
            )
            self._marker = self.scene.call("createMultiBody", 0, -1, ball)
        self.scene.call(
            "resetBasePositionAndOrientation",
            self._marker,
            np.nan_to_num(point).tolist(),
            [0, 0, 0, 1],
        )

    def show_legend(self, lines: list[str]) -> None:
        self._legend = Legend(self.scene, lines)
        self._legend.follow_camera()

    def point(self, place: Array, heading: float) -> None:
        self._arrow = self._arrow or Arrow(self.scene)
        self._arrow.put(np.nan_to_num(place), heading)

    def keys(self) -> tuple[set[str], set[str]]:
        if self._legend:  # This is called at every frame, even in a pause.
            self._legend.follow_camera()
        events = self.scene.call("getKeyboardEvents").items()
        down, released = (
            {_ARROWS.get(key, chr(key)) for key, state in events if state & flag}
            for flag in (pybullet.KEY_IS_DOWN, pybullet.KEY_WAS_RELEASED)
        )
        return down, released

    def add_sliders(
        self, rows: Iterable[tuple[str, float, float, float]]
    ) -> Callable[[], list[float]]:
        self.scene.call("configureDebugVisualizer", pybullet.COV_ENABLE_GUI, 1)
        for preview in ("RGB_BUFFER", "DEPTH_BUFFER", "SEGMENTATION_MARK"):
            self.scene.call(
                "configureDebugVisualizer", getattr(pybullet, f"COV_ENABLE_{preview}_PREVIEW"), 0
            )
        sliders = [self.scene.call("addUserDebugParameter", *row) for row in rows]
        return lambda: [self.scene.call("readUserDebugParameter", slider) for slider in sliders]

    def close(self) -> None:
        self.scene.close()

    def clicked_ground(self) -> Array | None:
        presses = [
            event
            for event in self.scene.call("getMouseEvents")
            if event[0] == 2 and event[3] == 0 and event[4] & pybullet.KEY_WAS_TRIGGERED
        ]
        width, height, view, projection = self.scene.call("getDebugVisualizerCamera")[:4]
        if not presses or not width * height:
            return None
        x, y = 2 * presses[-1][1] / width - 1, 1 - 2 * presses[-1][2] / height
        ends = np.array([[x, y, -1, 1], [x, y, 0.9, 1]]) @ np.linalg.pinv(
            np.reshape(view, (4, 4)) @ np.reshape(projection, (4, 4))
        )
        near, far = ends[:, :3] / ends[:, 3:]
        hit = self.scene.call(
            "rayTest", near, near + 100 * unit(far - near), collisionFilterMask=STATIC_GROUP
        )[0]
        if hit[0] >= 0:
            return np.array(hit[3])
        return near + (far - near) * near[1] / (near[1] - far[1]) if far[1] < near[1] else None

    def throw_box(self, random: np.random.Generator) -> None:
        """Only the latest few stay."""
        assert self.focus is not None
        shape = self.scene.call(
            "createCollisionShape", pybullet.GEOM_BOX, halfExtents=[BOX_SIZE / 2] * 3
        )
        angle = random.uniform(0, 2 * np.pi)
        side = np.array([np.cos(angle), 0.3, np.sin(angle)])
        box = self.scene.call(
            "createMultiBody", BOX_MASS, shape, basePosition=(self.focus + 1.5 * side).tolist()
        )
        self.scene.call("resetBaseVelocity", box, (BOX_SPEED * side * [-1, 0, -1]).tolist())
        self._boxes.append(box)
        if len(self._boxes) > MAX_BOXES:
            self.scene.call("removeBody", self._boxes.pop(0))

    def picture(self, width: int = 640, height: int = 400) -> Array:
        assert self.focus is not None
        return self.scene.picture(self.focus.tolist(), CAMERA_DISTANCE, width, height)


def open_renderer(character: Character, window: bool = False) -> BulletRenderer:
    """A scene that only draws."""
    return BulletRenderer(BulletBody(BulletWorld(window), character), character)

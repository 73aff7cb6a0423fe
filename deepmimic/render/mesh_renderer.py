"""Videos of a robot in its own meshes, which our ray caster cannot draw."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import CENTER, ROTATION, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletWorld
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import Tree
from deepmimic.render.bullet_renderer import BulletRenderer
from deepmimic.render.look import Look
from deepmimic.render.renderer import Renderer
from deepmimic.render.studio import StudioRenderer
from deepmimic.util.arrays import Array

DISTANCE, BESIDE = 2.0, 0.9  # Of the camera and of the reference, in sizes of the robot.


class MeshRenderer:
    """Implements `Renderer`. It has no transparency, so the reference shows only `beside` the robot."""

    def __init__(self, character: Character, look: Look) -> None:
        self._scene, self._look = BulletWorld(), look
        self._renderer = BulletRenderer(BulletBody(self._scene, character), character)
        centres = posed(character, zero_pose(character)[None]).bodies[0, :, CENTER:ROTATION]
        self._size, turn = float(np.ptp(centres, axis=0).max()), np.radians(look.view[0])
        self._shift = BESIDE * self._size * np.array([-np.cos(turn), 0, np.sin(turn)])
        self._shift *= look.reference == "beside"

    def show(self, pose: Array, reference: Array | None = None, simulated: bool = False) -> None:
        if reference is not None and self._shift.any():
            self._renderer.show(pose, np.r_[reference[:3] + self._shift, reference[3:]])
        else:
            self._renderer.show(pose)

    def show_world(self, courses: Courses | None, others: tuple[Tree, ...] = ()) -> None:
        self._renderer.show_world(courses, others)

    def mark(self, point: Array) -> None:
        self._renderer.mark(point)

    def picture(self) -> Array:
        assert self._renderer.focus is not None
        focus = self._renderer.focus + self._shift / 2
        (width, height), (turn, rise) = self._look.size, self._look.view
        return self._scene.picture(
            focus.tolist(), DISTANCE * self._size, width, height, 180 + turn, -rise
        )

    def close(self) -> None:
        self._scene.close()


def video_renderer(character: Character, rate: float, look: Look) -> Renderer:
    return (
        MeshRenderer(character, look)
        if character.visuals
        else StudioRenderer(character, rate, look)
    )

"""The scene of a video: a figure, its reference, a marker, and a camera that follows them steadily."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import Tree
from deepmimic.render.camera import aimed, view_axes
from deepmimic.render.figures import character_shapes
from deepmimic.render.look import Look
from deepmimic.render.ray_casting import draw
from deepmimic.render.scenery import FIGURE, MARKER, REFERENCE
from deepmimic.render.terrain_casting import NO_LAND, land_near
from deepmimic.util.arrays import Array

OBJECT, PARTNER = (0.95, 0.9, 0.2), (0.15, 0.5, 0.25)
FOLLOW_SECONDS, ZOOM_SECONDS = 0.25, 1.0


def _sphere(place: Array, radius: float, colour: tuple[float, ...]) -> list[float]:
    return [*place, 1, 0, 0, 0, 0, 0, 0, radius, *colour]


class Studio:
    """For figures that are `height` metres in their longest direction, shown `rate` times a second."""

    def __init__(self, height: float, rate: float, look: Look) -> None:
        self._height, self._rate, self._look = height, rate, look
        self._right = view_axes(look.view)[0]
        self._solid = self._ghost = np.zeros((0, 14))
        self._aim: Array | None = (
            None  # Where the camera looks, then half the height that it sees there.
        )
        self._speed = self._pace = self._last = np.zeros(4)
        self.marker: Array | None = None
        self.courses: Courses | None = None
        self.others: tuple[Tree, ...] = ()
        self._level = 0.0  # Of the ground under the figure.

    def _wanted_aim(self, places: Array, middle: Array) -> Array:
        width, height = self._look.size
        if self.courses:
            under = self.courses.height(middle[:1], middle[2:], np.arange(1))[0]
            # It does not dip at a gap.
            self._level = (
                under if abs(places[:, 1].min() - under) < 0.5 * self._height else self._level
            )
        top = max(places[:, 1].max() - self._level + 0.12 * self._height, 1.1 * self._height)
        reach = np.abs((places - middle) @ self._right).max() + 0.15 * self._height
        return np.array(
            [
                middle[0],
                self._level + 0.47 * top,
                middle[2],
                max(0.62 * top, reach * height / width),
            ]
        )

    def _follow(self, wanted: Array) -> None:
        """Like a critically damped spring. After a cut, such as a new start, it jumps."""
        if self._aim is None or np.abs(wanted - self._aim)[:3].max() > 2 * self._height:
            self._aim, self._speed, self._pace, self._last = (
                wanted,
                np.zeros(4),
                np.zeros(4),
                wanted,
            )
        # Aimed ahead by as much as it lags, so that a runner stays in the middle.
        pace, self._last = (wanted - self._last) * self._rate * [1, 0, 1, 0], wanted
        self._pace = self._pace + (pace - self._pace) / (1 + FOLLOW_SECONDS * self._rate)
        wanted = wanted + FOLLOW_SECONDS * self._pace
        rates = 2 / np.array([FOLLOW_SECONDS, ZOOM_SECONDS / 2, FOLLOW_SECONDS, ZOOM_SECONDS / 2])
        gap, step = self._aim - wanted, 1 / self._rate
        drift, decay = self._speed + rates * gap, np.exp(-rates * step)
        self._aim, self._speed = (
            wanted + (gap + drift * step) * decay,
            (self._speed - rates * drift * step) * decay,
        )

    def arrange(self, shapes: Array, reference: Array | None) -> None:
        """The next picture's figure and reference, each as (shapes, 11)."""
        figures = [np.hstack([shapes, np.tile(FIGURE, (len(shapes), 1))])]
        middle, self._ghost = np.median(shapes[:, :3], axis=0), np.zeros((0, 14))
        if reference is not None and self._look.reference != "none":
            other = np.hstack([reference, np.tile(REFERENCE, (len(reference), 1))])
            if self._look.reference == "behind":
                other[:, 7:11] *= 0.97  # Hidden where the figure is in its place.
                self._ghost = other
            else:
                other[:, :3] -= 0.8 * self._height * self._right
                middle = (middle + np.median(other[:, :3], axis=0)) / 2
                figures.append(other)
        self._solid = np.vstack(figures)
        places = self._solid[:, :3]
        if (
            any(tree.grip for tree in self.others) and self.marker is not None
        ):  # A throw is shown with its target.
            behind = middle + 0.2 * (middle - self.marker)  # Room for the wind-up.
            places, middle = np.vstack([places, self.marker, behind]), (behind + self.marker) / 2
        self._follow(self._wanted_aim(places, middle))

    def picture(self) -> Array:
        """(height, width, 3) bytes."""
        assert self._aim is not None
        spheres = [] if self.marker is None else [_sphere(self.marker, 0.1, MARKER)]
        others = []
        for tree in (tree for tree in self.others if np.isfinite(tree.pose[0]).all()):
            shapes = character_shapes(tree.character, tree.pose[0])
            colour = PARTNER if tree.character.driven else OBJECT
            others.append(np.hstack([shapes, np.tile(colour, (len(shapes), 1))]))
        eye, axes = aimed(self._aim, self._look.view)
        land = land_near(self.courses, self._aim[:3]) if self.courses else NO_LAND
        floor = land.layout.floor * np.eye(14)[1]
        solids = np.vstack([self._solid, *spheres, *others]) - floor
        return draw(
            solids, self._ghost - floor, eye - floor[:3], axes, self._look.size, self._height, land
        )


class StudioRenderer:
    """Implements `Renderer`, for videos."""

    def __init__(self, character: Character, rate: float, look: Look) -> None:
        rest = character_shapes(character, zero_pose(character))
        reach = np.linalg.norm(rest[:, 7:10], axis=1, keepdims=True) + rest[:, 10:]
        extent = np.ptp(np.vstack([rest[:, :3] - reach, rest[:, :3] + reach]), axis=0).max()
        self._character, self._studio = character, Studio(float(extent), rate, look)

    def show(self, pose: Array, reference: Array | None = None, simulated: bool = False) -> None:
        if np.isfinite(pose).all():
            other = None if reference is None else character_shapes(self._character, reference)
            self._studio.arrange(character_shapes(self._character, pose), other)

    def show_world(self, courses: Courses | None, others: tuple[Tree, ...] = ()) -> None:
        self._studio.courses, self._studio.others = courses, others

    def mark(self, point: Array) -> None:
        self._studio.marker = np.nan_to_num(point)

    def picture(self) -> Array:
        return self._studio.picture()

    def close(self) -> None:
        pass

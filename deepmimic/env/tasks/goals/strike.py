"""The goal of hitting a point with a foot, once in each cycle of the clip."""

from typing import Any

import numpy as np

from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.env.tasks.character_view import along, angle_of
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.runtime.given_values import finite
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# Where targets are put: metres from the root at the strike, metres up, and radians to either side.
DISTANCES, HEIGHTS, SPREAD = (0.6, 0.8), (0.8, 1.25), 1.0


def nearest_on_path(starts: Array, ends: Array, points: Array) -> Array:
    """The distances of (..., 3) points from straight paths."""
    apart, path = starts - points, ends - starts
    share = (-np.sum(apart * path, axis=-1) / (np.sum(path * path, axis=-1) + 1e-12)).clip(0, 1)
    return np.linalg.norm(apart + share[..., None] * path, axis=-1)


class Strike(Goal):
    size, trial_phase = 7, 0.0

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        library, self._radius = characters.reference.library, settings.target_radius
        self._bodies = settings.strike_bodies
        if len(library.length) > 1 or not self._bodies:
            raise InputError("--goal strike needs one clip, and at least one of --strike_bodies")
        self.trial_seconds = float(library.length[0]) + 1
        self._last = self._strikers()
        # The clip's own strike: where the first of the bodies comes nearest to a typical target.
        feet = posed(characters.character, library.poses).bodies[
            :, self._bodies[0], CENTER : CENTER + 3
        ]
        reach = feet - library.poses[:, :3]
        frame = np.hypot(
            np.hypot(reach[:, 0], reach[:, 2]) - DISTANCES[1], feet[:, 1] - np.mean(HEIGHTS)
        ).argmin()
        self._root, self._side = library.poses[frame, :3], angle_of(reach[frame])
        self._points = np.zeros((characters.count, 3))
        self._yaw, self._cycle, self._nearest = np.zeros((3, characters.count))
        self._commanded = False

    def _strikers(self) -> Array:
        return np.stack([self.characters.body(body) for body in self._bodies], axis=1)

    def _cycles(self) -> Array:
        reference = self.characters.reference
        return reference.playback.time // reference.library.length[0] * reference.library.loops[0]

    def _stance(self, ids: Array) -> Array:
        """Where the root will be at the strike, if the character goes on as the clip does."""
        characters, reference = self.characters, self.characters.reference
        frames = np.searchsorted(
            reference.library.times, reference.playback.time[ids] % reference.library.length[0]
        )
        ahead = self._root - reference.library.poses[frames, :3]
        turned = along(angle_of(ahead) + characters.clip_yaw[ids]) * np.hypot(
            ahead[:, :1], ahead[:, 2:]
        )
        return characters.position[ids] * [1, 0, 1] + turned

    def rows(self) -> tuple[Array, ...]:
        return self._points, self._last, self._yaw, self._cycle, self._nearest

    def reset(self, ids: Array) -> None:
        characters, count = self.characters, len(ids)
        random, stance = characters.random, self._stance(ids)
        if not self._commanded:
            sides = self._side + characters.clip_yaw[ids] + random.uniform(-SPREAD, SPREAD, count)
            self._points[ids] = stance + along(sides) * random.uniform(*DISTANCES, (count, 1))
            self._points[ids, 1] = characters.ground[ids] + random.uniform(*HEIGHTS, count)
        self._yaw[ids] = angle_of(self._points[ids] - stance) - self._side
        self._cycle[ids], self._nearest[ids], self._last[ids] = (
            self._cycles()[ids],
            1.0,
            self._strikers()[ids],
        )

    def advance(self, ids: Array) -> None:
        # A foot moves further in one action than the target is wide, so its path counts.
        places = self._strikers()[ids]
        distance = nearest_on_path(self._last[ids], places, self._points[ids, None]).min(axis=1)
        self._nearest[ids] = np.minimum(self._nearest[ids], distance)
        self._last[ids] = places
        if self.characters.mode != "test" and len(
            anew := ids[self._cycles()[ids] != self._cycle[ids]]
        ):
            self.reset(anew)

    def observe(self) -> Array:
        characters, missed = self.characters, ~self.success()[:, None]
        offsets = (
            characters.local(self._points - start)
            for start in (characters.position, self._last[:, 0])
        )
        return missed * np.hstack([*offsets, self._nearest[:, None]])

    def reward(self) -> Array:
        return np.where(self.success(), 1, 0.6 * np.exp(-4 * self._nearest**2))

    def success(self) -> Array:
        return self._nearest < self._radius

    def command(self, target: Any = None) -> None:  # type: ignore[override]
        """Without a target, they are placed at random again."""
        self._commanded = target is not None
        self._points[:] = finite("target", target, (3,)) if self._commanded else 0
        self.reset(np.arange(self.characters.count))

    def course(self) -> tuple[Array, None]:
        return self._yaw + angle_of(self.characters.reference.library.stride[0]), None

    def marker(self) -> Array:
        return self._points

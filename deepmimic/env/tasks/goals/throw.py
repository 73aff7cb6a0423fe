"""The goal of hitting a point with a ball, which the hand lets go at a fixed time of the clip."""

from typing import Any

import numpy as np

from deepmimic.env.tasks.character_view import along, angle_of, wrapped
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.goals.strike import nearest_on_path
from deepmimic.physics.objects import ball_in_hand, take_hold
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.runtime.given_values import finite
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# The paper's targets: metres from where the clip begins, metres up, and radians to the left of its +X.
DISTANCES, HEIGHTS, BEARINGS = (2.5, 3.5), (1.0, 1.25), (0.7, 0.9)
RADIUS, MASS = 0.037, 0.145  # A baseball's.
EARLY_SHARE = 0.7  # Of training episodes, which start before the release.
HALF_PAY_MISS = 0.3  # Metres.
FLIGHT = np.linspace(0, 1.5, 31)  # Seconds at which a flight is foreseen.


class Throw(Goal):
    size, trial_phase = 5, 0.0

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        character, library, count = (
            characters.character,
            characters.reference.library,
            characters.count,
        )
        if len(library.length) > 1 or library.loops[0]:
            raise InputError("--goal throw needs one clip, which does not loop")
        if settings.release_time is None or settings.release_time >= library.length[0]:
            raise settings.error(
                "release_time",
                f"must say when the hand opens, before the clip's end at {library.length[0]:.2f} s",
            )
        try:
            name = settings.throw_body or "right_wrist"
            hand = character.body_id(int(name) if name.isdecimal() else name)
        except InputError as error:
            raise settings.error("throw_body", f"is not usable: {error}") from None
        self.ball = ball_in_hand(character, count, hand, RADIUS, MASS)
        self._release, self._radius = settings.release_time, settings.target_radius
        self._points, self._last = np.zeros((2, count, 3))
        self._nearest, self._expected_value = np.zeros((2, count))
        self._commanded = False

    def _due(self, ids: Array) -> Array:
        """Those whose clip is within half an action of the release, or past it."""
        reference = self.characters.reference
        return ids[reference.time[ids] >= self._release - 0.5 / reference.rate]

    def start_phases(self, count: int, random: np.random.Generator) -> Array:
        """Mostly before the release, and in whole actions, so that it comes at one moment of the swing."""
        reference = self.characters.reference
        length = reference.library.length[0]
        spans = np.where(random.random(count) < EARLY_SHARE, self._release, length)
        return np.floor(random.uniform(0, spans) * reference.rate) / reference.rate / length

    def _origins(self) -> Array:
        """(count, 3): the place on the ground at which each clip began."""
        playback, (x, _, z) = (
            self.characters.reference.playback,
            self.characters.reference.library.poses[0, :3],
        )
        origins = playback.offset + x * along(playback.yaw) + z * along(playback.yaw - np.pi / 2)
        origins[:, 1] = self.characters.ground
        return origins

    def rows(self) -> tuple[Array, ...]:
        return self._points, self._last, self._nearest, self._expected_value

    def reset(self, ids: Array) -> None:
        characters, count = self.characters, len(ids)
        if not self._commanded:
            random, yaw = characters.random, characters.reference.playback.yaw[ids]
            away = along(yaw + random.uniform(*BEARINGS, count)) * random.uniform(
                *DISTANCES, (count, 1)
            )
            self._points[ids] = self._origins()[ids] + away
            self._points[ids, 1] += random.uniform(*HEIGHTS, count)
        take_hold(self.ball, ids, characters._state.bodies)
        self._last[ids] = self.ball.pose[ids, :3]
        self._nearest[ids], self._expected_value[ids] = np.inf, 0
        # An episode that starts after the release only practises the rest of the clip.
        late = self._due(ids)
        self.ball.held[late], self._expected_value[late] = False, 1

    def _foreseen_miss(self, ids: Array) -> Array:
        path = self.ball.pose[ids, None, :3] + FLIGHT[:, None] * self.ball.velocity[ids, None, :3]
        path[..., 1] -= STOCK_PHYSICS.gravity / 2 * FLIGHT**2
        return nearest_on_path(path[:, :-1], path[:, 1:], self._points[ids, None]).min(axis=1)

    def advance(self, ids: Array) -> None:
        places, free = self.ball.pose[:, :3], ids[~self.ball.held[ids]]
        miss = nearest_on_path(self._last[free], places[free], self._points[free])
        self._nearest[free], self._last[ids] = np.minimum(self._nearest[free], miss), places[ids]
        if len(due := self._due(ids[self.ball.held[ids]])):
            self.ball.held[due] = False
            # In a user's scene the ball is not ours to see.
            live = self.characters.mode == "live"
            self._expected_value[due] = (
                1 if live else 1 / (1 + (self._foreseen_miss(due) / HALF_PAY_MISS) ** 1.5)
            )

    def observe(self) -> Array:
        """The target is in the clip's axes: in the character's, its swing would drown the target's own changes."""
        away = self._points - self._origins()
        bearings = wrapped(angle_of(away) - self.characters.reference.playback.yaw)
        distances = np.hypot(away[:, 0], away[:, 2])
        return np.column_stack(
            [distances, away[:, 1], bearings, self.ball.held, self._expected_value]
        )

    def reward(self) -> Array:
        """The paper's in a test. Training pays at once for the aim, which the ball takes half a second to show."""
        if self.characters.mode == "train":
            return np.where(self.ball.held, 0.5, self._expected_value)
        distances = np.linalg.norm(self._last - self._points, axis=1)
        return np.where(self.success(), 1, np.exp(-4 * distances**2))

    def success(self) -> Array:
        return self._nearest < self._radius

    def command(self, target: Any = None) -> None:  # type: ignore[override]
        """Without a target, the next one is placed at random again."""
        self._commanded = target is not None
        if self._commanded:
            self._points[:] = finite("target", target, (3,))

    def marker(self) -> Array:
        return self._points

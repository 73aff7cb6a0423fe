"""Goals of going somewhere: in a direction, or to a point."""

import math
import warnings
from typing import Any

import numpy as np

from deepmimic.env.tasks.character_view import along, angle_of, wrapped
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.goals.steering import clip_speeds, travel_direction
from deepmimic.runtime.given_values import finite
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

PACES = (0.7, 1.2)  # The speeds that are asked of a clip, as shares of its own.
# A heading trial: the turn comes at the first time, and travel is measured between the other two.
TURN_AT, MEASURED, MAX_TURN, TOLERANCE = 2.0, (4.0, 5.0), math.pi / 2, math.radians(15)
TRIAL_DISTANCES = (2.0, 6.0)
LEAST_SPEED, MAX_NAMED = 0.1, 20  # m/s; and clips that are slower.


def _on_ground(characters: Characters, points: Array) -> Array:
    return np.c_[points[:, 0], characters.ground, points[:, 2]]


class Pace:
    """Wanted speeds, and the clock that says when a goal changes."""

    def __init__(
        self, characters: Characters, settings: GoalSettings, usual_pause: tuple[float, float]
    ) -> None:
        self._characters, self._settings = characters, settings
        least, most = settings.rand_target_time_min, settings.rand_target_time_max
        self._pause = sorted((least or most or usual_pause[0], most or least or usual_pause[1]))
        least = settings.tar_speed_min or settings.tar_speed
        most = settings.tar_speed_max or settings.tar_speed
        self._natural = clip_speeds(characters.reference.library)
        self._ranges = np.outer(self._natural, PACES)  # Per clip.
        if least or most:
            self._ranges[:] = sorted((least or most or 0, most or least or 0))
        elif len(still := np.flatnonzero(self._natural < LEAST_SPEED)):
            listed = ", ".join(
                f"{characters.clip_names[clip]} ({self._natural[clip]:.2f} m/s)"
                for clip in still[:MAX_NAMED]
            )
            more = f" and {len(still) - MAX_NAMED} more" if len(still) > MAX_NAMED else ""
            raise InputError(
                f"--goal {settings.goal} needs clips that travel, at {LEAST_SPEED:g} m/s or more from "
                f"start to end. Leave out or trim those that stay or turn back: {listed}{more}. "
                "Or give a --tar_speed."
            )
        self.speed, self._due = np.ones((2, characters.count))

    def _draw(self, ids: Array, clips: Array) -> None:
        self.speed[ids] = self._characters.random.uniform(*self._ranges[clips].T)

    def _wait(self, ids: Array) -> None:
        self._due[ids] = self._characters.seconds[ids] + self._characters.random.uniform(
            self._pause[0], self._pause[1], len(ids)
        )

    def rows(self) -> tuple[Array, ...]:
        return self.speed, self._due

    def reset(self, ids: Array) -> None:
        clips = self._characters.reference.playback.clip[ids]
        self._draw(ids, clips)
        self._wait(ids)
        if self._characters.mode == "live":
            self.speed[ids] = self._natural[clips].clip(*self._ranges[clips].T)

    def changes(self, ids: Array) -> Array:
        """Those whose goal is due to change in training. Some get a new speed."""
        characters = self._characters
        due = ids[(characters.seconds[ids] >= self._due[ids]) & (characters.mode == "train")]
        if len(due):
            self._wait(due)
            chosen = due[characters.random.random(len(due)) < self._settings.speed_change_prob]
            self._draw(chosen, characters.random.integers(len(self._ranges), size=len(chosen)))
        return due

    def command(self, speed: float | None) -> None:
        """A speed that was never trained becomes the nearest that was. In m/s."""
        if speed is not None:
            options = finite("speed", speed).clip(*self._ranges.T)
            self.speed[:] = options[np.abs(options - speed).argmin()]
            if abs(self.speed[0] - speed) > 1e-9:
                spans = " and ".join(
                    f"{low:.2f} to {high:.2f}" for low, high in np.unique(self._ranges, axis=0)
                )
                warnings.warn(
                    f"This policy has the speeds {spans} m/s, and takes the nearest.", stacklevel=1
                )

    def next_speed(self, faster: bool) -> float:
        """A notch from the present speed, skipping those that were never trained."""
        notches = np.unique(np.linspace(self._ranges[:, 0], self._ranges[:, 1], 4))
        at = np.abs(notches - self.speed[0]).argmin() + (1 if faster else -1)
        return float(notches[at.clip(0, len(notches) - 1)])

    def reward(self, directions: Array) -> Array:
        forward, velocity = along(directions), self._characters.velocity * [1, 0, 1]
        progress = np.einsum("ij,ij->i", forward, velocity)
        shortfall = self.speed - progress
        sideways = np.einsum("ij,ij->i", velocity, velocity) - progress**2
        if self._settings.enable_min_tar_vel:
            shortfall = np.maximum(shortfall, 0)
        return np.exp(-self._settings.vel_reward_scale * (shortfall**2 + sideways / 2))


class Heading(Goal):
    size, trial_seconds, mirror_signs = 3, MEASURED[1] + 1, (1, -1, 1)

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        self._settings, self.pace = settings, Pace(characters, settings, (1, 3))
        self.direction = np.zeros(characters.count)
        self._marks = np.zeros((2, characters.count, 3))

    def _turn(self, ids: Array) -> None:
        random, count = self.characters.random, len(ids)
        sharp = random.random(count) < self._settings.sharp_turn_prob
        self.direction[ids] += np.where(
            sharp,
            random.uniform(-np.pi, np.pi, count),
            random.normal(0, self._settings.max_heading_turn_rate, count),
        )

    def rows(self) -> tuple[Array, ...]:
        return self.direction, *self._marks, *self.pace.rows()

    def reset(self, ids: Array) -> None:
        self.pace.reset(ids)
        self.direction[ids], self._marks[:, ids] = travel_direction(self.characters)[ids], np.nan
        if self.characters.mode == "train":
            self._turn(ids)

    def advance(self, ids: Array) -> None:
        characters = self.characters
        if len(due := self.pace.changes(ids)):
            self._turn(due)
        if characters.mode == "test":
            turning, *marked = (
                ids[np.isclose(characters.seconds[ids], time)] for time in (TURN_AT, *MEASURED)
            )
            self.direction[turning] += characters.random.uniform(-MAX_TURN, MAX_TURN, len(turning))
            for marks, rows in zip(self._marks, marked, strict=True):
                marks[rows] = characters.position[rows]

    def observe(self) -> Array:
        turn = self.direction - self.characters.heading
        return np.stack([np.cos(turn), np.sin(turn), self.pace.speed], axis=1)

    def reward(self) -> Array:
        return self.pace.reward(self.direction)

    def success(self) -> Array:
        return (
            np.abs(wrapped(angle_of(self._marks[1] - self._marks[0]) - self.direction)) < TOLERANCE
        )

    def command(self, heading: float | None = None, speed: float | None = None) -> None:  # type: ignore[override]
        self.direction[:] = self.direction if heading is None else finite("heading", heading)
        self.pace.command(speed)

    def course(self) -> tuple[Array, Array]:
        return self.direction, self.pace.speed

    def marker(self) -> Array:
        ahead = along(self.direction) * (0.5 + self.pace.speed[:, None] / 3)
        return _on_ground(self.characters, self.characters.position + ahead)


class Target(Goal):
    size, trial_seconds, mirror_signs = 4, 12.0, (1, -1, 1, 1)
    FAR = 3.0  # Metres beyond which all distances look alike to the policy.

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        self._settings, self.pace = settings, Pace(characters, settings, (3, 6))
        self._points = np.zeros((characters.count, 3))
        self._reached = np.zeros(characters.count, bool)

    def _place(self, ids: Array) -> None:
        characters, count = self.characters, len(ids)
        reach = (
            TRIAL_DISTANCES if characters.mode == "test" else (0, self._settings.max_target_dist)
        )
        offsets = along(
            characters.random.uniform(-np.pi, np.pi, count)
        ) * characters.random.uniform(reach[0], reach[1], (count, 1))
        if characters.mode == "live":
            offsets = 3 * along(travel_direction(characters)[ids])
        self._points[ids] = characters.position[ids] * [1, 0, 1] + offsets
        self._reached[ids] = False

    def _bearing(self) -> tuple[Array, Array]:
        offsets = self._points - self.characters.position
        return angle_of(offsets), np.hypot(offsets[:, 0], offsets[:, 2])

    def rows(self) -> tuple[Array, ...]:
        return self._points, self._reached, *self.pace.rows()

    def reset(self, ids: Array) -> None:
        self.pace.reset(ids)
        self._place(ids)

    def advance(self, ids: Array) -> None:
        if len(due := self.pace.changes(ids)):
            self._place(due)
        self._reached[ids] |= self._bearing()[1][ids] < self._settings.target_succ_dist

    def observe(self) -> Array:
        direction, distance = self._bearing()
        turn = direction - self.characters.heading
        return np.stack(
            [np.cos(turn), np.sin(turn), self.pace.speed, np.minimum(distance, self.FAR)], axis=1
        )

    def reward(self) -> Array:
        direction, distance = self._bearing()
        going = 0.6 * self.pace.reward(direction) + 0.4 * np.exp(
            -self._settings.pos_reward_scale * distance**2
        )
        return np.where(distance < self._settings.target_succ_dist, 1, going)

    def success(self) -> Array:
        return self._reached

    def command(self, target: Any = None, speed: float | None = None) -> None:  # type: ignore[override]
        if target is not None:
            self._points[:], self._reached[:] = finite("target", target, (3,)) * [1, 0, 1], False
        self.pace.command(speed)

    def course(self) -> tuple[Array, Array]:
        return self._bearing()[0], self.pace.speed

    def marker(self) -> Array:
        return _on_ground(self.characters, self._points)

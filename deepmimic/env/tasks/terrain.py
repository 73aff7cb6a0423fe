"""The part of a task that lays a new course for each episode, and makes them harder as the policy succeeds."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import CENTER, State, clearances
from deepmimic.env.tasks.character_view import angle_of
from deepmimic.env.tasks.goals.steering import clip_speeds
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Event
from deepmimic.physics.terrain.courses import Courses
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.support_level import SupportLevel
from deepmimic.util.arguments import Argument
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.options import STORED, Group, Mark, choice, is_stored, number, option, text
from deepmimic.util.resources import DATA, find

NAMES = ("obstacles", "gaps", "beam", "stairs", "flights", "ramps", "bumps", "rough", "level")
# A character's difficulty rises by the first for each second on its feet, and drops by the second at a fall.
RISE, DROP, EASIEST = 0.01, 0.05, 0.1
# A course allows for this much of the fastest clip's speed, up to that length.
LEEWAY, MAX_METRES = 1.3, 150.0
SEEN = 4.0  # Metres that it goes on beyond that.
TRAVELS = 0.1  # m/s. A slower clip has no direction.
_AROUND_BODY = 0.08 * np.array([[0, 1, 1, -1, -1], [0, 1, -1, 1, -1]])


def _terrain(argument: Argument) -> Path | None:
    name = text(argument)
    if name.lower() in ("plane", "none"):
        return None
    if is_stored(argument):
        return STORED
    if name.lower() in NAMES:
        return DATA / f"terrains/{name.lower()}.txt"
    if name.isalpha() and not Path(name).exists():
        raise InputError(
            f"{argument.place}: --terrain takes plane, {', '.join(NAMES)} or a file, "
            f"not {brief(name)}.{suggestion(name, NAMES)}"
        )
    return find(name, "terrains", argument.file, argument.place)


@dataclass(frozen=True)
class TerrainSettings(Group):
    HEADING = "Terrain"

    terrain: Path | None = option(
        None,
        _terrain,
        f"The ground: plane, {', '.join(NAMES)}, or a terrain file or height image.",
        Mark.TASK,
    )
    terrain_difficulty: float | None = option(
        None,
        number(0, 1),
        "How hard the terrain is, from 0 to 1 (default: it rises in training, and is 1 in tests).",
        Mark.REPLAY,
    )
    height_scan: str | None = option(
        None,
        choice([*HEIGHT_SCANS, "none"]),
        f"Which heights of the ground the policy sees: {', '.join(HEIGHT_SCANS)} or none "
        "(default: what suits its other inputs).",
        Mark.TASK,
    )


class TerrainTerm(Event):
    reads_states = False

    def __init__(
        self,
        courses: Courses,
        clips: ClipReference,
        difficulty: float | None,
        footing: SupportLevel | None,
    ) -> None:
        """There is no `footing` beside props."""
        self._footing = footing
        self.courses, self._clips, size = courses, clips, len(courses.current)
        self._fixed = difficulty if courses.terrain.graded else 1.0
        self.difficulty = np.full(size, EASIEST if self._fixed is None else self._fixed)
        self.ends, self._speeds = np.full(size, np.inf), clip_speeds(clips.library)
        self._trained = np.zeros(size, bool)  # Whether the last episode was for training.

    @property
    def rises(self) -> bool:
        return self._fixed is None

    def rows(self) -> tuple[Array, ...]:
        """The engine copies the courses."""
        return self.difficulty, self.ends, self._trained

    def conclude(self, task: TaskState, ids: Array) -> None:
        over = ids[task.state.pose[ids, 0] > self.ends[ids]]
        task.step_limit[over] = np.minimum(task.step_limit[over], task.steps[over])

    def arrange(
        self, task: TaskState, ids: Array, random: np.random.Generator, seconds: Array
    ) -> None:
        """Grade the last episodes, lay new courses, and move the references onto them."""
        testing, footing = task.testing, self._footing
        if self.rises:
            change = self._trained[ids] * (RISE * task.seconds[ids] - DROP * task.fallen[ids])
            self.difficulty[ids] = (self.difficulty[ids] + change).clip(EASIEST, 1)
        self._trained[ids], chance = not testing, Random(random.random())
        grades = [1.0] * len(ids) if testing and self.rises else self.difficulty[ids].tolist()
        if self.rises and self.courses.terrain.field:
            # In tenths, since PyBullet builds the field anew at each change.
            grades = [round(grade, 1) for grade in grades]
        lengths = np.minimum(
            LEEWAY * self._speeds.max() * np.minimum(seconds, 1e6) + SEEN, MAX_METRES
        )
        make = self.courses.terrain.make
        courses = [make(chance, *pair) for pair in zip(grades, lengths.tolist(), strict=True)]
        self.courses.lay(ids, courses)
        if not footing:
            return
        x, z, headings, self.ends[ids] = (
            np.array([(*course.start, course.heading, course.end) for course in courses])
            .reshape(-1, 4)
            .T
        )
        clips, places = self._clips, np.zeros((len(self.ends), 3))
        playing = clips.playback.clip[ids]
        own = angle_of(clips.library.stride[playing]) * (self._speeds[playing] > TRAVELS)
        clips.playback.yaw[ids] += headings - own
        places[ids, 0], places[ids, 2] = x, z
        footing.begin(ids, x, z)
        clips.slide(ids, places)

    def depths(self, skeleton: Skeleton, state: State, ids: Array) -> Array:
        """(len(ids),): how far each character is inside the ground, or else below 0."""
        centres = state.bodies[ids, :, CENTER : CENTER + 3, None]
        x, z = centres[:, :, 0] + _AROUND_BODY[0], centres[:, :, 2] + _AROUND_BODY[1]
        heights, lowest = self.courses.height(x, z, ids), clearances(skeleton, state, ids)
        # Higher ground is beside a body, as a box is that the clip has yet to climb.
        beneath = np.where(heights < lowest[..., None] + 0.25, heights, -np.inf)
        return (beneath.max(axis=2) - lowest).max(axis=1)

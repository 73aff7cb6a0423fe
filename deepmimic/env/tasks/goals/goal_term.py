"""A goal as the task holds it."""

import importlib
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from deepmimic.anim.gaits.grid import STANDING_CLIP
from deepmimic.env.tasks.goals.forward import Forward
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import VELOCITY, GoalSettings
from deepmimic.env.tasks.goals.steering import steer
from deepmimic.env.tasks.goals.strike import Strike
from deepmimic.env.tasks.goals.throw import Throw
from deepmimic.env.tasks.goals.travel import Heading, Target
from deepmimic.env.tasks.goals.velocity import Velocity
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Event, Observation
from deepmimic.env.tasks.user_functions import checked_result
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import PER_FEATURE, ObservationSpace
from deepmimic.util.arguments import ClassName
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.resources import see_working_directory

GOALS: dict[str, Callable[[Characters, GoalSettings], Goal]] = {
    "heading": Heading,
    "target": Target,
    "forward": Forward,
    "strike": Strike,
    "throw": Throw,
    VELOCITY: Velocity,
}


def _imported(name: str) -> Any:
    module, _, member = name.partition(":")
    if not module.replace(".", "").isidentifier() or module.startswith(".") or not member:
        raise InputError(
            f"--goal takes {', '.join(GOALS)} or module:Class, not {brief(name)}.{suggestion(name, GOALS)}"
        )
    see_working_directory()
    try:
        return getattr(importlib.import_module(module), member)
    except (ImportError, AttributeError) as error:
        raise InputError(f"--goal {name}: {error}") from None


def make_goal(characters: Characters, settings: GoalSettings) -> Goal:
    name = settings.goal or ""
    if name.lower() in GOALS:
        return GOALS[name.lower()](characters, settings)
    kind = name.kind if isinstance(name, ClassName) else _imported(name)
    if not (
        inspect.isclass(kind)
        and issubclass(kind, Goal)
        and isinstance(getattr(kind, "size", None), int)
    ):
        raise InputError(f"--goal {name}: must be a subclass of deepmimic.Goal with a `size`")
    needed = ("reset", "observe", "reward")
    if lacking := [method for method in needed if getattr(kind, method) is getattr(Goal, method)]:
        raise InputError(f"--goal {name}: {kind.__name__} lacks {'() and '.join(lacking)}()")
    return kind(characters)


class GoalTerm(Event, Observation):
    def __init__(self, goal: Goal, weight: float, steers: bool) -> None:
        self.goal, self.weight, self._steers = goal, weight, steers
        self.mode: str | None = None  # If set, it holds whatever the task is doing.
        self.name = f"the goal {type(goal).__name__}"
        self.trees = (goal.ball,) if isinstance(goal, Throw) else ()

    def rows(self) -> Iterable[Array] | None:
        kept = self.goal.rows()
        return None if kept is None else (self.goal.characters.seconds, *kept)

    def mirror(self) -> Mirror | None:
        if (signs := self.goal.mirror_signs) is None:
            return None
        signs = checked_result(f"{self.name}'s mirror_signs", signs, (self.goal.size,), slice(None))
        return Mirror(np.arange(self.goal.size), np.array(signs, np.float32))

    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        return space.extended(self.goal.size, PER_FEATURE, self.goal.size)

    def start_phases(self, count: int, random: np.random.Generator, testing: bool) -> Array | None:
        """Where in the clip episodes start, unless that is left to chance."""
        if testing:
            return None if self.goal.trial_phase is None else np.full(count, self.goal.trial_phase)
        return self.goal.start_phases(count, random) if isinstance(self.goal, Throw) else None

    def start_clips(self, count: int, testing: bool) -> Array | None:
        """Likewise in which clip. A robot that is to walk is tested from standing."""
        return (
            np.full(count, STANDING_CLIP) if testing and isinstance(self.goal, Velocity) else None
        )

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        characters = self.goal.characters
        characters.random, characters.mode = (
            random,
            self.mode or ("test" if task.testing else "train"),
        )
        characters.seconds[ids], characters.samples = 0, task.samples or math.inf
        self.goal.reset(ids)

    def advance(self, task: TaskState, ids: Array) -> None:
        ids = task.sound(ids)
        self.goal.characters.seconds[ids] += 1 / self.goal.characters.reference.rate
        self.goal.advance(ids)
        if self._steers and (course := self.goal.course()):
            speeds = None if course[1] is None else self._checked("course", course[1], ids)
            steer(self.goal.characters, ids, self._checked("course", course[0], ids), speeds)

    def command(self, values: dict[str, Any]) -> None:
        signature = inspect.signature(self.goal.command)
        try:
            signature.bind(**values)
        except TypeError:
            raise InputError(
                f"the goal takes {' and '.join(signature.parameters)}, not {', '.join(values)}"
            ) from None
        self.goal.command(**values)

    def _checked(self, method: str, result: Any, ids: Array, *width: int) -> Any:
        shape = (self.goal.characters.count, *width)
        return checked_result(f"{type(self.goal).__name__}.{method}", result, shape, ids)

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        size, ids = self.goal.size, task.sound(ids)
        out[:, start : start + size] = self._checked("observe", self.goal.observe(), ids, size)

    def reward(self, ids: Array) -> Array:
        """(batch,). One number stands for all rows."""
        values = self.goal.reward()
        if np.isscalar(values):
            values = np.full(self.goal.characters.count, values)
        return self._checked("reward", values, ids)

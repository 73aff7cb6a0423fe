"""A goal as the task holds it."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.goals.steering import steer
from deepmimic.env.tasks.goals.strike import Strike
from deepmimic.env.tasks.goals.travel import Heading, Target
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND
from deepmimic.interfaces.spaces import PER_FEATURE, ObservationSpace
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.resources import see_working_directory

GOALS: dict[str, Callable[[Characters, GoalSettings], Goal]] = {
    "heading": Heading,
    "target": Target,
    "strike": Strike,
}


def make_goal(characters: Characters, settings: GoalSettings) -> Goal:
    name = settings.goal or ""
    if name.lower() in GOALS:
        return GOALS[name.lower()](characters, settings)
    module, _, member = name.partition(":")
    if not module.replace(".", "").isidentifier() or module.startswith(".") or not member:
        raise InputError(
            f"--goal takes {', '.join(GOALS)} or module:Class, not {brief(name)}.{suggestion(name, GOALS)}"
        )
    see_working_directory()
    try:
        kind = getattr(importlib.import_module(module), member)
    except (ImportError, AttributeError) as error:
        raise InputError(f"--goal {name}: {error}") from None
    if not (
        inspect.isclass(kind)
        and issubclass(kind, Goal)
        and isinstance(getattr(kind, "size", None), int)
    ):
        raise InputError(f"--goal {name}: must be a subclass of deepmimic.Goal with a `size`")
    return kind(characters)


class GoalTerm:
    def __init__(self, goal: Goal, weight: float, steers: bool) -> None:
        self.goal, self.weight, self._steers = goal, weight, steers
        self.mode: str | None = None  # If set, it holds whatever the task is doing.

    def extend(self, space: ObservationSpace) -> ObservationSpace:
        return space.extended(self.goal.size, PER_FEATURE, self.goal.size)

    def reset(self, ids: Array, random: np.random.Generator, testing: bool) -> None:
        characters = self.goal.characters
        characters.random, characters.mode = random, self.mode or ("test" if testing else "train")
        characters.seconds[ids] = 0
        self.goal.reset(ids)

    def advance(self, ids: Array) -> None:
        self.goal.characters.seconds[ids] += 1 / ACTIONS_PER_SECOND
        self.goal.advance(ids)
        if self._steers and (course := self.goal.course()):
            steer(self.goal.characters, ids, *course)

    def command(self, values: dict[str, Any]) -> None:
        signature = inspect.signature(self.goal.command)
        try:
            signature.bind(**values)
        except TypeError:
            raise InputError(
                f"the goal takes {' and '.join(signature.parameters)}, not {', '.join(values)}"
            ) from None
        self.goal.command(**values)

    def observe(self, out: Array) -> None:
        values, shape = self.goal.observe(), (len(out), self.goal.size)
        if np.shape(values) != shape:
            raise InputError(
                f"{type(self.goal).__name__}.observe gave the shape {np.shape(values)}, not {shape}"
            )
        out[:, out.shape[1] - self.goal.size :] = values

"""Users' rewards, observations and endings, and the checks on whatever a user's code gives back."""

import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.env.tasks.step_record import StepRecord
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

StepFunction = Callable[[StepRecord], ArrayLike]
StepFunctions = Mapping[str, StepFunction]
REWARDS, OBSERVATIONS, ENDINGS = KINDS = "rewards", "observations", "endings"


def _numbers(source: str, result: Any) -> Array:
    try:
        return np.asarray(result, float)
    except (TypeError, ValueError):
        raise InputError(f"{source} gave {brief(result)}, not an array of numbers") from None


def checked_result(source: str, result: Any, shape: tuple[int, ...], rows: Array | slice) -> Array:
    """`result` as floats of that shape, finite in the given rows. Messages name `source`."""
    values = _numbers(source, result)
    if values.shape != shape:
        found = "None" if result is None else f"the shape {values.shape}"
        raise InputError(f"{source} gave {found}, not the shape {shape}")
    if not np.isfinite(values[rows]).all():
        raise InputError(f"{source} gave NaN or infinity for a character whose state is finite")
    return values


class UserFunctions(Protocol):
    # What a model records: the rewards' weights by name, and the names of each other kind.
    names: dict[str, Any]

    def __call__(self, kind: str, step: StepRecord) -> Array:
        """(step.count, columns) from all functions of that kind, side by side."""


def _named(kind: str, given: Any, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f'{kind} must be like {{"name": {example}}}, not {brief(given)}')
    for name in given:
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w -]{0,59}", name)):
            raise InputError(
                f"{kind}: {brief(name)} must be up to 60 letters, digits, spaces, - and _"
            )
    return dict(given)


def _weighted(name: str, term: Any) -> tuple[float, StepFunction]:
    if name in (*REWARD_TERMS, "goal"):
        raise InputError(
            f"rewards: {name} is one of ours. Weigh those with reward_weights and goal_weight."
        )
    weight, function = term if isinstance(term, tuple | list) and len(term) == 2 else (None, None)
    if not (isinstance(weight, numbers.Real) and 0 <= float(weight) <= 1e6 and callable(function)):
        raise InputError(
            f"rewards: {name} must be (weight, function) with a weight of 0 or more, not {brief(term)}"
        )
    return float(weight), function


class LocalFunctions:
    """Implements `UserFunctions` in the process that has them."""

    def __init__(self, rewards: Any, observations: Any, endings: Any) -> None:
        terms = _named(REWARDS, rewards or {}, "(weight, function)")
        terms = {name: _weighted(name, term) for name, term in terms.items()}
        self._functions = {REWARDS: {name: term[1] for name, term in terms.items()}}
        self.names: dict[str, Any] = {REWARDS: {name: term[0] for name, term in terms.items()}}
        for kind, given in ((OBSERVATIONS, observations), (ENDINGS, endings)):
            # Sorted, so that a policy gets its inputs in one order however they are written.
            self._functions[kind] = dict(sorted(_named(kind, given or {}, "function").items()))
            self.names[kind] = [*self._functions[kind]]
            for name, function in self._functions[kind].items():
                if not callable(function):
                    raise InputError(f"{kind}: {name} must be a function, not {brief(function)}")
        self._shapes: dict[str, tuple[int, ...]] = {}  # Of one row of each observation.

    def _columns(self, kind: str, name: str, function: StepFunction, step: StepRecord) -> Array:
        source = (
            f"the {kind[:-1]} {name} ({getattr(function, '__name__', type(function).__name__)})"
        )
        result, row = function(step), tuple[int, ...]()
        if kind == OBSERVATIONS:
            row = self._shapes.setdefault(name, _numbers(source, result).shape[1:2])
        values = checked_result(source, result, (step.count, *row), slice(None))
        if kind == REWARDS and (values.min() < -1e-6 or values.max() > 1 + 1e-6):
            raise InputError(
                f"{source} gave {values[np.abs(values - 0.5).argmax()]:.4g}, not 0 to 1: a fall "
                "is worth 0, so less would pay for falling. For a cost, give np.exp(-cost)."
            )
        if kind == ENDINGS and (values != values.astype(bool)).any():
            raise InputError(f"{source} gave numbers, not a truth value for each row")
        return values

    def __call__(self, kind: str, step: StepRecord) -> Array:
        return np.column_stack(
            [self._columns(kind, *named, step) for named in self._functions[kind].items()]
        )


def local_functions(
    rewards: Any = None, observations: Any = None, endings: Any = None
) -> LocalFunctions | None:
    given = rewards, observations, endings
    return LocalFunctions(*given) if any(given) else None


def names_in(functions: UserFunctions | None) -> dict[str, Any]:
    return functions.names if functions else {REWARDS: {}, OBSERVATIONS: [], ENDINGS: []}

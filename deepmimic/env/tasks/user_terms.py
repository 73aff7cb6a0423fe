"""Users' reward functions, and the checks on whatever a user's code gives back."""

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

RewardFunction = Callable[[StepRecord], ArrayLike]


def checked_result(source: str, result: Any, shape: tuple[int, ...], rows: Array | slice) -> Array:
    """`result` as floats of that shape, finite in the given rows. Messages name `source`."""
    try:
        values = np.asarray(result, float)
    except (TypeError, ValueError):
        raise InputError(f"{source} gave {brief(result)}, not an array of numbers") from None
    if values.shape != shape:
        found = "None" if result is None else f"the shape {values.shape}"
        raise InputError(f"{source} gave {found}, not the shape {shape}")
    if not np.isfinite(values[rows]).all():
        raise InputError(f"{source} gave NaN or infinity for a character whose state is finite")
    return values


class UserTerms(Protocol):
    weights: dict[str, float]  # By name.

    def __call__(self, step: StepRecord) -> Array:
        """(step.count, terms), each from 0 to 1."""


class RewardFunctions:
    """Implements `UserTerms` with the `rewards` of `deepmimic.train`."""

    def __init__(self, rewards: Mapping[str, tuple[float, RewardFunction]]) -> None:
        if not isinstance(rewards, Mapping):
            raise InputError(
                f'rewards must be like {{"name": (weight, function)}}, not {brief(rewards)}'
            )
        self.weights: dict[str, float] = {}
        self._functions: dict[str, RewardFunction] = {}
        for name, term in rewards.items():
            if name in (*REWARD_TERMS, "goal"):
                raise InputError(
                    f"rewards: {name} is one of ours. Weigh those with reward_weights and goal_weight."
                )
            if not (isinstance(name, str) and re.fullmatch(r"\w[\w -]{0,59}", name)):
                raise InputError(
                    f"rewards: {brief(name)} must be up to 60 letters, digits, spaces, - and _"
                )
            weight, function = (
                term if isinstance(term, tuple | list) and len(term) == 2 else (None, None)
            )
            if not (
                isinstance(weight, numbers.Real)
                and 0 <= float(weight) <= 1e6
                and callable(function)
            ):
                raise InputError(
                    f"rewards: {name} must be (weight, function) with a weight of 0 or more, not {brief(term)}"
                )
            self.weights[name], self._functions[name] = float(weight), function

    def __call__(self, step: StepRecord) -> Array:
        terms = np.zeros((step.count, len(self.weights)))
        for column, (name, function) in zip(terms.T, self._functions.items(), strict=True):
            source = f"the reward {name} ({getattr(function, '__name__', type(function).__name__)})"
            column[:] = checked_result(source, function(step), (step.count,), slice(None))
            if column.min() < -1e-6 or column.max() > 1 + 1e-6:
                raise InputError(
                    f"{source} gave {column[np.abs(column - 0.5).argmax()]:.4g}, not 0 to 1: a fall "
                    "is worth 0, so less would pay for falling. For a cost, give np.exp(-cost)."
                )
        return terms

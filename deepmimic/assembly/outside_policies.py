"""The terms of the -v0 ids, in which other people's learners see the task."""

from dataclasses import replace

import numpy as np

from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Config, Purpose
from deepmimic.util.arguments import Arguments, from_values, only
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# A change here needs new ids.
V0_CODINGS = {"observation_coding": "tracking-v1", "action_coding": "offset-v1"}
_V0_DEFAULTS = {"time_lim_max": 20, "max_body_gap": 0.5}
OBSERVATION_BOUND = 500.0


def v0_config(arguments: Arguments, for_scoring: bool = False) -> Config:
    """Scoring keeps to the standard rules, not to the ids' own for ending an episode."""
    for key in only(arguments, V0_CODINGS):
        raise InputError(f"{key} is fixed by the environment id")
    defaults = from_values({} if for_scoring else _V0_DEFAULTS, "defaults")
    config = resolve(
        Purpose.ENVIRONMENT, arguments, defaults, from_values(V0_CODINGS, "the environment id")
    )
    return replace(config, purpose=Purpose.REPLAY) if for_scoring else config


def bounded(observations: Array) -> Array:
    """A copy that lies in the observation space even after an explosion."""
    return np.nan_to_num(observations).clip(-OBSERVATION_BOUND, OBSERVATION_BOUND)


def to_offsets(actions: Array) -> Array:
    """Radians from the clip, for actions from -1 to 1."""
    return actions.clip(-1, 1) * np.pi

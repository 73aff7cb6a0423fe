"""Switching between skills."""

import numpy as np
import pytest

import deepmimic
from deepmimic.util.errors import InputError
from support.switch_trials import Trial


def test_skills_switch_and_a_fall_ends_in_walking():
    trial = Trial(deepmimic.load_skills(["target", "jump", "punch"]))
    random = np.random.default_rng(0)
    trial.begin(random)
    assert trial.switch("jump") is not None and trial.switcher.current == "jump"
    assert trial.switch("punch") is not None and trial.switcher.current == "jump", "it hands back"
    with pytest.raises(InputError, match="Choose from target, jump, punch"):
        trial.switcher.switch("fly")
    outcomes = []
    for _ in range(3):
        trial.begin(random)
        outcomes.append(trial.recovers(random))
    trial.engine.close()
    assert outcomes.count(True) >= 2

"""The shipped G1 policy, exported for Unitree's runner and run by a replay of it that shares no code with us."""

import numpy as np
import pytest

from deepmimic.util.resources import DATA
from support.helpers import SHARED
from support.robot_runners import UnitreeG1, file_g1, stored_g1
from support.robot_runs import export

MODEL, MJLAB = DATA / "policies/g1_spinkick.npz", SHARED / "samples/g1/g1_mjlab.xml"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("g1")
    assert export("unitree", folder, model=MODEL) == 0
    return folder


def finished(folder, spec, trials):
    runner, random = UnitreeG1(folder, spec, "params/g1_spinkick.npz"), np.random.default_rng(0)
    return np.mean([runner.finishes(random) for _ in range(trials)])


def test_the_spin_kick_finishes_from_the_runners_own_stand(folder):
    assert finished(folder, stored_g1(MODEL), 10) >= 0.9


@pytest.mark.skipif(not MJLAB.exists(), reason="needs mjlab's G1")
def test_it_does_so_on_mjlabs_own_file(folder):
    assert finished(folder, file_g1(MJLAB), 10) >= 0.9


def test_a_policy_that_is_sent_the_wrong_scales_does_not_finish(folder):
    runner = UnitreeG1(folder, stored_g1(MODEL), "params/g1_spinkick.npz")
    runner.settings["actions"]["JointPositionAction"]["scale"].reverse()
    assert not runner.finishes(np.random.default_rng(0))


def test_the_shipped_policy_passes_the_check_for_beyondmimic_too():
    assert export("beyondmimic", "policy.onnx", "--trials", 2, model=MODEL) == 0

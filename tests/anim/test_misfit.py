"""The steady errors that a general policy trains on."""

from dataclasses import replace

import numpy as np
import pytest

from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.misfit import misfitted
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from support import takes
from support.helpers import stock_clip

FEET = [takes.ANKLE, takes.LEFT + takes.ANKLE]


def test_a_figure_is_put_off_balance_over_feet_that_stay_on_the_floor(humanoid):
    motion = retarget(read_rig(takes.stand().write()), humanoid, Overrides()).motion
    random, leads = np.random.default_rng(0), []
    for _ in range(40):
        poses = misfitted(humanoid, motion, random).poses
        assert body_heights(humanoid, poses).min(axis=1) == pytest.approx(0, abs=0.002)
        centres = posed(humanoid, poses).bodies[:, :, CENTER : CENTER + 3]
        assert np.ptp(centres[:, FEET], axis=0).max() < 0.01
        leads.append(humanoid.skeleton.mass_share @ centres[0, :, 0] - centres[0, FEET, 0].mean())
    # The foot reaches 9 cm ahead of its centre.
    assert max(leads) > 0.09 and abs(np.median(leads)) < 0.05


def test_a_figure_that_lies_or_loops_is_left_alone(humanoid):
    for motion in stock_clip("walk"), replace(stock_clip("getup_faceup"), loops=False):
        assert misfitted(humanoid, motion, np.random.default_rng(0)) is motion

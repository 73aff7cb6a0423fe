"""Hits, strength, going on and getting up, and physics for a part of a take. Lengths are centimetres."""

from dataclasses import replace

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from support import takes
from support.motion_faults import bvh_places
from support.rigs import Kind
from support.takes import SHOULDER

LEVEL = Kind(heading=0, origin=(0, 0, 0))  # It walks along +X.


def simulated(take, **flags):
    """The source's places, the result's, and the report."""
    result = deepmimic.simulate(take.write(LEVEL), "out.bvh", **{"max_time": 0} | flags)
    return bvh_places("in.bvh")[0], bvh_places("out.bvh")[0], result


def test_a_shoved_walker_staggers_unhelped_and_comes_back():
    source, own, result = simulated(takes.walk(5), push=[(1.0, 0, 0, 250)])
    aside = (own["Hips"] - source["Hips"])[:, 2]
    assert result.fell_at is None and np.abs(aside[:29]).max() < 6 and aside.max() > 15
    assert abs(aside[-1]) < 8
    assert not [own for own in result.helps if own.start < 1.6 and own.end > 1.1]


def test_a_tap_does_not_fell_a_take_that_needs_assist_anyway():
    hurried = replace(takes.walk(9, rate=10), rate=45)  # At 4.5 m/s, with a foot always down.
    assert simulated(hurried, assist=0)[2].fell_at is not None
    assert simulated(hurried, push=[(0.5, 0, 0, 60)])[2].fell_at is None


def test_each_part_gives_way_to_its_own_hit():
    names = {"head": "Head", "LeftHand": "LeftHand", "right_shin": "RightFoot"}
    for part, moved in names.items():
        # The right leg is in the air then.
        source, own, _ = simulated(takes.walk(1.4), hit=[(0.67, part, 0, 0, 150)])
        gaps = {
            name: (own[name] - source[name] - own["Hips"] + source["Hips"])[23, 2]
            for name in names.values()
        }
        assert max(gaps, key=gaps.get) == moved and gaps[moved] > 4, (part, gaps)


def test_a_limp_arm_drops_swings_hangs_and_comes_back():
    take = takes.stand(4.5)
    take.turns[:, SHOULDER, 2] = 1.5
    words = [
        "simulate",
        str(take.write(LEVEL)),
        "--strength",
        "right_arm",
        "0",
        "0.3",
        "3",
        "-o",
        "out.bvh",
    ]
    assert main([*words, "--max_time", "0"]) == 0
    own = bvh_places("out.bvh")[0]
    ahead, up, _ = (own["RightHand"] - own["RightArm"]).T
    assert ahead[5] > 40 and ahead[:45].min() < -10 and abs(ahead[88]) < 12 and up[88] < -45
    assert ahead[-1] > 40


def test_a_walk_that_runs_on_comes_to_a_stand_and_a_loop_goes_round_again():
    _, own, result = simulated(takes.walk(1.4), extend=3, push=[(2.5, 0, 0, 60)])
    assert result.fell_at is None and len(own["Hips"]) == 42 + 90
    assert np.ptp(own["Hips"][-15:, 0]) < 5 and own["Hips"][-1, 1] > 80
    _, own, _ = simulated(takes.walk(1), extend=2)
    assert own["Hips"][-1, 0] == pytest.approx(297, abs=10)


def test_one_who_is_knocked_down_gets_up_and_goes_on():
    _, own, result = simulated(takes.walk(2.4), hit=[(0.5, "chest", -1200, 0, 0)], get_up=True)
    heights = own["Head"][:, 1]
    assert 0.5 < result.fell_at < 1.5 and heights.min() < 30 and heights[-1] > 120
    assert result.remarks[-1].startswith("getting up")
    assert float(result.remarks[-1].split()[-3]) == pytest.approx(len(heights) / 30 - 2.4, abs=0.1)
    assert np.linalg.norm(own["Hips"][-1] - own["Hips"][-11]) > 20
    assert max(np.linalg.norm(np.diff(rows, axis=0), axis=1).max() for rows in own.values()) < 45


def test_an_interval_leaves_the_rest_as_it_was_and_joins_without_a_pop():
    source, own, _ = simulated(takes.walk(4), interval=(1, 3), push=[(1.3, 0, 0, 150)])
    gaps = np.array([own[name] - source[name] for name in own])
    assert np.abs(np.delete(gaps, slice(31, 90), axis=1)).max() < 0.01 and np.abs(gaps).max() > 8
    assert np.abs(gaps[:, [31, 89]]).max() < 1


def test_chosen_parts_change_and_no_others():
    take = takes.walk(1.5)
    take.turns[:, SHOULDER, 2] = 1.5
    source, own, _ = simulated(take, parts="right_arm", strength=[("right_arm", 0)])
    changed = {name for name in own if np.abs(own[name] - source[name]).max() > 0.01}
    assert changed == {"RightForeArm", "RightHand"}
    assert own["RightHand"][-1, 1] < source["RightHand"][-1, 1] - 30

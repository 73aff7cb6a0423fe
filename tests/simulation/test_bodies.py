"""`simulate` on the rig's own body, or on one that is named."""

import numpy as np
import pytest

import deepmimic
from deepmimic import InputError
from support import takes
from support.bodies import CARTOON, arms_inside, mannequin
from support.gltf_scenes import ScenePlayer


def test_a_cartoons_arms_stay_out_of_its_mesh_unless_the_stock_body_is_asked_for():
    flags = {"onto": mannequin(CARTOON), "max_time": 0}
    source = takes.walk(1.2).write(path="stroll.bvh")
    assert deepmimic.simulate(source, "own.glb", **flags).fell_at is None
    deepmimic.simulate(source, "stock.glb", character_files="humanoid3d.txt", **flags)
    assert arms_inside("own.glb", "stroll") < 0.25 * arms_inside("stock.glb", "stroll")


def test_limp_arms_stay_out_too_and_a_tap_is_a_tap_on_any_body():
    source = takes.stand(1.5).write(path="stand.bvh")
    deepmimic.simulate(source, "hero_standing.glb", onto=mannequin(CARTOON), max_time=0)
    controls = {"strength": [("arms", 0)], "hit": [(0.3, "chest", 60, 0, 0)]}
    result = deepmimic.simulate("hero_standing.glb", "out.glb", max_time=0, **controls)
    assert result.fell_at is None and result.size == pytest.approx(1, abs=0.01)
    assert arms_inside("out.glb", "stand") < arms_inside("hero_standing.glb", "stand") + 0.05
    hips = ScenePlayer("out.glb").places(np.linspace(0.3, 1.4, 12))["Hips"]
    assert 0.003 < np.ptp(hips[:, 0]) < 0.15


def test_a_cartoon_that_is_knocked_onto_its_head_has_fallen():
    source, flags = takes.stand(2.5).write(), {"onto": mannequin(CARTOON), "max_time": 0}
    for newtons in (-60, -500, -800):
        result = deepmimic.simulate(source, "out.glb", hit=[(0.3, "chest", newtons, 0, 0)], **flags)
        places = ScenePlayer("out.glb").places(np.linspace(0, 2.4, 25))
        upright = (places["Head"] - places["Hips"])[:, 1] / CARTOON.neck_height
        # Lying, it is propped at about 30 degrees by its head.
        assert (result.fell_at is not None) == (upright.min() < 0.65), newtons
    assert result.fell_at is not None


def test_a_character_with_other_joints_is_refused():
    with pytest.raises(
        InputError, match=r"goblin\.txt: simulate needs the stock humanoid's joints"
    ):
        deepmimic.simulate(takes.stand().write(), "out.bvh", character_files="goblin.txt")

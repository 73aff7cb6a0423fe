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


def test_a_character_with_other_joints_is_refused():
    with pytest.raises(
        InputError, match=r"goblin\.txt: simulate needs the stock humanoid's joints"
    ):
        deepmimic.simulate(takes.stand().write(), "out.bvh", character_files="goblin.txt")

"""A take comes back no worse than it went in, with no more assist than it needs."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.motion import save_motion
from deepmimic.cli.main import main
from support import takes
from support.gltf_scenes import ScenePlayer
from support.helpers import stock_clip
from support.motion_faults import against_clean, bvh_places, spoil_like_a_tracker
from support.rigs import Kind
from support.takes import ELBOW, HIP, KNEE, LEFT, SHOULDER
from tests.simulation.figures import on_soles, on_the_spot, seen, skinned

LEVEL = Kind(heading=0, origin=(0, 0, 0))


def test_a_skinned_loop_stays_a_loop_on_the_spot_and_on_its_soles():
    take = on_soles(on_the_spot(takes.walk(31 / 30)))
    result = deepmimic.simulate(skinned(Walk=take), "out.glb")
    (source, _), (own, lowest) = seen("in.glb", take.times), seen("out.glb", take.times)
    assert result.fell_at is None and not own["root"].any()
    assert max(np.abs(rows[-1] - rows[0]).max() for rows in own.values()) < 1e-4
    assert (
        0.001 < np.mean([np.linalg.norm(own[name] - source[name], axis=1) for name in own]) < 0.035
    )
    assert lowest.min() > -0.002 and np.median(lowest) < 0.01


def test_travel_goes_to_the_root_bone_and_comes_out_again():
    take = on_soles(takes.walk(61 / 30))
    deepmimic.simulate(skinned(Walk=on_the_spot(take)), "far.glb", restore_travel=True, max_time=0)
    far = seen("far.glb", take.times)[0]
    assert np.linalg.norm(far["root"][-1]) == pytest.approx(2, abs=0.25)
    assert np.abs((far["Hips"] - far["root"])[:, ::2]).max() < 0.1
    deepmimic.simulate("far.glb", "near.glb", in_place=True, max_time=0)
    near = seen("near.glb", take.times)[0]
    assert np.ptp(near["root"], axis=0).max() < 1e-4 and np.ptp(near["Hips"], axis=0).max() < 0.15


def test_a_mesh_that_floats_or_sinks_is_set_on_the_floor():
    for height in (0.05, -0.02):
        take = on_soles(takes.stand(1))
        take.root[:, 1] += height
        result = deepmimic.simulate(skinned(Stand=take), "out.glb", max_time=0)
        assert np.abs(seen("out.glb", take.times)[1]).max() < 0.006
        told = "floating: brought down to the floor, by 5 cm on average" in result.remarks
        assert told == (height > 0)


def test_a_punch_keeps_its_speed_and_is_helped_only_then():
    take = on_soles(takes.stand(3))
    reach = takes.eased((take.times - 1.5) / 0.1) - takes.eased((take.times - 1.8) / 0.3)
    take.turns[:, SHOULDER, 2], take.turns[:, ELBOW, 2] = 1.6 * reach, 2 - 1.9 * reach
    take.root[:, 1] += (
        0.25 * np.sin(np.pi * ((take.times - 1.4) / 0.3).clip(0, 1)) ** 2
    )  # No leg pushed.
    result = deepmimic.simulate(skinned(Punch=take), "out.glb")
    (source, _), (own, _) = seen("in.glb", take.times), seen("out.glb", take.times)
    before, after = (
        np.linalg.norm(np.diff(rows["RightHand"], axis=0), axis=1).max() for rows in (source, own)
    )
    assert after > 0.88 * before and np.abs(own["Hips"] - source["Hips"])[:, 1].max() < 0.06
    (helped,) = result.helps
    assert 0.7 < helped.start < 1.5 < helped.end < 2.5 and helped.peak > 1 > result.assist > 0


def test_search_finishes_a_take_that_the_policy_alone_does_not_and_repeats_itself():
    kick = stock_clip("spinkick")
    save_motion(replace(kick, times=1.25 * kick.times), Path("slow.txt"))
    first, second = (deepmimic.simulate("slow.txt", name, assist=0) for name in ("a.bvh", "b.bvh"))
    assert first.fell_at is None and first.assist == 0 and not second.helps
    assert Path("a.bvh").read_bytes() == Path("b.bvh").read_bytes()
    deepmimic.simulate("slow.txt", "c.bvh", assist=0, rand_seed=1)
    assert Path("a.bvh").read_bytes() != Path("c.bvh").read_bytes()


def test_a_flyer_keeps_its_height_by_its_weight_in_assist_and_falls_without(capsys):
    take = takes.lie(face_up=False)
    take.root[:, 1] += 1.2 + 0.1 * np.sin(np.pi * take.times)
    result = deepmimic.simulate(skinned(Fly=take), "out.glb")
    source, own = (seen(name, take.times)[0]["Hips"] for name in ("in.glb", "out.glb"))
    assert np.abs(own - source).max() < 0.04 and result.assist == pytest.approx(1, abs=0.1)
    assert result.remarks[0].startswith("flight")
    assert main(["simulate", "in.glb", "-o", "out.glb", "--assist", "0", "--max_time", "0"]) == 3
    assert "assist: none" in capsys.readouterr().out
    own = seen("out.glb", take.times)[0]["Hips"][:, 1]
    # Free fall, from the take's own speed upwards.
    assert own[9] - own[0] == pytest.approx(0.314 * 0.3 - 4.9 * 0.3**2, abs=0.05) and own[-1] < 0.3


def sitting():
    take = takes.stand(1.5)
    for side in (0, LEFT):
        take.turns[:, side + HIP : side + KNEE + 2, 2] = np.pi / 2, -np.pi / 2, 0
    take.root[:] = 0, takes.SHIN + takes.ANKLE_HEIGHT, 0
    return take


def test_a_seat_is_inferred_or_given_and_bears_the_weight():
    path = sitting().write(LEVEL)
    result = deepmimic.simulate(path, "out.bvh", assist=0, max_time=0)
    (seat,) = result.supports
    assert (
        result.fell_at is None
        and seat.kind == "seat"
        and seat.height == pytest.approx(0.41, abs=0.02)
    )
    for x, stays in ((0, True), (3, False)):
        box = {"Center": [x, 0.2, 0], "Size": [0.4, 0.4, 0.5]}
        Path("seat.json").write_text(json.dumps({"Boxes": [box]}))
        result = deepmimic.simulate(path, "out.bvh", assist=0, max_time=0, terrain="seat.json")
        assert not result.supports and (result.fell_at is None) == stays
        assert (bvh_places("out.bvh")[0]["Hips"][-1, 1] > 38) == stays


def test_one_who_topples_at_the_end_has_fallen_unless_the_source_does():
    path = takes.stand(1).write(LEVEL)
    late = deepmimic.simulate(path, "out.bvh", hit=[(0.65, "chest", -700, 0, 0)], max_time=0)
    assert late.fell_at is not None and bvh_places("out.bvh")[0]["Hips"][-1, 1] > 50
    getup = stock_clip("getup_facedown")
    save_motion(
        replace(getup, times=getup.times / 3, poses=getup.poses[::-1], loops=False),
        Path("death.txt"),
    )
    assert deepmimic.simulate("death.txt", "out.bvh", assist=0, max_time=0).fell_at is None
    assert deepmimic.simulate(takes.lie(True).write(LEVEL), "out.bvh", max_time=0).fell_at is None


def test_a_trackers_floating_travel_and_noise_are_mended():
    clean, step = bvh_places(path := takes.walk(3.5).write(LEVEL))
    result = deepmimic.simulate(spoil_like_a_tracker(path, "bad.bvh", 5, 0.2, 1), "out.bvh")
    before, after = (bvh_places(name)[0] for name in ("bad.bvh", "out.bvh"))
    assert result.remarks[1].startswith("travel") and after["Hips"][-1, 0] == pytest.approx(
        347, abs=25
    )
    was, now = (against_clean(places, clean, step) for places in (before, after))
    assert now["slide"] < 0.2 * was["slide"] and now["jitter"] < 1.2 and now["joints"] < 0.03


def test_all_takes_go_into_one_file_as_each_would_alone(capsys):
    skinned(Walk=on_soles(takes.walk(0.8)), Stand=on_soles(takes.stand(0.5)))
    assert main(["simulate", "in.glb", "--all_takes", "-o", "all.glb", "--num_workers", "2"]) == 0
    assert "in.glb, Stand" in capsys.readouterr().out
    times = np.arange(15) / 30
    for number, name in enumerate(["Walk", "Stand"]):
        deepmimic.simulate("in.glb", "one.glb", take=name)
        source, together, alone = (
            seen(file, times, number)[0]["Head"] for file in ("in.glb", "all.glb", "one.glb")
        )
        assert np.array_equal(together, alone) and not np.allclose(together, source, atol=1e-4)
    with pytest.raises(deepmimic.InputError, match="holds one take"):
        deepmimic.simulate("in.glb", "all.bvh", all_takes=True)


def test_a_take_goes_onto_another_rig_with_that_rigs_mesh_and_size():
    take = takes.walk(1.7)
    skinned("giant.glb", 2.0, Stand=on_soles(takes.stand(0.5)))
    deepmimic.simulate(
        take.write(Kind(z_up=True), path="stroll.bvh"), "out.glb", onto="giant.glb", max_time=0
    )
    assert [own["name"] for own in ScenePlayer("out.glb").content["animations"]] == [
        "Stand",
        "stroll",
    ]
    own, lowest = seen("out.glb", take.times, 1)
    assert np.linalg.norm(own["Hips"][-1] - own["Hips"][0]) == pytest.approx(2 * 1.67, abs=0.5)
    assert lowest.min() > -0.005 and np.median(lowest) < 0.02
    ahead = own["LeftToeBase"][0] - own["LeftFoot"][0]
    assert ahead @ (own["Hips"][-1] - own["Hips"][0]) > 0.6

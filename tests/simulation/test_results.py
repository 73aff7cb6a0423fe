"""`simulate` leaves each result in the source's world, says what it changed, and loses no work."""

import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from deepmimic.simulation import one_take, search
from support import takes
from support.animation_files import Figure, write_fbx
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.helpers import DEEPMIMIC, start, wait_until
from support.motion_faults import bvh_places
from support.rigs import Kind

LEVEL = Kind(heading=0, origin=(0, 0, 0))  # It walks along +X, in centimetres.


def in_place(take):
    return replace(take, root=take.root * [0, 1, 1])


def glb_of(take, path="in.glb", size=1.0):
    scene = SceneBuilder()
    root = scene.node("root", scene.node("Armature", scale=[size] * 3))
    scene.animate(figure := Figure(take), joints := scene.skeleton(figure, root))
    scene.skin([root, *joints])
    return scene.write(path)


def test_in_place_leaves_the_root_bone_alone_and_the_hips_over_it():
    take = in_place(takes.walk(3))
    deepmimic.simulate(glb_of(take), "out.glb", in_place=True, max_time=0)
    places = ScenePlayer("out.glb").places(take.times)
    assert not places["root"].any() and np.abs(places["rig:Hips"][:, ::2]).max() < 0.03


def test_travel_is_not_added_to_a_take_that_has_its_own():
    take = takes.stand(1)
    take.root[:, 0] -= 0.8 * take.times  # It skates backwards.
    result = deepmimic.simulate(glb_of(take), "out.glb", max_time=0)
    assert not [line for line in result.remarks if line.startswith("travel")]


def test_a_take_on_a_box_comes_back_on_the_floor_and_on_the_box():
    take = takes.walk(4, slope=0.12)
    result = deepmimic.simulate(take.write(LEVEL), "out.bvh", max_time=0)
    assert result.remarks[0].startswith("platforms: it stands")
    # A step of half a metre rises by 6 cm.
    assert np.diff([own.height for own in result.supports[1:]]) == pytest.approx(0.06, abs=0.01)
    source, own = (bvh_places(name)[0]["LeftFoot"][:, 1] for name in ("in.bvh", "out.bvh"))
    assert np.ptp(source) > 40 and np.abs(own - source).mean() < 4
    deepmimic.simulate("in.bvh", "out.bvh", max_time=0, platforms="flatten")
    assert np.ptp(bvh_places("out.bvh")[0]["LeftFoot"][:, 1]) < 20


def test_lengths_are_told_in_the_figures_own_metres(capsys):
    figures = []
    for size in (1, 10):
        words = [
            "simulate",
            str(glb_of(takes.walk(1), size=size)),
            "-o",
            "out.glb",
            "--max_time",
            "0",
        ]
        assert main(words) == 0
        figures.append(float(capsys.readouterr().out.partition("physics: ")[2].split()[0]))
    assert figures[1] == pytest.approx(10 * figures[0], rel=0.1)


def test_a_floor_in_the_air_is_named():
    take = takes.stand(1)
    take.root[:, 1] += 1.1
    (line,) = deepmimic.simulate(glb_of(take), "out.glb", max_time=0).remarks
    assert line.startswith("floor") and float(line.split()[-2]) == pytest.approx(1.1, abs=0.03)


def test_each_file_of_a_folder_gets_its_own_output_and_notes_and_the_rest_is_named(capsys):
    Path("in/more").mkdir(parents=True)
    for frames, name in enumerate(["a.glb", "a.vrm", "a.vrm.glb"], 10):
        glb_of(takes.stand(frames / 30), f"in/{name}")
    in_place(takes.walk(1.5)).write(path="in/spot.bvh")
    takes.stand(0.3).write(path=f"in/{'n' * 251}.bvh")
    write_fbx(f"in/{'n' * 251}.fbx", Figure(takes.stand(0.3)))  # Their outputs' names are too long.
    for name in ("clip.txt", "markers.c3d"):
        Path("in", name).touch()
    assert main(["simulate", "in", "-o", "out", "--max_time", "0", "--num_workers", "1"]) == 2
    table, notes = capsys.readouterr()
    assert sorted(
        len(ScenePlayer(path).keys((2, "rotation"))) for path in Path("out").glob("a*")
    ) == [10, 11, 12]
    assert table.count("finished") == 4 and table.count("not written") == 2
    assert "skipped clip.txt, markers.c3d, more/" in notes and "spot.bvh\n  travel: " in notes


def test_a_stopped_folder_still_gives_its_table(monkeypatch, capsys):
    Path("in").mkdir()
    for name in "ab":
        takes.stand(0.3).write(path=f"in/{name}.bvh")
    load = one_take.read_take

    def load_until_stopped(path, *more):
        if path.stem == "b":
            raise KeyboardInterrupt
        return load(path, *more)

    monkeypatch.setattr(one_take, "read_take", load_until_stopped)
    assert main(["simulate", "in", "-o", "out", "--num_workers", "1"]) == 130
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == ["a.bvh", "finished"]


def test_a_stop_finishes_the_take_in_a_hurry_and_writes_it(monkeypatch, capsys):
    advance, lanes = search.Search._advance, []

    def stopped_once(self, start):
        lanes.append(len(self.lanes.ids))
        if len(lanes) == 5:
            raise KeyboardInterrupt
        return advance(self, start)

    monkeypatch.setattr(search.Search, "_advance", stopped_once)
    assert (
        main(
            [
                "simulate",
                str(takes.walk(1.3).write()),
                "-o",
                "out.bvh",
                "--assist",
                "0",
                "--max_time",
                "1e6",
            ]
        )
        == 130
    )
    assert "Wrote out.bvh" in capsys.readouterr().out and lanes[-1] < lanes[3]
    assert len(bvh_places("out.bvh")[0]["Hips"]) == 39


def test_a_signal_ends_a_folder_with_its_workers_and_keeps_what_was_done():
    Path("in").mkdir()
    takes.stand(0.3).write(path="in/a.bvh")
    for name in "bc":
        takes.walk(200).write(path=f"in/{name}.bvh")
    with start(*DEEPMIMIC, "simulate", "in", "-o", "out", "--num_workers", 2) as process:
        wait_until(Path("out/a.bvh").exists)
        process.send_signal(signal.SIGTERM)
        said = process.communicate()[0]  # It returns once no worker holds the pipe.
    assert process.returncode == -signal.SIGTERM and "Traceback" not in said
    assert [path.name for path in Path("out").iterdir()] == ["a.bvh"]

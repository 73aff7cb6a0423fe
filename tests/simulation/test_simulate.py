"""`deepmimic simulate`, judged by readers that share no code with ours."""

from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

import deepmimic
from deepmimic import InputError
from deepmimic.cli.main import main
from support import animation_files as files
from support import takes
from support.motion_faults import bvh_places, faults, spoil
from support.rigs import Kind, X

LEVEL = Kind(heading=0, origin=(0, 0, 0))  # It walks along +X, in centimetres.


def sections(path):
    """The hierarchy's words, with numbers as numbers, and the table."""
    head, _, rest = Path(path).read_text().partition("Frame Time:")
    words = [
        round(float(word), 4) if word[-1].isdigit() and word[0] in "-0123456789" else word
        for word in head.split()
    ]
    return words, np.loadtxt(rest.splitlines()[1:])


@pytest.mark.parametrize(
    "kind",
    [
        Kind(fingers=2, root_order="YXZ", order="XZY", posed_first_frame=True),
        Kind(
            scale=1,
            z_up=True,
            dummy_root=True,
            helpers=True,
            positions="replace",
            arm=(0.4, 0.35, 0.1),
            rest="a",
        ),
    ],
)
def test_a_bvh_comes_back_on_its_own_rig(kind):
    path = takes.walk(1.8, rate=60).write(kind)
    result = deepmimic.simulate(path, "out.bvh", max_time=0)
    assert result.fell_at is None and result.pose_error < 0.05
    (words, table), (own_words, own_table) = sections(path), sections("out.bvh")
    assert own_words == words and own_table.shape == table.shape
    source, own = (
        np.array([*bvh_places(file)[0].values()])[kind.dummy_root :] / kind.scale
        for file in (path, "out.bvh")
    )
    gaps = own - source
    assert np.abs(gaps[:, 0]).max() < 0.04 and np.abs(gaps.mean(axis=0)).max() < 0.3
    assert 0.005 < np.linalg.norm(gaps - gaps.mean(axis=0), axis=2).mean() < 0.06


def test_a_glb_comes_back_with_all_else_untouched():
    figure = files.Figure(takes.walk())
    finger = figure.names.index("rig:digit9_01")
    figure.turns[finger] = figure.turns[finger] * figure.turns[0].from_rotvec(
        np.outer(np.linspace(0, 1, figure.frames), X)
    )
    content, binary = files.gltf_content(figure)
    assert (
        main(
            [
                "simulate",
                str(files.write_gltf("a.glb", content, binary)),
                "--take",
                "walk",
                "-o",
                "out.glb",
            ]
        )
        == 0
    )
    own, own_binary = files.read_glb("out.glb")
    assert own_binary.startswith(binary) and own["animations"][::2] == content["animations"][::2]
    assert all(own[key] == content[key] for key in ("nodes", "meshes", "skins", "scenes"))

    def output_of(take, node):
        return next(
            take["samplers"][one["sampler"]]["output"]
            for one in take["channels"]
            if one["target"]["node"] == node
        )

    assert output_of(own["animations"][1], finger) == output_of(content["animations"][1], finger)
    assert output_of(own["animations"][1], 1) != output_of(
        content["animations"][1], 1
    )  # The spine's first joint bends.
    times, places = files.glb_places("out.glb", "Walk")
    assert times == pytest.approx(0.5 + np.arange(60) / 30)
    assert places["rig:Head"] == pytest.approx(figure.places[4], abs=0.25)


def test_floating_sliding_and_jitter_are_taken_out():
    path = takes.walk(4).write(LEVEL)
    spoiled = spoil(path, "spoiled.bvh", 5, 0.6, 1.5)
    for source in (path, spoiled):
        deepmimic.simulate(source, f"{source.stem}.out.bvh", max_time=0)
    clean, step = bvh_places(path)
    before, after, unspoiled = (
        faults(bvh_places(file)[0], clean, step)
        for file in (spoiled, "spoiled.out.bvh", "in.out.bvh")
    )
    assert all(after[name] < 0.2 * before[name] for name in before), (before, after)
    assert after["floating"] > -1 and unspoiled["jitter"] < 0.05  # Centimetres.


def test_a_walk_on_the_spot_stays_there_unless_it_is_asked_to_travel():
    take = takes.walk(3)
    path = replace(take, root=take.root * [0, 1, 1]).write(LEVEL)
    for flags, travel in (({"restore_travel": True}, 290), ({}, 0), ({"in_place": True}, 0)):
        deepmimic.simulate(path, "out.bvh", max_time=0, **flags)
        assert sections("out.bvh")[1][-1, 0] == pytest.approx(travel, abs=50 if travel else 15)


def test_a_push_makes_it_stagger_or_fall(capsys):
    words = [
        "simulate",
        str(takes.stand(3).write(Kind(heading=1))),
        "-o",
        "out.bvh",
        "--max_time",
        "0",
    ]
    assert main([*words, "--push", "0.5", "0", "0", "-150", "--push", "0.5", "0", "0", "-100"]) == 0
    x, y, z = (sections("out.bvh")[1][:, :3] - sections("in.bvh")[1][:, :3]).T
    assert np.abs(z[:14]).max() < 5 < -z[25] and abs(x[25]) < -z[25] and abs(y[-1]) < 10
    assert main([*words, "--push", "0.5", "3000", "0", "0"]) == 3
    assert "The character falls at " in capsys.readouterr().out
    table = sections("out.bvh")[1]
    assert len(table) == 90 and table[-1, 1] < 30 and table[-1, 0] > table[0, 0] + 100


def test_a_folder_gives_a_folder_and_a_table(capsys):
    Path("takes").mkdir()
    take = takes.walk(1)
    take.write(path="takes/a.bvh")
    files.write_fbx("takes/b.fbx", files.Figure(take))
    Path("takes/0.glb").write_text("damaged")
    assert (
        main(["simulate", "takes", "-o", "results", "--max_time", "0", "--num_workers", "1"]) == 2
    )
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [["0.glb", "not"], ["a.bvh", "finished"], ["b.fbx", "finished"]]
    assert sorted(path.name for path in Path("results").iterdir()) == ["a.bvh", "b.glb"]


def test_the_video_shows_the_result_beside_its_source():
    deepmimic.simulate(
        takes.walk(0.5).write(), video="out.mp4", size=(320, 180), view="side", max_time=0
    )
    about, *frames = imageio_ffmpeg.read_frames("out.mp4")
    assert about["size"] == (320, 180) and len(frames) == 15
    red, _, blue = (
        np.frombuffer(frames[7], np.uint8).reshape(180, 320, 3).astype(int).transpose(2, 0, 1)
    )
    (rows, result), (_, source) = (
        np.nonzero(red > blue + 60),
        np.nonzero((blue > red + 40) & (red < 130)),
    )
    assert source.mean() < 140 and result.mean() > 180 and np.ptp(rows) > 100


def test_misuse_is_named():
    path = takes.walk(0.5).write()
    for flags, words in [
        ({}, "-o or --video"),
        ({"output": "a.fbx"}, "written as .bvh or .glb"),
        ({"output": path}, "is the input"),
        ({"video": "a.avi"}, "must end in .mp4"),
        ({"video": "a.mp4", "size": "101x100"}, "even width"),
        ({"output": "a.bvh", "push": [(1, 2, 3)]}, "three newtons"),
        ({"output": "a.bvh", "push": [(9, 1, 0, 0)]}, "before 0.47 s"),
        ({"output": "a.bvh", "hit": [(0.1, "haed", 1, 0, 0)]}, "Did you mean head"),
        ({"output": "a.bvh", "hit": [(0.1, 1, 0, 0)]}, "a part and three newtons"),
        ({"output": "a.bvh", "hit": [(0.1, "head", np.inf, 0, 0)]}, "at most 100000 N"),
        ({"output": "a.bvh", "strength": [("arms", -1)]}, "a share from 0 to 4"),
        ({"output": "a.bvh", "strength": [("arms", 0, 2, 1)]}, "starts and ends"),
        ({"output": "a.bvh", "parts": "wings"}, "--parts names no part"),
        ({"output": "a.bvh", "assist": 2}, "from 0 to 1, or auto"),
        ({"output": "a.bvh", "interval": (5, 6)}, "under four frames"),
        ({"output": "a.bvh", "in_place": True, "restore_travel": True}, "does not go with"),
        ({"output": "a.bvh", "terrain": "stairs.txt"}, "stairs"),
        ({"output": "a.bvh", "onto": path.with_name("none.glb")}, "none.glb"),
        ({"output": "a.bvh", "taek": "x"}, "Did you mean --take"),
    ]:
        with pytest.raises(InputError, match=words):
            deepmimic.simulate(path, **flags)

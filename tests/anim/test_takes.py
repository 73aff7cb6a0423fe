"""Listing a file's takes, and writing several, longer or new ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.animations import write_animation, write_animations
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_figure, read_rig, take_names
from deepmimic.util.errors import InputError
from deepmimic.util.protection import is_protected, protecting_inputs
from support import takes
from support.animation_files import Figure, smpl_arrays, write_gltf
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.rigs import Kind

FIGURE = Figure(takes.walk(0.2), Kind(spine=1, clavicles=False, toes=False))
TIMES = np.arange(FIGURE.frames) / FIGURE.rate
PLACES = np.array(FIGURE.places)
OUT, UP = Path("out.glb"), np.array([0, 1, 0])


def library(*names, start=0.0):
    """The same walk under each name. The nodes rest in another pose than the skin's."""
    scene = SceneBuilder()
    joints = scene.skeleton(FIGURE, scene.node("Armature", scale=[0.01] * 3), unit=100)
    scene.skin(joints)
    for number in range(len(names)):
        scene.animate(FIGURE, joints, 100, start=start, take=str(number))
    for take, name in zip(scene.content["animations"], names, strict=True):
        take["name"] = name
    for node in joints:
        scene.content["nodes"][node]["rotation"] = (
            Rotation.random(random_state=node).as_quat().tolist()
        )
    return scene


def raised(rig, height):
    return replace(rig, translations=[rig.translations[0] + height * UP, *rig.translations[1:]])


def places_in(path, take, times=TIMES, prefix=""):
    places = ScenePlayer(path).places(times, take)
    return np.array([places[prefix + name] for name in FIGURE.names])


def names_in(path):
    return [take["name"] for take in ScenePlayer(path).content["animations"]]


def test_takes_that_share_a_name_go_by_number_and_are_written_in_their_places():
    scene = library("Walk", "Run", "Run", "Jump")
    scene.channel(1, "rotation", [0, 1], [[0, 0, 0, 1]] * 2, take="Pose")
    path = scene.write()
    assert take_names(path) == ["Walk", "1", "2", "Jump"]
    rigs = [raised(read_rig(path, Choice(name)), up) for name, up in (("2", 1), ("Walk", 2))]
    assert write_animations(rigs, OUT) == []
    assert names_in(OUT) == names_in(path)
    for take, height in enumerate([2, 0, 1, 0]):
        assert places_in(OUT, take) == pytest.approx(PLACES + height * UP, abs=1e-4)

    other = read_rig(library("Walk").write("other.glb"))
    for wrong, name, message in (
        (rigs, "out.bvh", "holds one take, not 2"),
        (rigs, "out.vrma", "holds one take, not 2"),
        ([rigs[1]] * 2, "out.glb", "'Walk' twice"),
        ([rigs[0], other], "out.glb", "come from one file"),
    ):
        with pytest.raises(InputError, match=message):
            write_animations(wrong, Path(name))


def test_a_file_of_one_take_has_one_name():
    for path in (takes.walk(0.2).write(Kind()), library("Walk").write()):
        (name,) = take_names(Path(path))
        assert not read_rig(Path(path), Choice(name)).notes
    with pytest.raises(InputError, match="no animation curves"):
        take_names(library().write())


def test_a_file_is_read_anew_once_it_or_its_buffer_changes_and_is_always_protected():
    scene, buffer = library("Walk"), Path("a.bin")
    content = scene.content | {"buffers": [{"uri": "a.bin", "byteLength": len(scene.binary)}]}
    buffer.write_bytes(scene.binary)
    read_rig(path := write_gltf("a.gltf", content, b""))
    with protecting_inputs():
        read_rig(path)
        assert is_protected(path) and is_protected(buffer)
    content["animations"][0]["name"] = "Work"
    assert read_rig(write_gltf(path, content, b"")).take == "Work"
    buffer.write_bytes(b"")
    with pytest.raises(InputError, match="cut short"):
        read_rig(path)


def test_the_people_of_an_array_go_into_one_file():
    positions = smpl_arrays(takes.walk(0.3))[0]
    np.save(path := Path("a.npy"), [positions, 1.1 * positions])
    assert take_names(path) == ["0", "1"]
    rigs = [replace(read_rig(path, Choice(name)), up="+y", metres=1.0) for name in "01"]
    write_animations(rigs, OUT)
    assert names_in(OUT) == ["out_0", "out_1"]
    for take, size in enumerate([1, 1.1]):
        places = ScenePlayer(OUT).places(rigs[0].times, take)
        assert places[rigs[0].names[4]] == pytest.approx(size * positions[:, 4], abs=1e-3)


def test_takes_with_different_roots_share_a_new_skeleton():
    scene = library("Walk", "Ride")
    scene.content["nodes"][0] |= {"translation": [1, 0, 0], "rotation": [0, 0.6, 0, 0.8]}
    scene.channel(0, "translation", TIMES, np.outer(TIMES, UP), take="Ride")
    rigs = [replace(read_rig(scene.write(), Choice(name)), layout=None) for name in "01"]
    assert len(rigs[0].names) < len(rigs[1].names)
    write_animations(rigs, OUT)
    for take in range(2):
        assert places_in(OUT, take) == pytest.approx(places_in("in.glb", take), abs=1e-4)


@pytest.mark.parametrize("method", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_a_take_runs_on_while_its_other_channels_hold(method):
    scene, rows = library("Walk", start=0.5), np.arange(18.0).reshape(6, 3)
    rows = rows if method == "CUBICSPLINE" else rows[1::3]
    scene.channel(scene.node("Ball"), "translation", 0.5 + TIMES[[0, -1]], rows, method)
    frames = np.arange(2 * FIGURE.frames)
    held, times = frames.clip(0, FIGURE.frames - 1), frames / FIGURE.rate
    write_animation(raised(read_rig(scene.write()).select(held), times[:, None]), OUT)
    assert places_in(OUT, 0, times) == pytest.approx(
        PLACES[:, held] + np.outer(times, UP), abs=1e-4
    )
    later = times + 1e-3
    ball = ScenePlayer("in.glb").places(0.5 + later)["Ball"]
    assert ScenePlayer(OUT).places(later)["Ball"] == pytest.approx(ball, abs=1e-3)


@pytest.mark.parametrize(
    ("names", "after"),
    [([], ["New"]), (["A", "B"], ["A", "B", "New"]), (["New", "B"], ["New", "B"])],
)
def test_a_figure_and_its_coat_take_on_a_new_take(names, after):
    scene = library(*names)
    coat = scene.skeleton(FIGURE, scene.node("Coat"), "coat_")
    scene.skin(coat)
    for own, node in enumerate(coat, 1):
        scene.content["nodes"][node]["rotation"] = scene.content["nodes"][own]["rotation"]
    figure = read_figure(scene.write())
    joints = [FIGURE.names.index(name) for name in figure.names]
    rests = FIGURE.offsets.copy()
    for joint, parent in enumerate(FIGURE.parents[1:], 1):
        rests[joint] += rests[parent]
    assert sorted(joints) == list(range(len(coat))) and figure.frames == 2
    assert figure.rest_places() == pytest.approx(rests[joints], abs=1e-5)

    # Only the root moves, so all other joints must be keyed into the pose of the skin.
    path = np.outer(TIMES, [1, 2, 3])
    moved = list(figure.translations)
    moved[0] = rests[0] + path
    write_animation(replace(figure, translations=moved, frame_time=1 / 30, take="New"), OUT)
    assert names_in(OUT) == after
    for prefix in ("", "coat_"):
        own = places_in(OUT, after.index("New"), prefix=prefix)
        assert own == pytest.approx(rests[:, None] + path, abs=1e-4)
    if "B" in names:
        assert places_in(OUT, 1) == pytest.approx(PLACES, abs=1e-4)


def test_a_renamed_take_is_added_beside_its_source():
    write_animation(replace(raised(read_rig(library("Walk").write()), 1), take="High"), OUT)
    assert names_in(OUT) == ["Walk", "High"]
    for take in range(2):
        assert places_in(OUT, take) == pytest.approx(PLACES + take * UP, abs=1e-4)


def test_a_bvh_needs_no_frames_to_be_a_figure():
    Path("a.bvh").write_text(
        "HIERARCHY\nROOT a\n{\nOFFSET 0 2 0\nCHANNELS 3 Xposition Yposition Zposition\n"
        "End Site\n{\nOFFSET 1 0 0\n}\n}\nMOTION\nFrames: 0\nFrame Time: 0.1\n"
    )
    assert read_figure(Path("a.bvh")).rest_places()[:, 0].tolist() == [0, 1]
    with pytest.raises(InputError, match="has no rig"):
        read_figure(Path("a.txt"))

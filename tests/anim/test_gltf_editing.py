"""An edit of a glTF's take changes what was asked for, and nothing else."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, write_rig
from deepmimic.cli.main import main
from support import takes
from support.animation_files import Figure
from support.gltf_scenes import SceneBuilder, ScenePlayer, matrix_of
from support.rigs import Kind

METHODS = ["LINEAR", "STEP", "CUBICSPLINE"]
SECONDS = 1.2


def random_channel(scene, random, node, path, start, width, take="Walk"):
    """With keys off the figure's frames, which may cover only a part of the take."""
    times, method = (
        start + np.sort(random.uniform(0, 1.1, random.integers(2, 7))),
        random.choice(METHODS),
    )
    values = random.uniform(0.5, 1.5, (len(times), width))
    if path == "rotation":
        values /= np.linalg.norm(values, axis=1, keepdims=True)
    if method == "CUBICSPLINE":
        slopes = random.normal(0, 0.3, (2, *values.shape))
        values = np.stack([slopes[0], values, slopes[1]], axis=1).reshape(-1, width)
    scene.channel(node, path, times, values, str(method), take)


def random_scene(seed):
    """A walking figure among all else that a file can hold. Returns the time of its first key, and its nodes."""
    random, scene = np.random.default_rng(seed), SceneBuilder()
    figure = Figure(
        takes.walk(SECONDS, int(random.choice([24, 30, 60]))), Kind(fingers=int(random.integers(3)))
    )
    unit, top, start = (
        random.choice([1, 100]),
        Rotation.random(random_state=seed),
        random.choice([0, 0.5]),
    )
    keyed_scale = seed % 3 == 0
    holder = {"rotation": top.as_quat(), "scale": [1 if keyed_scale else 1 / unit] * 3}
    if seed % 3 == 1:
        holder = {"matrix": matrix_of(holder).T.ravel()}
    armature = scene.node("Armature", **holder)
    joints = scene.skeleton(figure, armature, unit=unit, top=top)
    scene.skin(joints)
    scene.animate(figure, joints, unit, top, start)
    if keyed_scale:
        scene.channel(armature, "scale", [start, start + 1], np.full((2, 3), 1 / unit))
    for name in ("Camera", "Door", "Ball"):
        node = scene.node(name, translation=random.normal(size=3))
        for path, width in (("translation", 3), ("rotation", 4), ("scale", 3)):
            if random.random() < 0.7:
                random_channel(scene, random, node, path, start, width)
    positions = {"POSITION": scene.array(np.eye(3))}
    face = scene.add(
        "meshes", {"primitives": [{"attributes": positions, "targets": [positions] * 2}]}
    )
    random_channel(scene, random, scene.node("Face", joints[4], mesh=face), "weights", start, 2)
    random_channel(scene, random, joints[5], "scale", start, 3)
    sword = scene.node("Sword", joints[figure.names.index("rig:RightHand")], mesh=face)
    random_channel(scene, random, sword, "translation", start, 3)
    pointer = {"KHR_animation_pointer": {"pointer": "/materials/0/emissiveFactor"}}
    random_channel(scene, random, {"extensions": pointer}, "pointer", start, 3)
    random_channel(scene, random, joints[0], "rotation", 0, 4, take="Other")
    Path("skin.png").write_bytes(random.bytes(37))
    scene.content |= {
        "images": [
            {"bufferView": scene.view(random.bytes(50)), "mimeType": "image/png"},
            {"uri": "skin.png"},
        ],
        "textures": [{"source": 0}, {"source": 1}],
        "materials": [{"emissiveTexture": {"index": 1}, "extras": {"note": "é", "whole": 2.0}}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
        "extensionsUsed": ["KHR_animation_pointer"],
    }
    scene.write()
    return start, joints


def alike(one, other, path):
    if path == "rotation":
        one, other = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (one, other))
        other = other * np.sign(np.sum(one * other, axis=1, keepdims=True))
    return np.abs(one - other).max() < 5e-3 * max(np.abs(one).max(), 1)


EDITS = {
    "trim": "motion trim in.glb --start 0.26 --end 1",
    "mirror": "motion mirror in.glb",
    "resample": "motion resample in.glb --rate 50",
    "simulate": "simulate in.glb --max_time 0",
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("edit", EDITS)
def test_all_that_was_not_asked_to_change_is_intact(edit, seed):
    start, joints = random_scene(seed)
    assert main([*EDITS[edit].split(), "--take", "Walk", "-o", "out.glb"]) == 0
    source, result = ScenePlayer("in.glb"), ScenePlayer("out.glb")

    assert result.binary.startswith(source.binary)
    for key in ("accessors", "bufferViews"):
        assert result.content[key][: len(source.content[key])] == source.content[key]
    changed = {"accessors", "bufferViews", "buffers", "animations", "images"}
    assert {key: result.content[key] for key in result.content.keys() - changed} == {
        key: source.content[key] for key in source.content.keys() - changed
    }
    assert result.content["animations"][1] == source.content["animations"][1]
    inside, beside = result.content["images"]
    assert inside == source.content["images"][0]
    assert result.view(beside["bufferView"]) == Path("skin.png").read_bytes()

    frame = np.diff(source.keys((joints[0], "rotation")))[0]
    own_keys = result.keys((joints[0], "rotation"))
    shift = start + round(0.26 / frame) * frame if edit == "trim" else 0
    wanted = 0.74 if edit == "trim" else SECONDS - frame
    assert np.ptp(own_keys) == pytest.approx(wanted, abs=0.6 * frame)
    times = np.random.default_rng(seed).uniform(*own_keys[[0, -1]], 40)
    assert source.samplers().keys() == result.samplers().keys()
    for node, path in source.samplers():
        if edit == "trim" or node not in joints or path == "scale":
            own = result.values((node, path), times)
            assert alike(source.values((node, path), times + shift), own, path), (node, path)

    before, after = source.places(times + shift), result.places(times)
    other = "rig:RightFoot" if edit == "mirror" else "rig:LeftFoot"
    height = pytest.approx(before[other][:, 1], abs=0.08 if edit == "simulate" else 0.01)
    assert after["rig:LeftFoot"][:, 1] == height
    read_back = read_rig(Path("out.glb"), Choice("Walk"))
    assert read_back.frames == len(own_keys) and not read_back.notes


FIGURE = Figure(takes.walk(SECONDS))
TIMES = np.arange(FIGURE.frames) / FIGURE.rate


def test_a_copy_of_the_skeleton_moves_with_it_and_another_figure_is_named():
    scene = SceneBuilder()
    scene.figure(FIGURE)
    scene.figure(FIGURE, scene.node("Coat"), "coat_")
    scene.figure(FIGURE, scene.node("Twin", translation=[2, 0, 0]), "twin_")
    result = deepmimic.simulate(scene.write(), "out.glb", max_time=0, push=[(0.3, 400, 0, 0)])
    before, after = ScenePlayer("in.glb").worlds(TIMES), ScenePlayer("out.glb").worlds(TIMES)
    assert np.abs(after["rig:Head"] - before["rig:Head"])[-1, 0, 3] > 0.2
    for name in FIGURE.names:
        assert after[f"coat_{name}"] == pytest.approx(after[name], abs=1e-3)
        assert (after[f"twin_{name}"] == before[f"twin_{name}"]).all()
    (line,) = (line for line in result.report if line.startswith("figures"))
    assert "moves 2" in line and "Twin" in line and "Coat" not in line


@pytest.mark.parametrize("axis", range(3))
def test_a_mirroring_matrix_keeps_its_sign_when_its_node_is_given_keys(axis):
    scene = SceneBuilder()
    signs = np.where(np.arange(4) == axis, -1.0, 1.0)
    joints = scene.skeleton(FIGURE)
    hand = scene.content["nodes"][joints[FIGURE.names.index("rig:LeftHand")]]
    hand["matrix"] = (matrix_of(hand) * signs).T.ravel().tolist()
    del hand["translation"], hand["rotation"]
    scene.animate(FIGURE, joints, only=set(FIGURE.names) - {"rig:LeftHand"})
    rig = read_rig(scene.write())
    longer = list(rig.translations)
    longer[rig.names.index("rig:LeftHand")] = 1.5 * longer[rig.names.index("rig:LeftHand")]
    write_rig(replace(rig, translations=longer), Path("out.glb"))
    before, after = ScenePlayer("in.glb").worlds(TIMES), ScenePlayer("out.glb").worlds(TIMES)
    assert after["rig:LeftHand"][:, :3, :3] == pytest.approx(
        before["rig:LeftHand"][:, :3, :3], abs=1e-4
    )
    assert after["rig:LeftHand"] != pytest.approx(before["rig:LeftHand"], abs=0.05)


def test_a_trim_adds_no_channel_and_needs_no_humanoid():
    scene = SceneBuilder()
    wheel = scene.node("Wheel", scene.node("Cart"))
    scene.channel(wheel, "rotation", TIMES, Rotation.from_euler("x", TIMES[:, None]).as_quat())
    assert main(["motion", "trim", str(scene.write()), "--start", "0.5", "-o", "out.glb"]) == 0
    result = ScenePlayer("out.glb")
    assert [*result.samplers()] == [(wheel, "rotation")]
    assert Rotation.from_quat(
        result.values((wheel, "rotation"), [0.1])
    ).magnitude() == pytest.approx(0.6)


def test_a_texture_outside_the_folder_is_still_found_and_never_read():
    scene = SceneBuilder()
    scene.figure(FIGURE)
    scene.content["images"] = [{"uri": "../my%20textures/skin.png"}]
    for folder in ("in", "my textures", "far/away"):
        os.makedirs(folder)
    Path("my textures/skin.png").write_bytes(b"private")
    words = [
        "motion",
        "trim",
        str(scene.write("in/a.gltf")),
        "--end",
        "1",
        "-o",
        "far/away/out.glb",
    ]
    assert main(words) == 0
    result = ScenePlayer("far/away/out.glb")
    assert result.content["images"] == [{"uri": "../../my%20textures/skin.png"}]
    assert b"private" not in result.binary


def test_what_a_new_file_lacks_is_said(capsys):
    scene = SceneBuilder()
    scene.figure(FIGURE)
    scene.channel(scene.node("Ball"), "translation", [0, 1], np.eye(3)[:2])
    for output, said in (("out.bvh", True), ("out.glb", False)):
        assert main(["motion", "trim", str(scene.write()), "-o", output]) == 0
        assert (
            "without the source's meshes and other moving objects" in capsys.readouterr().out
        ) == said

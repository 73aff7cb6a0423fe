"""What a scene states of its figure is used: its skin, its bind pose, its names and its bone map."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic import InputError
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, write_rig
from deepmimic.anim.formats.rig import AXES, Placement
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.cli.main import main
from support import takes
from support.animation_files import Figure, write_fbx
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.helpers import SHARED
from support.rigs import Kind, X, Y, Z, link_rotations

TAKE = takes.walk(1.2)
FIGURE = Figure(TAKE)
TIMES = TAKE.times


@pytest.fixture
def imported(humanoid):
    def read(path, take=None, **flags):
        return retarget(read_rig(Path(path), Choice(take)), humanoid, Overrides(take, **flags))

    return read


def degrees_off(motion, take, links=(0, 1, 2, 3, 4, 6, 7, 9, 10, 12, 13)):
    own, true = link_rotations(motion.poses[::6]), take.links()
    return max(np.degrees((own[link].inv() * true[link][::6]).magnitude()).max() for link in links)


def limbs_of(found):
    rig, joints = found.alignment.rig, found.alignment.joints
    return {role: rig.names[joint] for role, joint in joints.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_bind_pose_is_the_rest_pose_however_the_nodes_are_posed(imported, seed):
    bent = TAKE.turned(takes.CHEST, slice(None), [0, 0, -25]).turned(
        takes.NECK, slice(None), [0, 0, -30]
    )
    figure, scene, top = (
        Figure(bent),
        SceneBuilder(),
        Rotation.from_rotvec(-np.pi / 2 * X * (seed > 0)),
    )
    joints = scene.skeleton(
        figure, scene.node("Armature", rotation=top.as_quat(), scale=[0.01] * 3), unit=100, top=top
    )
    if seed == 2:  # It is bound in the armature's own axes and units.
        turned, scene.content["nodes"][0] = scene.content["nodes"][0], {}
    scene.skin(joints)
    if seed == 2:
        scene.content["nodes"][0] = turned
    scene.animate(figure, joints, 100, top)
    for joint, turn in zip(joints, Rotation.random(len(joints), random_state=seed), strict=True):
        node = scene.content["nodes"][joint]
        node["rotation"] = (Rotation.from_quat(node["rotation"]) * turn**0.2).as_quat().tolist()
    found = imported(scene.write())
    assert degrees_off(found.motion, bent) < 3 and "rest pose: the zero pose" in found.report
    rest = Placement(found.alignment.rig.zero_pose())
    assert rest.bone(0, 4)[0] == pytest.approx([0, 0.6, 0], abs=1e-3)


def test_matrices_that_bind_nothing_are_not_believed(imported):
    scene = SceneBuilder()
    scene.figure(FIGURE)
    scene.content["skins"][0]["inverseBindMatrices"] = scene.array(
        np.tile(np.eye(4).ravel(), (len(FIGURE.names), 1))
    )
    assert degrees_off(imported(scene.write()).motion, TAKE) < 3


@pytest.mark.parametrize("names", ["mixamo", "none"])
@pytest.mark.parametrize("handle", ["control-{}-roll.{}", "extra_{}_{}"])
def test_handles_are_no_limbs_in_any_take(imported, names, handle):
    figure, scene = Figure(TAKE, Kind(names)), SceneBuilder()
    root = scene.node("root")
    joints, handles = scene.skeleton(figure, root), []
    for side, x in (("l", 0.09), ("r", -0.09)):
        node = root
        for part, offset in (("toe", [x, 0, 0.4]), ("heel", [0, 0, -0.4]), ("foot", [0, 0.4, 0])):
            handles.append(node := scene.node(handle.format(part, side), node, translation=offset))
    scene.skin([root, *joints, *handles], weighted=joints)
    for take, moving in (("Walk", None), ("Nod", figure.names[4:5])):
        scene.animate(figure, joints, only=moving, take=take)
        for node in handles:
            rolls = Rotation.from_rotvec(np.outer(0.2 * np.sin(6 * TIMES), X)).as_quat()
            scene.channel(node, "rotation", TIMES, rolls, take=take)
    walk, nod = (imported(scene.write(), take) for take in ("Walk", "Nod"))
    assert degrees_off(walk.motion, TAKE) < 3 and limbs_of(walk) == limbs_of(nod)


@pytest.mark.parametrize("strands", [1, 5])
def test_rigid_parts_with_a_small_skin_are_a_figure(imported, strands):
    scene, hair = SceneBuilder(), []
    joints = scene.skeleton(FIGURE)
    scene.animate(FIGURE, joints)
    for strand in range(strands):
        node = joints[4]
        for index in range(4):
            hair.append(
                node := scene.node(f"h{strand}{index}", node, translation=[0.01 * strand, -0.05, 0])
            )
            scene.channel(
                node, "rotation", TIMES, Rotation.from_euler("x", 0.1 * TIMES[:, None]).as_quat()
            )
    scene.skin(hair)
    assert degrees_off(imported(scene.write()).motion, TAKE) < 3


@pytest.mark.parametrize("moving", ["rig:RightArm", "rig:LeftLeg", "rig:digit9_01"])
def test_bones_without_keys_or_skin_still_belong_to_the_figure(imported, moving):
    figure, scene = Figure(TAKE, Kind(fingers=5)), SceneBuilder()
    joints = scene.skeleton(figure, scene.node("Scene"))
    node = joints[figure.names.index(moving)]
    rest = Rotation.from_quat(scene.content["nodes"][node]["rotation"])
    scene.channel(
        node, "rotation", TIMES, (rest * Rotation.from_euler("x", 0.3 * TIMES[:, None])).as_quat()
    )
    found = imported(scene.write("in.vrma"))
    assert (
        limbs_of(found)["left_knee"] == "rig:LeftLeg"
        and limbs_of(found)["right_shoulder"] == "rig:RightArm"
    )
    assert found.motion.poses[:, 1] == pytest.approx(0.88, abs=0.03)


@pytest.mark.parametrize("up", ["-z", "+z", "+x"])
def test_a_figure_that_was_exported_along_another_axis_stands(imported, up):
    scene = SceneBuilder()
    scene.figure(
        FIGURE, scene.node("top", rotation=Rotation.align_vectors(AXES[up], Y)[0].as_quat())
    )
    found = imported(scene.write())
    assert f"up axis: {up}" in found.report and degrees_off(found.motion, TAKE) < 3


@pytest.mark.parametrize("face_up", [True, False])
def test_a_take_that_lies_still_lies_though_its_skin_was_bound_lying_too(imported, face_up):
    figure, scene = Figure(takes.lie(face_up)), SceneBuilder()
    joints = scene.skeleton(figure)
    hips = scene.content["nodes"][joints[0]]
    laid = Rotation.from_rotvec(np.pi / 2 * X * (-1 if face_up else 1))
    hips["rotation"] = (laid * Rotation.from_quat(hips["rotation"])).as_quat().tolist()
    scene.skin(joints)
    scene.animate(figure, joints)
    assert imported(scene.write()).motion.poses[:, 1].max() < 0.25


@pytest.mark.parametrize("degrees", [20, -35])
def test_restored_travel_is_along_x(imported, degrees):
    take = takes.walk(3)
    take = replace(take, root=take.root * [0, 1, 1])
    swing = np.radians(degrees) * np.cos(2 * np.pi * take.times)
    take.turns[:, takes.PELVIS, 1] = swing
    for hip in (takes.HIP, takes.HIP + takes.LEFT):  # The legs still go straight ahead.
        unturned = Rotation.from_rotvec(np.outer(-swing, Y)) * Rotation.from_rotvec(
            take.turns[:, hip]
        )
        take.turns[:, hip] = unturned.as_rotvec()
    x, _, z = imported(take.write(), restore_travel=True).motion.poses[-1, :3]
    assert x > 2 and abs(z) < 0.02


def test_the_held_top_of_a_keyed_jump_is_no_platform(imported):
    take = takes.stand(2)
    take.root[:, 1] += (
        0.4 * takes.eased((take.times - 0.6) / 0.2) * takes.eased((1.3 - take.times) / 0.2)
    )
    found = imported(take.write())
    assert not found.remarks and np.ptp(found.motion.poses[:, 1]) == pytest.approx(0.4, abs=0.02)


def test_what_the_specification_allows_is_read(imported):
    scene = SceneBuilder()
    scene.figure(FIGURE)
    scene.channel({}, "translation", [0, 9], np.eye(3)[:2])
    path = scene.write("in.gltf")
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert degrees_off(imported(path).motion, TAKE) < 3


def test_takes_of_one_name_go_by_their_numbers(imported):
    scene = SceneBuilder()
    scene.animate(Figure(takes.walk(0.5)), scene.figure(FIGURE), take="Short")
    scene.content["animations"][1]["name"] = "Walk"
    for wanted in (None, "walk"):
        with pytest.raises(InputError, match=r"from: 0 \(named 'Walk'\), 1 \(named 'Walk'\)"):
            imported(scene.write(), wanted)
    assert len(imported("in.glb", "1").motion.times) == 15


def test_an_fbx_needs_no_stated_span_and_gains_no_joints_for_its_scales():
    stretch = np.outer(1 + 0.1 * np.sin(6 * TIMES), [1, 1, 1])
    rig = read_rig(write_fbx("a.fbx", FIGURE, span=False, scales={"rig:LeftUpLeg": stretch}))
    assert sorted(rig.names) == sorted(FIGURE.names) and rig.frames == len(TIMES)
    hip, knee, ankle = (rig.names.index(f"rig:Left{name}") for name in ("UpLeg", "Leg", "Foot"))
    assert rig.parents[knee] == hip
    assert np.linalg.norm(Placement(rig).bone(knee, ankle), axis=1) == pytest.approx(0.41, abs=1e-3)


@pytest.mark.parametrize(
    "kind", [Kind(), Kind("daz", z_up=True, rest="a", spine=5, fingers=2), Kind(rest="line")]
)
def test_a_vrm_animation_is_written_as_its_specification_asks(imported, kind):
    assert main(["motion", "trim", str(TAKE.write(kind)), "-o", "out.vrma"]) == 0
    result = ScenePlayer("out.vrma")
    bones = result.content["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"]
    nodes = {name: bone["node"] for name, bone in bones.items()}
    assert {"hips", "spine", "head", "leftFoot", "rightHand"} <= nodes.keys()
    assert [node for node, path in result.samplers() if path != "rotation"] == [nodes["hips"]]
    rest = {name: places[0] for name, places in result.places([0], None).items()}
    assert rest["leftHand"] - rest["leftUpperArm"] == pytest.approx(0.49 * X, abs=0.01)
    assert rest["rightFoot"] - rest["rightUpperLeg"] == pytest.approx(-0.83 * Y, abs=0.01)
    assert (
        rest["hips"][1] == pytest.approx(0.88, abs=0.04)
        and (rest["leftToes"] - rest["leftFoot"]) @ Z > 0.1
    )
    assert degrees_off(imported("out.vrma").motion, TAKE, links=(3, 4, 6, 7, 9, 10, 12, 13)) < 5


def test_a_bvh_keeps_its_scales_and_gains_the_channels_that_it_needs():
    joint = "JOINT {} {{ OFFSET 0 -1 0\nCHANNELS {}\nEnd Site {{ OFFSET 0 -1 0 }} }}"
    Path("a.bvh").write_text(
        "HIERARCHY\nROOT top { OFFSET 0 0 0\nCHANNELS 1 Xposition\n"
        f"{joint.format('knee', '2 Xrotation Yscale')} }}\n"
        "MOTION\nFrames: 3\nFrame Time: 0.1\n0 10 1\n0 20 2\n0 30 3\n"
    )
    assert main(["motion", "trim", "a.bvh", "--start", "0.1", "-o", "b.bvh"]) == 0
    assert np.loadtxt(Path("b.bvh").read_text().splitlines()[-2:]) == pytest.approx(
        np.array([[0, 20, 2], [0, 30, 3]])
    )
    rig = read_rig(Path("a.bvh"))
    turns = Rotation.random(3, random_state=0)
    write_rig(
        replace(
            rig,
            quaternions=[rig.quaternions[0], turns.as_quat(scalar_first=True), rig.quaternions[2]],
        ),
        Path("c.bvh"),
    )
    assert (Placement(read_rig(Path("c.bvh"))).rotation(1).inv() * turns).magnitude().max() < 1e-5


@pytest.mark.skipif(not (SHARED / "samples").is_dir(), reason="needs the sample files")
def test_a_real_game_rig_gets_one_answer(imported):
    path = SHARED / "samples/gltf/kaykit_knight.glb"
    answers = [
        limbs_of(imported(path, take)) for take in ("Walking_A", "Idle", "T-Pose", "Lie_Idle")
    ]
    assert answers[1:] == answers[:-1] and answers[0]["right_hip"] == "upperleg.r"

import json
import re
from pathlib import Path

import bvhio
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import posed
from deepmimic.anim.poses import unit
from deepmimic.cli.main import main
from support.helpers import DEEPMIMIC, SHARED, run, small_agent
from support.rigs import Kind, capture, known, write_rig

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
LIMB_BODIES = np.array([3, 4, 9, 10, 6, 7, 12, 13])
KINDS = {
    "plain": Kind(),
    "daz in inches": Kind("daz", 39.37, root_order="XYZ", order="YZX", spine=5),
    "z up": Kind("unity", 1, z_up=True, spine=1),
    "posed first frame": Kind(posed_first_frame=True),
    "dummy root": Kind(dummy_root=True, scale=1000),
    "positions replace": Kind(positions="replace", dummy_root=True),
    "stretchy": Kind(positions="replace", stretch=0.03),
    "positions add": Kind(positions="add"),
    "a pose": Kind(rest="a", clavicles=False),
    "splayed": Kind("none", 17, rest="splayed"),
    "no pose": Kind("unity", rest="line", positions="replace", z_up=True),
    "misleading": Kind("misleading", toes=False),
    "helpers": Kind("none", helpers=True, tail=True),
}


def imported(character, path, *flags):
    assert main(["motion", "import", str(path), "-o", "out.txt", *flags]) == 0
    return load_motions(Path("out.txt"), character)[0]


def joints_of(character, poses):
    return posed(character, poses).bodies[:, :, :3]


def limb_errors(character, poses, directions):
    """Degrees per limb, after the one turn that fits best, and that turn."""
    joints = joints_of(character, poses)
    own, theirs = unit(joints[:, LIMB_BODIES + 1] - joints[:, LIMB_BODIES]), unit(directions)
    turn = Rotation.align_vectors(own.reshape(-1, 3), theirs.reshape(-1, 3))[0]
    cosines = np.sum(own * (theirs @ turn.as_matrix().T), axis=2)
    return np.degrees(np.arccos(cosines.clip(-1, 1))).mean(axis=0), turn


@pytest.mark.parametrize(
    ("skill", "kind"),
    [("walk", kind) for kind in KINDS]
    + [
        ("cartwheel", "z up"),
        ("backflip", "no pose"),
        ("crawl", "splayed"),
        ("getup_faceup", "plain"),
    ],
)
def test_a_known_motion_comes_back(humanoid, skill, kind):
    result = imported(humanoid, capture(skill, KINDS[kind]))
    wanted = known(skill)[0].poses[int(KINDS[kind].posed_first_frame) :]
    joints = joints_of(humanoid, wanted)
    errors, turn = limb_errors(
        humanoid, result.poses, joints[:, LIMB_BODIES + 1] - joints[:, LIMB_BODIES]
    )
    assert errors.max() < 5
    assert turn.apply([0, 1, 0])[1] > 0.999
    travel = turn.apply(wanted[-1, :3] - wanted[0, :3])
    assert (result.poses[-1] - result.poses[0])[[0, 2]] == pytest.approx(travel[[0, 2]], abs=0.03)
    for body in (0, 1, 2, 5, 11):
        ours, theirs = (
            Rotation.from_quat(posed(humanoid, poses).bodies[:, body, 6:10], scalar_first=True)
            for poses in (result.poses, wanted)
        )
        limit = 35 if kind == "no pose" else 10
        assert np.degrees((ours.inv() * turn * theirs).magnitude()).mean() < limit, body
    lowest = body_heights(humanoid, result.poses).min(axis=1)
    assert lowest.min() > -1e-4 and np.percentile(lowest, 40) < 0.02


def test_planted_feet_slide_less_than_in_a_source_that_slides(humanoid):
    motion, rotations = known("walk")
    sliding = motion.poses.copy()
    sliding[:, 0] *= 1.15
    result = imported(humanoid, write_rig("in.bvh", Kind(), sliding[:, :3], rotations))
    planted = body_heights(humanoid, result.poses)[:, [5, 11]] < 0.002

    def slip(poses):
        moves = np.diff(joints_of(humanoid, poses)[:, [5, 11]][..., [0, 2]], axis=0)
        return np.median(np.linalg.norm(moves, axis=2)[planted[1:] & planted[:-1]])

    assert slip(result.poses) < 0.5 * slip(sliding)


def independent_positions(path, names, frames):
    root, table = bvhio.readAsHierarchy(str(path)), []
    joints = {joint.Name: joint for joint, _, _ in root.layout()}
    for frame in frames:
        root.loadPose(frame)
        table.append([list(joints[name].PositionWorld) for name in names])
    return np.array(table)


@pytest.mark.parametrize(
    ("name", "joints"),
    [
        ("sfu_0005_Walking001", "{S}UpLeg {S}Leg {S}Foot {S}Arm {S}ForeArm {S}Hand"),
        ("mixamo_freebvh", "{m}{S}UpLeg {m}{S}Leg {m}{S}Foot {m}{S}Arm {m}{S}ForeArm {m}{S}Hand"),
        ("amass_smpl_scadiver_test", "{s}hip {s}knee {s}ankle {s}shoulder {s}elbow {s}wrist"),
        ("games105_run_forward", "{s}Hip {s}Knee {s}Ankle {s}Shoulder {s}Elbow {s}Wrist"),
    ],
)
def test_public_captures(humanoid, name, joints):
    if not (path := SHARED / f"mocap/{name}.bvh").exists():
        pytest.skip("needs the public captures")
    poses = imported(humanoid, path).poses
    frames = range(0, len(poses), len(poses) // 30)
    right, left = (
        joints.format(S=side, s=side[0].lower(), m="mixamorig:").split()
        for side in ("Right", "Left")
    )
    points = independent_positions(path, right[:3] + left[:3] + right[3:] + left[3:], frames)
    bones = np.diff(points.reshape(-1, 4, 3, 3), axis=2).reshape(-1, 8, 3)
    assert limb_errors(humanoid, poses[frames], bones)[0].max() < 6
    lowest = body_heights(humanoid, poses).min(axis=1)
    assert lowest.min() > -1e-4 and np.percentile(lowest, 70) < 0.02


def test_an_exported_bvh_has_the_simulations_joints(humanoid):
    for name in ("out.bvh", "out.txt"):
        words = "--arg_file run_humanoid3d_cartwheel_args.txt --seconds 2 -o"
        assert main(["export", *words.split(), name]) == 0
    poses = load_motions(Path("out.txt"), humanoid)[0].poses
    points = independent_positions("out.bvh", [body.name for body in humanoid.bodies], range(61))
    assert np.abs(points - joints_of(humanoid, poses)).max() < 1e-4
    assert (points[:, 2, 1] < points[:, 0, 1]).any(), "the head goes under the hips"


def test_overrides(humanoid, capsys):
    path = capture()
    plain = imported(humanoid, path)
    assert "left leg: LeftUpLeg, LeftLeg, LeftFoot" in capsys.readouterr().out
    assert imported(humanoid, path, "--scale", "0.02").poses[-1, 0] == pytest.approx(
        2 * plain.poses[-1, 0], 0.01
    )
    assert len(imported(humanoid, path, "--first_frame", "skip").poses) == 38
    assert imported(humanoid, path, "--facing", "X").poses[-1, 0] < 0
    Path("map.json").write_text(json.dumps({"HEAD": "neck"}))
    imported(humanoid, path, "--mapping", "map.json")
    assert "trunk: Hips, Spine1, Neck" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"Frames: 39", "Frames: 90", "declares 90 frames and holds 39"),
        (r"Frames: 39", "Frames: 900000", "the limit is 200000"),
        (r"Time: \S+", "Time: 0", "Frame Time:"),
        (r"\S+\n$", "nan\n", "'nan' is not a finite number"),
        (r" \S+\n$", "\n", "values, but the skeleton has"),
        (r"\}\nMOTION", "MOTION", "Is a } missing?"),
        (r"Zrotation", "Wrotation", "line 5: the channel 'wrotation'"),
        (r"OFFSET \S+", "OFFSET", "OFFSET needs three numbers"),
        (r"(JOINT LeftForeArm\n\{\nOFFSET) .*", r"\1 0 0 0", "cannot find two legs and two arms"),
    ],
)
def test_bad_captures(capsys, pattern, replacement, message):
    path = capture()
    path.write_text(re.sub(pattern, replacement, path.read_text(), count=1))
    assert main(["motion", "import", "in.bvh", "-o", "out.txt"]) == 2
    error = capsys.readouterr().err
    assert "in.bvh" in error and message in error and not Path("out.txt").exists()


def test_other_formats_name_the_route(capsys):
    Path("take.DAE").write_text("<COLLADA/>")
    assert main(["train", "--motion_file", "take.DAE"]) == 2
    assert "Blender" in capsys.readouterr().err


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n\r\n").replace(" ", " \t").encode("utf-16"),
        lambda text: text.lower().rstrip().encode("utf-8-sig"),
        lambda text: text.upper().replace("\n{", " {").replace(" 0.", " .").encode(),
        lambda text: re.sub(r"(\d)\n", r"\1,\n", text).encode(),
        lambda text: text.replace(".", ",").encode(),
        lambda text: text.replace("Neck", "Nuque é").encode("cp1252"),
    ],
)
def test_captures_as_people_save_them(humanoid, resave):
    path = capture()
    clean = imported(humanoid, path)
    path.write_bytes(resave(path.read_text()))
    assert np.array_equal(imported(humanoid, path).poses, clean.poses)


def test_a_bvh_file_trains_and_its_model_needs_it_no_more(capsys):
    flags = small_agent()[2:]
    result = run(*DEEPMIMIC, "train", "--motion_file", capture(), *flags, "--max_samples", 128)
    assert "up axis: +y" in result.stderr
    Path("in.bvh").unlink()
    assert main(["export", "--model_files", "output", "-o", "back.bvh"]) == 0
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", 256)

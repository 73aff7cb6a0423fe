"""Robots' CSV and NPZ files as other programs write them, against poses that MuJoCo works out."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.robot_clips import is_robot_clip, read_robot_clip
from deepmimic.anim.motion import Motion
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from support.robots import TO_Y_UP, biped, placed, turned, with_toes, written

MODEL = mujoco.MjModel.from_xml_string(biped())
JOINTS = [MODEL.joint(index).name for index in range(1, MODEL.njnt)]
BODIES = [MODEL.body(index).name for index in range(MODEL.nbody)]
ROOT = ["x", "y", "z", "qw", "qx", "qy", "qz"]
FRAMES = 12
RIGHT_FIRST = np.argsort([not name.startswith("right") for name in JOINTS], kind="stable")


def squat():
    """MuJoCo's qpos, its bodies' places and their quaternions, with the feet on the floor and unlike arms."""
    data, rows = mujoco.MjData(MODEL), []
    for bend in np.linspace(0.1, 0.4, FRAMES):
        data.qpos[:7] = 0.4, -0.2, 0, np.cos(0.3), 0, 0, np.sin(0.3)
        for side, arm in (("left", -1.4), ("right", 0.3)):
            angles = {
                "hip_pitch": -1,
                "knee": -2,
                "ankle_pitch": -1,
                "shoulder_pitch": arm,
                "elbow": 1,
            }
            for name, share in angles.items():
                data.joint(f"{side}_{name}").qpos = share * bend
        mujoco.mj_kinematics(MODEL, data)
        data.qpos[2] = 0.05 - data.body("left_foot").xpos[2]
        mujoco.mj_kinematics(MODEL, data)
        rows.append((data.qpos.copy(), data.xpos.copy(), data.xquat.copy()))
    return map(np.array, zip(*rows, strict=True))


QPOS, PLACES, TURNS = squat()
XYZW = QPOS[:, [0, 1, 2, 4, 5, 6, 3, *range(7, MODEL.nq)]]


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return load_character(written(tmp_path_factory.mktemp("robot") / "biped.xml", biped()))


def read(name, robot, source=None, **flags):
    return read_robot_clip(Path(name), robot, Choice(**flags), source)[0]


def qpos_of(motion):
    rows = np.array([placed(MODEL, pose).qpos for pose in motion.poses])
    rows[:, 3:7] *= np.sign(rows[:, 3:4])
    return rows


def saved(rows, *head, separator=",", cell="{:.6f}".format):
    lines = [line if isinstance(line, str) else separator.join(line) for line in head]
    lines += [separator.join(map(cell, row)) for row in rows]
    return written("clip.csv", "\n".join(lines))


def with_commas(value):
    return f"{value:.6f}".replace(".", ",")


INDEX, SHUFFLE = np.arange(FRAMES), np.random.default_rng(0).permutation(MODEL.nq)
CAMEL = [
    name.title().replace("_", "").replace("Left", "L_").replace("Right", "R_") for name in JOINTS
]
FORMS = {
    "right side first": lambda: saved(
        np.c_[QPOS[:, :7], QPOS[:, 7 + RIGHT_FIRST]], ROOT + [JOINTS[at] for at in RIGHT_FIRST]
    ),
    "any order": lambda: saved(QPOS[:, SHUFFLE], np.array(ROOT + JOINTS)[SHUFFLE]),
    "other spellings": lambda: saved(
        np.c_[XYZW[:, :7], QPOS[:, :6:-1]], [*"xyzxyzw", *(f"{name}_dof" for name in CAMEL[::-1])]
    ),
    "a comment of names": lambda: saved(QPOS[:, ::-1], "# " + " ".join((ROOT + JOINTS)[::-1])),
    "speeds too": lambda: saved(
        np.c_[np.ones((FRAMES, 3)), QPOS, QPOS[:, 7:] + 1],
        ["vel_x", "vel_y", "vel_z", *ROOT, *JOINTS, *(f"{name}_vel" for name in JOINTS)],
    ),
    "stated units": lambda: saved(
        np.c_[1000 * QPOS[:, :3], QPOS[:, 3:7], np.degrees(QPOS[:, 7:])],
        ROOT + JOINTS,
        ["mm"] * 3 + [""] * 4 + ["deg"] * len(JOINTS),
    ),
    "pandas": lambda: saved(XYZW, map(str, range(MODEL.nq))),
    "pandas with its index": lambda: saved(np.c_[INDEX, QPOS], ["", *map(str, range(MODEL.nq))]),
    "numbers sorted as text": lambda: saved(
        np.c_[QPOS[:, :7], QPOS[:, 7:][:, sorted(range(21), key=str)]],
        ROOT + sorted(f"dof_{at}" for at in range(21)),
    ),
    "a title": lambda: saved(XYZW, "Walk take 2", "2024", ""),
    "a time that counts rows": lambda: saved(np.c_[INDEX, QPOS], ["t", *ROOT, *JOINTS]),
    "an index": lambda: saved(np.c_[INDEX + 100, XYZW]),
    "decimal commas in tabs": lambda: saved(XYZW, separator="\t", cell=with_commas),
    "decimal commas in quotes": lambda: saved(XYZW, cell=lambda value: f'"{with_commas(value)}"'),
    "spaces": lambda: saved(XYZW, separator=" ", cell="{:12.6f}".format),
    "degrees": lambda: saved(np.c_[QPOS[:, :7], np.degrees(QPOS[:, 7:])]),
    "centimetres": lambda: saved(np.c_[100 * XYZW[:, :3], XYZW[:, 3:]]),
    "millimetres": lambda: saved(np.c_[1000 * QPOS[:, :3], QPOS[:, 3:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_means_the_same_in_any_form(robot, form):
    motion = read(FORMS[form](), robot)
    assert qpos_of(motion) == pytest.approx(QPOS, abs=1e-5)
    assert motion.times == pytest.approx(INDEX / 30)


@pytest.mark.parametrize(
    ("rate", "stamps", "head"),
    [
        (50, None, "# fps=50"),
        (59.94, None, "Frame rate;59,94"),
        (120, None, "Squat, take 2 (120 Hz)"),
        (50, None, "Squat: 50 fps, 150 frames, learning rate 3"),
        (50, None, "take 2 fps=50"),
        (100, None, "# dt: 0.01"),
        (60, (7 + INDEX / 60).round(3), ""),
        (25, 40 * INDEX, ["Time (ms)", *ROOT, *JOINTS]),
        (50, 1_700_000_000_000 + 20 * INDEX, ["timestamp", *ROOT, *JOINTS]),
    ],
)
def test_a_stated_rate_is_used(robot, rate, stamps, head):
    path = saved(QPOS if stamps is None else np.c_[stamps, QPOS], head)
    motion, lines = read_robot_clip(path, robot, Choice(frame_rate=10))
    assert motion.times == pytest.approx(INDEX / rate) and "--frame_rate is ignored" in lines[0]


def test_an_unnamed_column_that_may_be_milliseconds_is_not_guessed_at(robot):
    path = saved(np.c_[20 * INDEX, QPOS])
    with pytest.raises(InputError, match="column 1 may count frames or milliseconds"):
        read(path, robot)
    assert read(path, robot, frame_rate=50).times == pytest.approx(INDEX / 50)


def test_a_header_settles_the_quaternion_where_the_data_cannot(robot):
    row = [0, 0, 3, 0.5, -0.5, 0.5, 0.5, *[0] * len(JOINTS)]
    with pytest.raises(InputError, match="does not tell its quaternion order"):
        read(saved([row] * 2), robot)
    header = ["x", "y", "z", "rot.x", "rot.y", "rot.z", "rot.w", *JOINTS]
    motion = read(saved([row] * 2, header), robot, quaternion_order="wxyz")
    assert qpos_of(motion)[0, 3:7] == pytest.approx([0.5, 0.5, -0.5, 0.5])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["lft_hip_yaw", *JOINTS[1:]], "no angles for left_hip_yaw, .* no joint 'lft_hip_yaw'"),
        ([JOINTS[1], *JOINTS[1:]], "2 columns name the joint left_hip_roll"),
        ([f"{name}_motor" for name in JOINTS], "none of its joints, such as 'left_hip_yaw_motor'"),
        (JOINTS[1:], "header names 27 columns, but line 2 has 28"),
    ],
)
def test_names_that_do_not_fit_are_never_read_by_place(robot, names, message):
    with pytest.raises(InputError, match=f"clip.csv: .*{message}"):
        read(saved(QPOS, ROOT + names), robot)


@pytest.mark.parametrize("axes_too", [False, True])
def test_a_clip_with_y_up_is_refused_as_such(robot, axes_too):
    turns = TO_Y_UP * Rotation.from_quat(XYZW[:, 3:7])
    turns = turns * TO_Y_UP.inv() if axes_too else turns
    path = saved(np.c_[TO_Y_UP.apply(QPOS[:, :3]), turns.as_quat(), QPOS[:, 7:]])
    with pytest.raises(InputError, match="has Y up"):
        read(path, robot, quaternion_order="xyzw")


MOVING = [BODIES.index(name) for name in BODIES[1:] if name != "head"]
ARCHIVES = {
    "the world first": {"joint_pos": QPOS[:, 7:], "body_pos_w": PLACES, "body_quat_w": TURNS},
    "w last": {
        "joint_pos": QPOS[:, 7:],
        "body_pos_w": PLACES[:, MOVING],
        "body_quat_w": np.roll(TURNS[:, MOVING], -1, axis=2),
    },
    "names": {
        "dof_names": JOINTS[::-1],
        "dof_positions": QPOS[:, :6:-1],
        "body_names": BODIES[::-1],
        "body_positions": PLACES[:, ::-1],
        "body_rotations": TURNS[:, ::-1],
    },
    "GMR's": {"root_pos": QPOS[:, :3], "root_rot": XYZW[:, 3:7], "dof_pos": QPOS[:, 7:]},
    "qpos": {"qpos": QPOS, "joint_names": ["root", *JOINTS]},
}


@pytest.mark.parametrize("form", ARCHIVES)
def test_an_npz_means_the_same_in_any_form(robot, humanoid, form):
    np.savez("clip.npz", fps=40, **ARCHIVES[form])
    assert is_robot_clip(Path("clip.npz"), robot) and is_robot_clip(Path("clip.npz"), humanoid)
    motion = read("clip.npz", robot)
    assert qpos_of(motion) == pytest.approx(QPOS) and motion.times == pytest.approx(INDEX / 40)


def test_what_an_npz_lacks_is_named(robot):
    np.savez("clip.npz", qpos=QPOS)
    with pytest.raises(InputError, match=r"'fps' is missing. Give --frame_rate"):
        read("clip.npz", robot)
    np.savez("clip.npz", dof_pos=QPOS[:, 7:], fps=30)
    with pytest.raises(InputError, match="needs body_pos_w and body_quat_w, or root_pos"):
        read("clip.npz", robot)


def test_a_clip_goes_onto_another_build_of_its_robot_by_the_joints_names(robot):
    fewer = re.sub(r'<joint name="\w+_shoulder_yaw".*', "", biped())
    fewer = fewer.replace('axis="0 -1 0" range="-150 2"', 'axis="0 1 0" range="-2 150"')
    other = load_character(written("fewer.xml", fewer))
    with pytest.raises(InputError, match=r"found 28 values.*--source_character"):
        read(saved(XYZW), other)
    model = mujoco.MjModel.from_xml_string(fewer)
    for pose, places in zip(read("clip.csv", other, robot).poses, PLACES, strict=True):
        assert placed(model, pose).xpos == pytest.approx(places, abs=1e-5)
    taller = load_character(written("tall.xml", biped().replace("0 0 -0.32", "0 0 -0.5")))
    with pytest.raises(InputError, match=r"biped.xml and tall.xml differ at left_knee"):
        read("clip.csv", taller, robot)


def test_a_clip_of_the_motors_alone_leaves_passive_joints_at_rest():
    toed = load_character(written("toes.xml", with_toes()))
    data = placed(mujoco.MjModel.from_xml_string(with_toes()), read(saved(XYZW), toed).poses[-1])
    assert data.joint("left_toe").qpos == pytest.approx(np.radians(-3))
    assert data.body("right_forearm").xpos == pytest.approx(
        PLACES[-1, BODIES.index("right_forearm")], abs=1e-5
    )


@pytest.mark.parametrize("name", ["out.csv", "out.npz"])
def test_a_turned_roots_quaternion_is_its_links(robot, name):
    text = turned(biped(), [90, 0, 0])
    other, motion = load_character(written("turned.xml", text)), read(saved(XYZW), robot)
    write_clip(other, motion, Path(name), rate=30)
    assert qpos_of(read(name, other)) == pytest.approx(QPOS, abs=1e-5)
    if name == "out.csv":
        data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
        data.qpos = np.loadtxt(name, delimiter=",")[0, [0, 1, 2, 6, 3, 4, 5, *range(7, MODEL.nq)]]
        mujoco.mj_kinematics(model, data)
        assert data.xpos == pytest.approx(PLACES[0], abs=1e-5)


def tumbling():
    """In the air, at any angles, so that the data tells nothing."""
    random = np.random.default_rng(0)
    turns = Rotation.from_quat(random.normal(size=(FRAMES, 4))).as_quat(
        canonical=True, scalar_first=True
    )
    angles = random.uniform(-0.03, 0.03, (FRAMES, len(JOINTS)))
    return np.c_[np.tile([0, 80, 0], (FRAMES, 1)), turns, angles]


@pytest.mark.parametrize("name", ["out.csv", "out.npz"])
@pytest.mark.parametrize("rate", [30, 50, 59.94])
@pytest.mark.parametrize("orders", [(None, None), ("wxyz", None), (None, "breadth_first")])
def test_whatever_is_written_reads_back_with_no_flags(robot, name, rate, orders):
    for poses in (read(saved(XYZW), robot).poses, tumbling()):
        motion = Motion("clip", INDEX / rate, poses, False)
        write_clip(robot, motion, Path(name), Choice(None, None, *orders), rate)
        back = read(name, robot)
        assert qpos_of(back) == pytest.approx(qpos_of(motion), abs=1e-4)
        assert back.times == pytest.approx(motion.times)


def test_a_usual_csv_is_bare_numbers_even_of_a_robot_that_only_stands(robot):
    row = [0, 0, 0.8, 0, 0, 0, 1, *[0] * len(JOINTS)]
    write_clip(robot, read(saved([row] * 3), robot), Path("out.csv"))
    lines = Path("out.csv").read_text().splitlines()
    assert [[float(cell) for cell in line.split(",")] for line in lines] == [row] * 3


def test_an_npzs_arrays_lie_row_by_row_as_runners_read_them(robot):
    write_clip(robot, read(saved(XYZW), robot), Path("out.npz"), rate=30)
    arrays = np.load("out.npz")
    assert all(arrays[name].flags.c_contiguous for name in arrays)
    assert arrays["joint_pos"].ravel("K") == pytest.approx(QPOS[:, 7:].ravel(), abs=1e-5)


def test_the_command_moves_a_csv_to_another_build_and_writes_npz_at_a_robots_rate():
    written("biped.xml", biped())
    written("fewer.xml", re.sub(r'<joint name="\w+_shoulder_yaw".*', "", biped()))
    words = f"import {saved(XYZW)} --character_files fewer.xml --source_character biped.xml"
    assert main(["motion", *words.split(), "-o", "moved.csv"]) == 0
    words = "resample moved.csv --character_files fewer.xml -o moved.npz"
    assert main(["motion", *words.split()]) == 0
    with np.load("moved.npz") as arrays:
        kept = [index for index, name in enumerate(JOINTS) if "shoulder_yaw" not in name]
        assert arrays["fps"] == 50
        assert sorted(arrays["joint_pos"][0]) == pytest.approx(sorted(QPOS[0, 7:][kept]), abs=1e-4)

"""Takes with the traits of real captures import to the motion that they were made from."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.clip_files import clip_warnings, import_capture, write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.motion import save_motion
from deepmimic.anim.poses import joint_rotations
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from support import takes
from support.helpers import stock_clip
from support.rigs import Kind, X, Y, Z
from support.takes import ANKLE, CHEST, ELBOW, HIP, KNEE, LEFT, NECK, PELVIS, SHOULDER

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
PLAIN_LINES = 10  # Of a report with no repair and no doubt.


@pytest.fixture
def read(humanoid):
    """The clip of a take, and the report's lines on repairs and doubts."""

    def reader(take, kind=None, **flags):
        motion, report, *_ = retarget(read_rig(take.write(kind)), humanoid, Overrides(**flags))
        return motion, "\n".join(report[PLAIN_LINES:])

    return reader


@pytest.fixture
def follow(humanoid):
    """Run a message's command as it stands, and load what it wrote."""

    def follower(message, index=0):
        words = shlex.split(re.findall(r"deepmimic (motion .*)", message)[index])
        assert main(words) == 0
        return load_motions(Path(words[-1]), humanoid)[0]

    return follower


@pytest.fixture
def error(humanoid):
    """The most degrees by which any body is turned from the take's, after turning it to face +X."""

    def measure(motion, take, bodies=range(15)):
        assert len(motion.poses) == len(take.root)
        ours = posed(humanoid, motion.poses).bodies[:, :, 6:10]
        links = take.links()
        return max(
            np.degrees(
                (
                    Rotation.from_quat(ours[:, body], scalar_first=True).inv() * links[body]
                ).magnitude()
            ).max()
            for body in bodies
            if body not in (8, 14)  # Hands are not posed.
        )

    return measure


def top_speed(character, motion):
    turns = joint_rotations(character, motion.poses)
    return max((turn[:-1].inv() * turn[1:]).magnitude().max() for turn in turns) / motion.times[1]


def travel(motion):
    return np.linalg.norm((motion.poses[-1] - motion.poses[0])[[0, 2]])


@pytest.mark.parametrize(
    "kind",
    [
        Kind(),
        Kind(heel=True),
        Kind("none", heel=True, toes=False),
        Kind("daz", 1, heel=True, fingers=4, arm=(0.28, 0.25, 0.19), z_up=True),
        Kind(arm=(0.31, 0.14, 0.08), fingers=1),
        Kind("none", arm=(0.32, 0.14, 0.09), fingers=1),
        Kind("none", arm=(0.32, 0.13, 0.14)),
        Kind("japanese", strands="head"),
        Kind("unity", strands="chest"),
        Kind(strands="hips", tail=True),
    ],
)
def test_the_limbs_are_the_figures_own(humanoid, read, error, kind):
    take = takes.walk()
    motion, remarks = read(take, kind)
    assert error(motion, take) < 3 and travel(motion) == pytest.approx(59 / 30, abs=0.02)
    assert not remarks and not clip_warnings(humanoid, motion, "deepmimic")


@pytest.mark.parametrize("strands", ["head", "hips"])
def test_three_like_pairs_are_named_and_a_mapping_settles_them(humanoid, follow, error, strands):
    take = takes.walk()
    with pytest.raises(InputError, match="3 like pairs") as caught:
        import_capture(take.write(Kind("none", strands=strands), "my take.bvh"), humanoid)
    message = str(caught.value)
    assert all(name in message for name in ("strand3_0", "strand9_0", "f3", "f9", "i3", "i9"))
    Path("mapping.json").write_text(re.search(r"\{.*\}", message)[0])
    follow(message)
    Path("mapping.json").write_text(json.dumps({"left_knee": "j9", "right_shoulder": "f3"}))
    assert error(follow(message), take) < 3


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize(
    ("rate", "held", "blended", "more", "kind"),
    [
        (30, 1, 0, {}, Kind()),
        (30, 1, 3, {}, Kind()),
        (120, 2, 6, {}, Kind("daz", 1, z_up=True)),
        (24, 30, 0, {}, Kind(rest="a")),
        (30, 1, 8, {}, Kind("unity", rest="line", positions="replace")),
        (60, 5, 7, {"arms": 45}, Kind()),
        (60, 2, 7, {"ease": True}, Kind()),
    ],
)
def test_an_added_pose_and_its_blend_are_left_out(
    read, error, end, rate, held, blended, more, kind
):
    take, count = takes.walk(1.5, rate), held + blended
    if end == "first":
        added, first = takes.after_pose(take, held, blended, **more), 0
    else:
        added, first = (
            takes.after_pose(take.reversed(), held, blended, **more).reversed(),
            len(take.root),
        )
    motion, remarks = read(added, kind)
    assert error(motion, take, [HIP, KNEE, SHOULDER, ELBOW]) < 4
    span = f"frame {first}," if count == 1 else f"frames {first} to {first + count - 1},"
    assert remarks.startswith(f"{end} frame: left out {span}") and "\n" not in remarks


def jumping_jacks():
    take = takes.stand()
    take.turns[:, :, 2] = 0
    for side, sign in ((0, -1), (LEFT, 1)):
        take.turns[:, side + SHOULDER, 0] = sign * (np.pi / 2 - 1.3 * np.sin(8 * take.times))
    return take


def whip(rate, seconds):
    """The arm goes up by 150 degrees in that time, and straight back."""
    take = takes.stand(rate=rate)
    shares = np.abs(take.times - 1) / seconds
    take.turns[:, SHOULDER, 2] = np.radians(150) * (1 - takes.eased(shares))
    return take


def spin(rate):
    take = takes.jumps([0, 0], rate=rate)
    take.turns[:, PELVIS, 1] = 4 * np.pi * takes.eased((take.times - 1) / 0.5)
    return take


@pytest.mark.parametrize(
    "take",
    [
        takes.after_pose(takes.walk(), 10, 14, ease=True),
        takes.after_pose(takes.walk(1, 120), 1, 59),
        jumping_jacks(),
        whip(30, 0.1),
        whip(120, 0.05),
        spin(30),
    ],
)
def test_fast_true_motion_stays(read, error, take):
    motion, remarks = read(take)
    assert not remarks and error(motion, take, [PELVIS, SHOULDER, LEFT + SHOULDER]) < 3


@pytest.mark.parametrize(
    "skill", ["spinkick", "backflip", "punch", "roll", "cartwheel", "getup_faceup"]
)
def test_the_stock_skills_need_no_repair(humanoid, skill):
    write_clip(humanoid, stock_clip(skill), Path("in.bvh"))
    assert len(import_capture(Path("in.bvh"), humanoid)[1]) == PLAIN_LINES


@pytest.mark.parametrize(
    ("rate", "link", "first", "last", "degrees"),
    [
        (30, PELVIS, 22, 22, 180 * Y),
        (30, LEFT + HIP, 30, 30, 170 * Y),
        (30, KNEE, 1, 2, 90 * X),
        (30, HIP, 20, 24, 150 * Y),
        (30, PELVIS, 10, 35, 180 * Y),
        (60, CHEST, 40, 42, 60 * Z),
        (120, SHOULDER, 100, 111, -120 * X),
    ],
)
def test_a_glitch_is_bridged_and_named(humanoid, read, error, rate, link, first, last, degrees):
    take = takes.walk(rate=rate)
    motion, remarks = read(take.turned(link, slice(first, last + 1), degrees))
    assert error(motion, take) < 8 and top_speed(humanoid, motion) < 8
    span = f"frame {first} (" if first == last else f"frames {first} to {last} ("
    assert remarks.startswith(f"glitches: bridged {span}") and "\n" not in remarks


def test_a_flip_that_the_next_bones_undo_and_a_root_that_leaps(read, error):
    take = takes.walk()
    links, root = take.links(), take.root.copy()
    flips = Rotation.from_rotvec(np.outer(np.arange(60) == 20, 2 * Y))
    turns = take.turns.copy()
    turns[:, PELVIS] = flips.as_rotvec()
    for child in (CHEST, HIP, LEFT + HIP):
        turns[:, child] = (flips.inv() * links[child]).as_rotvec()
    root[40:42] = 0
    root[50:] += 2 * Z
    motion, remarks = read(replace(take, root=root, turns=turns))
    assert error(motion, take) < 4 and travel(motion) == pytest.approx(59 / 30, abs=0.02)
    assert re.match(r"glitches: bridged frame 20 .*; frames 40 to 41 .*; frame 50 ", remarks)


def test_frames_that_were_lost_are_bridged_whole(read, error):
    take = takes.walk(rate=60)
    root, turns = take.root.copy(), take.turns.copy()
    root[50:52], turns[50:52] = 0, takes.after_pose(take, 1, 0).turns[0]
    motion, remarks = read(replace(take, root=root, turns=turns))
    assert error(motion, take) < 2 and remarks.startswith("glitches: bridged frames 50 to 51 (")


def test_a_pose_that_is_kept_is_not_bridged_instead(read, error):
    take = takes.after_pose(takes.walk(), 20, 0)
    motion, remarks = read(take, first_frame="keep")
    assert error(motion, take, [SHOULDER]) < 1 and not remarks
    assert len(read(takes.after_pose(takes.walk(), 1, 3), first_frame="skip")[0].poses) == 60


@pytest.mark.parametrize("frames", [2, 3, 4, 7])
def test_a_take_of_a_few_frames_imports(humanoid, read, frames):
    take = takes.walk(frames / 30).turned(HIP, 1, 170 * Y)
    motion = read(take, last_frame="skip", restore_travel=True)[0]
    assert 2 <= len(motion.poses) <= frames and np.isfinite(motion.poses).all()
    assert all("Mend it with" in line for line in clip_warnings(humanoid, motion, "deepmimic"))


def test_a_jump_that_is_never_undone_is_spread(humanoid, read):
    motion, remarks = read(takes.walk().turned(SHOULDER, slice(30, None), -150 * X))
    assert top_speed(humanoid, motion) < 13 and "frames 27 to 32 (RightArm)" in remarks


def test_a_foot_that_winds_round_its_shin_is_put_back(humanoid, read):
    take = takes.stand()
    take.turns[:, ANKLE, 1] = 3 * takes.eased(2 - np.abs(take.times - 1) / 0.3)
    motion, remarks = read(take)
    assert np.degrees(joint_rotations(humanoid, motion.poses)[ANKLE].magnitude()).max() < 61
    assert "(RightFoot)" in remarks


def test_a_head_that_is_upside_down_throughout_is_held_straight(humanoid, read):
    motion, remarks = read(takes.stand().turned(NECK, slice(None), 170 * X))
    assert np.degrees(joint_rotations(humanoid, motion.poses)[NECK].magnitude()).max() < 1
    assert "(Head)" in remarks


def test_a_knee_that_is_bent_sideways_does_not_turn_the_leg_round(humanoid, read):
    take = takes.stand()
    take.turns[:, HIP : ANKLE + 1] = np.radians([10 * X, -20 * X - 4 * Z, 10 * X + 4 * Z])
    kept, mended = (read(take, **flags)[0] for flags in ({"glitches": "keep"}, {}))
    twists = [
        np.degrees(joint_rotations(humanoid, motion.poses)[ANKLE].magnitude())
        for motion in (kept, mended)
    ]
    assert twists[0].min() > 60 and twists[1].max() < 25
    feet = [posed(humanoid, motion.poses).bodies[:, ANKLE, :3] for motion in (kept, mended)]
    assert np.abs(feet[0] - feet[1]).max() < 0.005


def test_the_hips_come_down_for_a_standing_foot_that_a_straight_leg_cannot_reach(humanoid, read):
    take = takes.stand()
    take.turns[:, : ANKLE + 1] = take.turns[:, LEFT + HIP : LEFT + ANKLE + 1] = 0
    take.turns[:, HIP], take.turns[:, ANKLE] = np.radians([-14 * X, 14 * X])  # Lifts it by 25 mm.
    assert body_heights(humanoid, read(take)[0].poses)[:, [ANKLE, LEFT + ANKLE]].max() < 0.003


def leaning(degrees):
    take = takes.stand(3)
    take.root[:], take.turns[:, :, 2] = take.root[0], 0
    take.turns[:, [PELVIS, ANKLE, LEFT + ANKLE], 2] = np.radians([-degrees, degrees, degrees])
    return take


@pytest.mark.parametrize(("degrees", "moves"), [(3, False), (12, True), (20, False)])
def test_weight_beyond_the_toes_is_brought_back_unless_it_is_propped(
    humanoid, read, degrees, moves
):
    (kept, _), (mended, remarks) = (
        read(leaning(degrees), **flags) for flags in ({"tilt": "keep"}, {})
    )
    before, after = (
        posed(humanoid, own.poses).bodies[45, :, CENTER : CENTER + 3] for own in (kept, mended)
    )
    assert ("hips were moved" in remarks) == moves
    assert after[ANKLE] == pytest.approx(before[ANKLE], abs=0.002)
    masses = [body.mass for body in humanoid.bodies]
    leads = [np.average(own[:, 0], weights=masses) - own[ANKLE, 0] for own in (before, after)]
    assert (
        leads[0] > 0.09 > 0.07 > leads[1] > 0.04 if moves else leads[0] == pytest.approx(leads[1])
    )
    assert np.degrees(joint_rotations(humanoid, mended.poses)[KNEE].magnitude()).max() < 8


def test_each_repair_names_a_command_that_undoes_it(humanoid, follow):
    take = takes.after_pose(takes.walk().turned(PELVIS, 22, 180 * Y), 1, 3)
    path = (
        takes.after_pose(take.reversed(), 2, 0)
        .reversed()
        .write(Kind(world=(20, 0, 0), heading=1.6))
    )
    motion, report = import_capture(path, humanoid)
    lead_in, lead_out, tilt, glitch = report[PLAIN_LINES:]
    assert len(motion.poses) == 60 and "frame 26 " in glitch
    assert len(follow(lead_in).poses) == 64 and len(follow(lead_out).poses) == 62
    assert top_speed(humanoid, follow(glitch)) > 90
    pelvis = joint_rotations(humanoid, follow(tilt).poses)[PELVIS]
    assert np.degrees(np.arccos(pelvis.apply(Y)[:, 1])) == pytest.approx(20, abs=0.5)


def test_a_clips_glitch_is_mended_by_the_command_that_info_names(humanoid, read, follow, error):
    take = takes.walk()
    broken = read(take.turned(HIP, 30, 170 * Y), glitches="keep")[0]
    save_motion(broken, Path("mended.txt"))
    (warning,) = clip_warnings(humanoid, replace(broken, name="mended.txt"), "deepmimic")
    assert error(follow(warning), take) < 8


def test_true_motion_that_is_too_fast_is_trimmed_by_the_command_named(humanoid, read, follow):
    (warning,) = clip_warnings(humanoid, read(whip(120, 0.05))[0], "deepmimic")
    trimmed = follow(warning)
    assert trimmed.length > 0.9 and top_speed(humanoid, trimmed) < 40


@pytest.mark.parametrize(
    ("link", "most", "usual", "rate"),
    [(ELBOW, -38, 35, 30), (ELBOW, -55, 35, 120), (ELBOW, -38, 0, 30), (KNEE, 40, -25, 60)],
)
def test_an_overstretched_hinge_stays_straight(humanoid, read, error, link, most, usual, rate):
    take = takes.stand(rate=rate)
    angles = np.radians(usual + (most - usual) * takes.eased(1.5 - np.abs(take.times - 1) / 0.4))
    take.turns[:, link, 2] = angles
    motion, remarks = read(take)
    assert (
        error(motion, take, [link - 1]) < (1 if link == ELBOW else 12) and "glitch" not in remarks
    )
    hinge = joint_rotations(humanoid, motion.poses)[link].magnitude()
    assert np.degrees(hinge[rate]) < (0.1 if link == ELBOW else 20)


@pytest.mark.parametrize("face_up", [True, False])
@pytest.mark.parametrize(
    "kind",
    [Kind(heading=heading, origin=(0, 0, 0)) for heading in (np.pi / 2, -np.pi / 2, 0, 0.7)]
    + [Kind("unity", 1, z_up=True, heading=0), Kind(rest="line", positions="replace")],
)
def test_a_take_that_lies_throughout_stays_down(read, face_up, kind):
    motion, _ = read(takes.lie(face_up), kind)
    assert motion.poses[:, 1] == pytest.approx(0.12, abs=0.04)


def test_where_lying_and_standing_look_alike_both_commands_are_given(humanoid, follow):
    path = takes.lie(True, moving=False).write(
        Kind(z_up=True, heading=-np.pi / 2, origin=(0, 0, 0))
    )
    with pytest.raises(InputError, match=r"\+z \(it lies\) or \+y \(it stands\)") as caught:
        import_capture(path, humanoid)
    lying, standing = (follow(str(caught.value), index).poses[:, 1] for index in (0, 1))
    assert lying.max() < 0.15 and standing.min() > 0.8


@pytest.mark.parametrize("z_up", [False, True])
@pytest.mark.parametrize("heading", [0, np.pi / 2, -np.pi / 2])
def test_standing_still_is_not_taken_for_lying(read, error, z_up, heading):
    motion, remarks = read(takes.stand(), Kind(z_up=z_up, heading=heading, origin=(0, 0, 0)))
    assert error(motion, takes.stand()) < 3 and not remarks


@pytest.mark.parametrize(
    ("world", "heading", "flags", "tilt"),
    [
        ((145, 0, 0), np.pi / 2, {}, "35 degrees off -y"),
        ((160, 0, 0), np.pi / 2, {"up_axis": "-y"}, "20 degrees off -y"),
        ((160, 0, 0), 0, {}, "20 degrees off -y"),
        ((0, 0, 5), 0, {}, "5 degrees off +y"),
        ((102, 0, 0), 0.8, {}, "12 degrees off +z"),
        ((30, 0, 30), 2.1, {}, "42 degrees off +y"),
    ],
)
def test_a_tilted_floor_is_levelled(read, error, world, heading, flags, tilt):
    take = takes.walk(3)
    motion, remarks = read(
        takes.after_pose(take, 1, 0), Kind(world=world, heading=heading), **flags
    )
    assert error(motion, take) < 3 and travel(motion) == pytest.approx(89 / 30, abs=0.02)
    assert motion.poses[:, 1] == pytest.approx(0.79, abs=0.02) and tilt in remarks
    assert "platform" not in remarks


def test_a_figure_that_stands_in_place_is_levelled_by_its_balance(read, error):
    motion, remarks = read(takes.stand(), Kind(world=(155, 0, 0)))
    assert error(motion, takes.stand()) < 4 and "tilt" in remarks


def test_a_lean_over_level_soles_stays_unless_the_command_named_is_run(read, follow, error):
    take = takes.stand().turned(PELVIS, slice(None), 15 * Z)
    take = take.turned(ANKLE, slice(None), -15 * Z).turned(LEFT + ANKLE, slice(None), -15 * Z)
    motion, remarks = read(take)
    assert error(motion, take) < 1 and "off balance" in remarks
    assert error(follow(remarks), takes.stand(), [PELVIS]) < 4


def test_a_hill_is_flattened_and_not_taken_for_a_tilt(read, error):
    take = takes.walk(3, speed=0.8, slope=0.15)
    motion, remarks = read(take)
    assert error(motion, take, [PELVIS]) < 1 and np.ptp(motion.poses[:, 1]) < 0.1
    assert remarks.startswith("platforms") and "tilt" not in remarks


@pytest.mark.parametrize(
    ("heights", "pause", "rate"),
    [([0, 0.45, 0], 1.3, 30), ([0, 0.2, 0], 0.3, 120), ([0, 0.6], 2, 30), ([0.8, 0.4, 0], 0.6, 60)],
)
def test_a_platform_is_flattened_and_named(humanoid, read, follow, heights, pause, rate):
    take = takes.jumps(heights, pause, rate, flight=0.75)
    standing = take.times % (pause + 0.75) < pause
    motion, remarks = read(take)
    lowest = body_heights(humanoid, motion.poses).min(axis=1)
    assert lowest[standing].max() < 0.02 and lowest.max() == pytest.approx(0.69, abs=0.08)
    assert float(re.search(r"stands (\S+) m up", remarks)[1]) == pytest.approx(
        max(heights), abs=0.03
    )
    assert not clip_warnings(humanoid, motion, "deepmimic")

    kept = follow(remarks)
    assert body_heights(humanoid, kept.poses).min(axis=1)[standing].max() == pytest.approx(
        max(heights), abs=0.02
    )
    (warning,) = clip_warnings(humanoid, kept, "deepmimic")
    assert "stands on air" in warning
    assert (
        np.percentile(body_heights(humanoid, follow(warning).poses).min(axis=1)[standing], 75)
        < 0.02
    )


@pytest.mark.parametrize(
    ("speed", "rate", "left"), [(1.0, 30, 0), (0.5, 120, 0), (-0.8, 60, 0), (1.0, 30, 0.5)]
)
def test_a_treadmills_slide_is_named_and_its_travel_restored(
    humanoid, read, follow, capsys, speed, rate, left
):
    take = takes.walk(3, rate, speed)
    distance = take.root[-1, 0]
    take.root[:, 0] *= left
    assert main(["motion", "import", str(take.write()), "-o", "out.txt"]) == 0
    *report, _, warning = capsys.readouterr().out.splitlines()
    assert len(report) == PLAIN_LINES
    assert f"slide at {abs(speed) * (1 - left):.1f} m/s" in warning
    for motion in (follow(warning), read(take, restore_travel=True)[0]):
        assert motion.poses[-1, 0] == pytest.approx(distance, rel=0.04)
        assert not clip_warnings(humanoid, motion, "deepmimic")


def test_the_alignment_leads_back_to_the_file(humanoid):
    take = takes.after_pose(takes.walk(), 1, 2)
    rig = read_rig(take.write(Kind("daz", 39.37, world=(110, 0, 0))))
    motion, _, alignment, _ = retarget(rig, humanoid, Overrides())
    assert alignment.frames == range(3, 63) and rig.names[alignment.joints["left_knee"]] == "lShin"
    back = alignment.rotation.inv().apply(motion.poses[:, :3] / alignment.scale) + alignment.origin
    assert back == pytest.approx(Placement(rig).position(0)[3:], abs=1.5)  # Inches.

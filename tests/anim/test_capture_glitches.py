"""A capture's added poses and glitches are mended, and its true motion is kept."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.clip_files import clip_warnings, import_capture, write_clip
from deepmimic.anim.kinematics import posed
from deepmimic.anim.motion import save_motion
from deepmimic.anim.poses import joint_rotations
from support import takes
from support.helpers import stock_clip
from support.imported_takes import PLAIN_LINES, top_speed, travel
from support.rigs import Kind, X, Y, Z
from support.takes import ANKLE, CHEST, ELBOW, HIP, KNEE, LEFT, NECK, PELVIS, SHOULDER

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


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

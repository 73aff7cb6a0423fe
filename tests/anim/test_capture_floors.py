"""A capture is set upright on its floor, and in balance."""

import re

import numpy as np
import pytest

from deepmimic.anim.clip_files import clip_warnings, import_capture
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.poses import joint_rotations
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from support import takes
from support.imported_takes import PLAIN_LINES, travel
from support.rigs import Kind, X, Z
from support.takes import ANKLE, HIP, KNEE, LEFT, PELVIS

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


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

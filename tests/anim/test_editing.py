import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.editing import close_seam
from deepmimic.anim.inspection import faults, inspect
from deepmimic.anim.kinematics import posed
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.cli.main import main
from support.helpers import DEEPMIMIC, WALK, run, small_agent, stock_clip


def edited(character, *words):
    assert main(["motion", *map(str, words), "-o", "out.txt"]) == 0
    return load_motions(Path("out.txt").rename("edited.txt"), character)[0]


def centres(character, poses):
    return posed(character, poses).bodies[:, :, 3:6]


def test_trim_and_resample(humanoid):
    walk = stock_clip()
    part = edited(humanoid, "trim", WALK, "--start", walk.times[6], "--end", walk.times[18])
    assert part.poses[:, 3:] == pytest.approx(walk.poses[6:19, 3:], abs=1e-6)
    assert part.poses[0, [0, 2]].tolist() == [0, 0] and not part.loops
    dense = edited(humanoid, "resample", WALK, "--rate", 60)
    assert len(dense.times) == 77 and dense.loops
    assert centres(humanoid, dense.poses[::2]) == pytest.approx(
        centres(humanoid, walk.poses), abs=1e-5
    )


def test_mirror_swaps_the_sides(humanoid):
    kick = stock_clip("spinkick")
    swapped = [0, 1, 2, *range(9, 15), *range(3, 9)]
    expected = centres(humanoid, kick.poses)[:, swapped] * [1, 1, -1]
    assert centres(humanoid, edited(humanoid, "mirror", kick.name).poses) == pytest.approx(
        expected, abs=1e-5
    )


def test_loop_finds_the_cycle_between_a_pause_and_a_ragged_end(humanoid):
    cycle = close_seam(humanoid, stock_clip()).poses
    stride = np.r_[cycle[-1, :3] - cycle[0, :3], np.zeros(40)]
    poses = np.vstack([cycle[:1].repeat(30, 0), cycle[:-1], cycle[:15] + stride])
    save_motion(Motion("", np.arange(len(poses)) / 30, poses, False), Path("long.txt"))
    result = edited(humanoid, "loop", "long.txt")
    assert result.loops and result.length == pytest.approx(38 / 30)
    assert result.poses[-1, 0] == pytest.approx(stride[0], abs=1e-4)


def test_training_warns_and_the_commands_that_it_names_mend_the_clip(humanoid, capsys):
    walk = stock_clip()
    save_motion(replace(walk, poses=walk.poses - 0.08 * np.eye(43)[1]), Path("bad clip.txt"))
    flags = "--motion_file", "bad clip.txt", *small_agent()[2:], "--max_samples", 64
    warnings = [
        line for line in run(*DEEPMIMIC, "train", *flags).stderr.splitlines() if "warning" in line
    ]
    assert "seam does not close" in warnings[0] and "under the floor" in warnings[1]
    for line, left in zip(warnings, ([], ["loop --whole"]), strict=True):
        assert main(shlex.split(line.split("with: deepmimic ")[1])) == 0
        mended = load_motions(Path("mended.txt"), humanoid)[0]
        assert [verb for _, verb in faults(mended, inspect(humanoid, mended))] == left


def test_info(capsys):
    assert main(["motion", "info", str(WALK)]) == 0
    text = capsys.readouterr().out
    assert "1.267 s, 39 frames" in text and "seam: 0.50 rad at right_shoulder" in text
    assert Path("humanoid3d_walk.png").stat().st_size > 20_000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trim w.txt -o w.txt", "is the input"),
        ("trim w.txt --start 5 -o out.txt", "It lasts 1.26"),
        ("loop w.txt --shortest 2 -o out.txt", "no cycle"),
        ("resample w.txt --rate 1e6 -o out.txt", "the limit is"),
        ("resample w.txt --rate nan -o out.txt", "--rate"),
        ("import w.txt", "--output"),
        ("trim w.txt --shortest 1 -o out.txt", "unknown key --shortest"),
        ("trim w.txt w.txt -o out.txt", "one clip or animation file"),
        ("w.txt -o out.txt", "import, info, trim"),
    ],
)
def test_bad_edits(capsys, words, message):
    Path("w.txt").write_bytes(WALK.read_bytes())
    assert main(["motion", *words.split()]) == 2
    assert message in capsys.readouterr().err and Path("w.txt").read_bytes() == WALK.read_bytes()


def test_the_input_may_follow_the_flags(humanoid):
    assert edited(humanoid, "loop", "--whole", WALK).loops
    assert len(edited(humanoid, "resample", "--fps=60", WALK).times) == 77


@pytest.mark.parametrize(
    ("verb", "own", "other"), [("loop", "--whole", "--start"), ("trim", "--end", "--scale")]
)
def test_a_verbs_help_lists_its_own_flags(capsys, verb, own, other):
    assert main(["motion", verb, "--help"]) == 0
    said = capsys.readouterr().out
    assert own in said and "--up_axis" in said and other not in said

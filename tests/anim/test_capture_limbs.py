"""A capture's limbs are found, whatever its rig is like."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from deepmimic.anim.clip_files import clip_warnings, import_capture
from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.poses import joint_rotations
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.util.errors import InputError
from support import takes
from support.imported_takes import travel
from support.rigs import Kind
from support.takes import ELBOW, KNEE

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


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


def test_the_alignment_leads_back_to_the_file(humanoid):
    take = takes.after_pose(takes.walk(), 1, 2)
    rig = read_rig(take.write(Kind("daz", 39.37, world=(110, 0, 0))))
    motion, _, alignment, _ = retarget(rig, humanoid, Overrides())
    assert alignment.frames == range(3, 63) and rig.names[alignment.joints["left_knee"]] == "lShin"
    back = alignment.rotation.inv().apply(motion.poses[:, :3] / alignment.scale) + alignment.origin
    assert back == pytest.approx(Placement(rig).position(0)[3:], abs=1.5)  # Inches.

"""Fixtures that import the takes of `support.takes`, whose truth is exact."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.kinematics import posed
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.cli.main import main
from support.imported_takes import PLAIN_LINES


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

"""Results in real Blender and in Khronos's validator. Both are heavy, so each runs only if it is named.

BLENDER_PYTHON is a Python with `bpy`, and GLTF_VALIDATOR the folder of npm's `gltf-validator`.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.formats.rig import Placement
from support import animation_files as files
from support import takes
from support.helpers import ROOT, SHARED, run
from support.rigs import Kind

VALIDATE = """require(process.argv[1]).validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[2])))
.then(report => console.log(report.issues.numErrors))"""
SAMPLES = [
    "fbx/pab_walk.fbx",
    "fbx/cmu_49_08_cartwheels.fbx",
    "gltf/quaternius_base.glb#Walk_Loop",
    "gltf/mesh2motion_addon.glb#Bow",
]


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set")


def results():
    """Each is a file, with its take after a #."""
    take = takes.walk(41 / 30)
    sources = [take.write(Kind(scale=1)), files.write_fbx("in.fbx", files.Figure(take))]
    sources += [SHARED / "samples" / name for name in SAMPLES] * SHARED.is_dir()
    for number, source in enumerate(sources):
        path, _, take = str(source).partition("#")
        for suffix in ("bvh", "glb"):
            deepmimic.simulate(path, f"{number}.{suffix}", take=take or None, max_time=0)
            yield f"{number}.{suffix}#{take * (suffix == 'glb')}"


def test_blender_sees_what_we_see():
    python = setting("BLENDER_PYTHON")
    names = [*results(), *[str(SHARED / "samples" / name) for name in SAMPLES] * SHARED.is_dir()]
    lines = run(python, ROOT / "support/in_blender.py", *names).stdout.splitlines()
    for name, seen in zip(
        names, json.loads(next(line for line in lines if line.startswith("[{"))), strict=True
    ):
        path, _, take = name.partition("#")
        rig = read_rig(Path(path), Choice(take or None))
        assert seen["seconds"] == pytest.approx((rig.frames - 1) * rig.frame_time, abs=0.01), name
        placed, frames = Placement(rig), np.linspace(0, rig.frames - 1, 5)
        joints = [joint for joint, bone in enumerate(rig.names) if bone in seen["places"]]
        own = [
            [np.interp(frames, range(rig.frames), column) for column in placed.position(joint).T]
            for joint in joints
        ]
        theirs = np.array([seen["places"][rig.names[joint]] for joint in joints])
        assert len(joints) > 0.9 * sum(map(bool, rig.names)), name
        assert (
            np.abs(np.swapaxes(own, 1, 2) - theirs).max()
            < 0.005 * np.ptp(theirs[:, 0], axis=0).max()
        ), name


def test_the_validator_finds_no_error():
    validator = setting("GLTF_VALIDATOR")
    for name in results():
        if ".glb" in name:
            assert run("node", "-e", VALIDATE, validator, name.partition("#")[0]).stdout == "0\n", (
                name
            )

"""Every parser on mutated files: each is read or refused, within a cap on time and memory.

FUZZ_ROUNDS=5000 python run.py test tests/test_fuzz.py goes on for longer.
"""

import json
import os
import re
import shutil
import time
import tracemalloc
from pathlib import Path
from random import Random

import numpy as np
import pytest

import deepmimic
from deepmimic import load_controller
from deepmimic.agents.registry import load_agent_settings
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.characters.meshes import mesh_points
from deepmimic.anim.formats.bvh import read_bvh
from deepmimic.anim.formats.registry import read_rig, write_rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.terrain.terrain_files import load_terrain
from deepmimic.physics.world import World
from deepmimic.training.logs import Logs
from deepmimic.training.monitor import Monitor
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA
from support import animation_files as files
from support import takes
from support.helpers import FIXTURES, WALK, training_job
from support.hopper import HOPPER
from support.rigs import Kind, capture

ROUNDS, MAX_SECONDS, MAX_BYTES = int(os.environ.get("FUZZ_ROUNDS", 60)), 5, 300e6
JUNK = [
    b"", b"0", b"-1", b"1e9", b"1e999", b"1e-300", b"99999999999", b"nan", b"null", b"true", b"[]", b"{}", b'""',
    b"[", b"}", b'"', b",", b"\n", b"\0", b"\xff", b"--", b"<", b"0.5", b"../", b"[" * 2000, b"9" * 5000,
]  # fmt: skip
VALUES = [None, True, 0, -1, 0.5, float("nan"), "", "x", [], ["x"], [[1]], {}, {"x": "x"}]


def short_clip():
    content = json.loads(WALK.read_text())
    return json.dumps({**content, "Frames": content["Frames"][:3]}).encode()


def short_capture():
    lines = capture(path="seed.bvh").read_bytes().replace(b"Frames: 39", b"Frames: 3").splitlines()
    return b"\n".join(lines[:-36])


def short_figure():
    return files.Figure(takes.walk(0.1), Kind(spine=1, clavicles=False, toes=False))


def short_scene():
    content, binary = files.gltf_content(short_figure())
    del content["animations"][2]
    return files.write_gltf("seed.gltf", content, binary).read_bytes()


def short_amc(suffix):
    files.write_amc("subject.amc", short_figure())
    return Path("subject" + suffix).read_bytes()


def short_array():
    np.save("seed.npy", files.smpl_arrays(takes.walk(0.1))[0])
    return Path("seed.npy").read_bytes()


def imported(path):
    """And written back."""
    rig = read_rig(path)
    retarget(rig, load_character(DATA / HUMANOID), Overrides())
    write_rig(rig, Path("out.glb"))


def simulable(path):
    VectorEngine(World(load_character(path)), 1)


def imported_with(mapping):
    Path("seed.bvh").exists() or Path("seed.bvh").write_bytes(short_capture())
    retarget(
        read_bvh(Path("seed.bvh")), load_character(DATA / HUMANOID), Overrides(mapping=mapping)
    )


def laid_course(path):
    load_terrain(path).make(Random(0), 1.0, 150.0)


def reopened(log):
    Logs(log.parent, 2).write({"Iteration": 2, "Samples": 150})


# A seed, the name to save it under, and what reads it.
PARSERS = {
    "arguments": (
        DATA / "args/train_humanoid3d_strike_args.txt",
        "a.txt",
        lambda path: training_job("--arg_file", path),
    ),
    "agent": (DATA / "agents/amp_fast.txt", "a.txt", load_agent_settings),
    "off-policy agent": (DATA / "agents/td3_her.txt", "a.txt", load_agent_settings),
    "clip": (short_clip, "a.txt", lambda path: training_job("--motion_file", path)),
    "clip list": (
        DATA / "motions/humanoid3d_clips_walk_run.txt",
        "a.txt",
        lambda path: training_job("--motion_file", path),
    ),
    "settings": (DATA / "characters/goblin.txt", "a.txt", simulable),
    "urdf": (DATA / "characters/goblin.urdf", "a.urdf", simulable),
    "original": (lambda: json.dumps(HOPPER).encode(), "a.txt", simulable),
    "bvh": (short_capture, "a.bvh", lambda path: training_job("--motion_file", path)),
    "fbx": (lambda: files.write_fbx("seed.fbx", short_figure()).read_bytes(), "a.fbx", imported),
    "gltf": (short_scene, "a.gltf", imported),
    "amc": (lambda: short_amc(".amc"), "subject.amc", imported),
    "asf": (lambda: short_amc(".asf"), "subject.asf", lambda _: imported(Path("subject.amc"))),
    "npy": (short_array, "a.npy", imported),
    "gains": (
        lambda: b'{"Version": 2, "Bodies": {"neck": {"Kp": 90, "Kd": 9, "Limits": [-1, 1]}}}',
        "a.txt",
        lambda path: VectorEngine(World(load_character(DATA / HUMANOID, path)), 1),
    ),
    "mapping": (
        lambda: json.dumps({"right_ankle": "RightFoot", "left_ankle": "LeftFoot"}).encode(),
        "a.json",
        imported_with,
    ),
    "generator": (DATA / "terrains/obstacles.txt", "a.txt", laid_course),
    "boxes": (FIXTURES / "terrain_version_1.txt", "a.txt", laid_course),
    "height image": (lambda: b"P2 3 2 255 0 10 20 30 40 255 ", "a.pgm", laid_course),
    "mesh": (lambda: b"v 0 0 0\nv 1 2 3\n", "a.obj", lambda path: mesh_points(str(path), path, "")),
    "model": (
        FIXTURES / "model_version_2.ckpt",
        "a.ckpt",
        lambda path: training_job("--model_files", path),
    ),
    "log": (
        lambda: b"Iteration,Samples,Wall_Time\n0,50,2\n1,100,4.5\n",
        "progress.csv",
        reopened,
    ),
}


def is_refused(read, round_number):
    """Anything but success or an InputError, within the caps, fails the test."""
    if round_number % 4 == 0:  # Tracing is slow.
        tracemalloc.start()
    started, refused = time.process_time(), False
    try:
        read()
    except InputError:
        refused = True
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert time.process_time() - started < MAX_SECONDS and peak < MAX_BYTES
    return refused


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_files_are_read_or_refused(name):
    seed, file, read = PARSERS[name]
    content = seed.read_bytes() if isinstance(seed, Path) else seed()
    path = Path(file)
    random = np.random.default_rng(0)
    path.write_bytes(content)
    read(path)
    words, refused = re.split(rb"([\w.+-]+)", content), 0
    for round_number in range(ROUNDS):
        mutated = list(words)
        for at in random.integers(len(words), size=random.integers(1, 3)):
            pool = JUNK if random.random() < 0.7 else words
            mutated[at | 1 if at | 1 < len(words) and random.random() < 0.8 else at] = pool[
                random.integers(len(pool))
            ]
        path.write_bytes(b"".join(mutated))
        refused += is_refused(lambda: read(path), round_number)
    assert refused


def spoiled(value, random):
    """A JSON value with one part, at any depth, changed or gone."""
    if isinstance(value, dict) and value and random.random() < 0.85:
        key = random.choice(list(value))
        rest = {name: part for name, part in value.items() if name != key}
        return rest if random.random() < 0.2 else {**rest, key: spoiled(value[key], random)}
    return VALUES[random.integers(len(VALUES))]


def spoil_archive(path, random):
    """Mutated bytes only fail the checksum. This gives a sound archive with unsound content."""
    with np.load(path) as archive:
        arrays = dict(archive)
    name = "header" if "header" in arrays and random.random() < 0.4 else random.choice(list(arrays))
    old = arrays.pop(name)
    if name == "header":
        text = json.dumps(spoiled(json.loads(old.tobytes()), random))
        arrays[name] = np.frombuffer(text.encode(), np.uint8)
    elif random.random() < 0.9:
        filled = [np.full(old.shape, value) for value in (0, -1, np.nan, 10**12, "x")]
        options = [*filled, old.ravel()[1:], old.ravel()[:1], old[None], np.array(3)]
        arrays[name] = options[random.integers(len(options))]
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_smpl_archives_with_foreign_content_are_read_or_refused():
    random, path, refused = np.random.default_rng(0), Path("a.npz"), 0
    for round_number in range(ROUNDS):
        np.savez(path, **files.smpl_arrays(takes.walk(0.1))[1])
        spoil_archive(path, random)
        refused += is_refused(lambda: imported(path), round_number)
    assert refused


def resume():
    deepmimic.train(resume=True, max_samples=160)


def control():
    controller = load_controller(model_file="output/agent0_model.ckpt")
    assert np.isfinite(controller.act(*controller.reference_state())).all()


@pytest.mark.parametrize(
    ("source", "name", "use"),
    [
        ("run_version_2/agent0_model.ckpt", "agent0_model.ckpt", resume),
        ("run_version_2/agent0_replay_0.npz", "agent0_replay_0.npz", resume),
        ("model_version_2.ckpt", "agent0_model.ckpt", control),
    ],
    ids=["checkpoint", "replay", "policy"],
)
def test_archives_with_foreign_content_are_used_or_refused(source, name, use, monkeypatch):
    monkeypatch.setattr(Monitor, "draw", lambda *_: None)
    random, refused = np.random.default_rng(0), 0
    for round_number in range(ROUNDS):
        shutil.rmtree("output", ignore_errors=True)
        shutil.copytree(FIXTURES / "run_version_2", "output")
        shutil.copy(FIXTURES / source, Path("output", name))
        if round_number:
            spoil_archive(Path("output", name), random)
            refused += is_refused(use, round_number)
        else:
            use()
    assert refused

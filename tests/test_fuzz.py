"""Every parser on mutated files: each is read or refused, within a cap on time and memory.

FUZZ_ROUNDS=5000 python run.py test tests/test_fuzz.py goes on for longer.
"""

import json
import os
import re
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from deepmimic.agents.settings import load_agent_settings
from deepmimic.anim.character_file import load_character
from deepmimic.anim.meshes import mesh_bounds
from deepmimic.env.engines.vector.model import build_model
from deepmimic.training.logs import read_rows
from deepmimic.training.request import training_request
from deepmimic.training.start import starting_policy
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA
from tests.helpers import FIXTURES, WALK
from tests.test_capture import capture
from tests.test_characters import HOPPER

ROUNDS, MAX_SECONDS, MAX_BYTES = int(os.environ.get("FUZZ_ROUNDS", 60)), 5, 300e6
JUNK = [
    b"", b"0", b"-1", b"1e9", b"1e999", b"1e-300", b"99999999999", b"nan", b"null", b"true", b"[]", b"{}", b'""',
    b"[", b"}", b'"', b",", b"\n", b"\0", b"\xff", b"--", b"<", b"0.5", b"../", b"[" * 2000, b"9" * 5000,
]  # fmt: skip


def short_clip():
    content = json.loads(WALK.read_text())
    return json.dumps({**content, "Frames": content["Frames"][:3]}).encode()


def short_capture():
    lines = capture(path="seed.bvh").read_bytes().replace(b"Frames: 39", b"Frames: 3").splitlines()
    return b"\n".join(lines[:-36])


def trainable(*words):
    starting_policy(training_request(parse_command_line(list(map(str, words)))))


def simulable(path):
    build_model(load_character(path))


# A seed, the name to save it under, and what reads it.
PARSERS = {
    "arguments": (
        DATA / "args/train_humanoid3d_strike_args.txt",
        "a.txt",
        lambda path: trainable("--arg_file", path),
    ),
    "agent": (DATA / "agents/amp_fast.txt", "a.txt", load_agent_settings),
    "off-policy agent": (DATA / "agents/td3_her.txt", "a.txt", load_agent_settings),
    "clip": (short_clip, "a.txt", lambda path: trainable("--motion_file", path)),
    "clip list": (
        DATA / "motions/humanoid3d_clips_walk_run.txt",
        "a.txt",
        lambda path: trainable("--motion_file", path),
    ),
    "settings": (DATA / "characters/goblin.txt", "a.txt", simulable),
    "urdf": (DATA / "characters/goblin.urdf", "a.urdf", simulable),
    "original": (lambda: json.dumps(HOPPER).encode(), "a.txt", simulable),
    "bvh": (short_capture, "a.bvh", lambda path: trainable("--motion_file", path)),
    "mesh": (lambda: b"v 0 0 0\nv 1 2 3\n", "a.obj", lambda path: mesh_bounds(str(path), path, "")),
    "model": (
        FIXTURES / "model_version_2.ckpt",
        "a.ckpt",
        lambda path: trainable("--model_files", path),
    ),
    "log": (lambda: b"Samples,Wall_Time\n1,2\n3,4.5\n", "a.csv", read_rows),
}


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
        if round_number % 4 == 0:  # Tracing is slow.
            tracemalloc.start()
        started = time.process_time()
        try:
            read(path)
        except InputError:
            refused += 1
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert time.process_time() - started < MAX_SECONDS and peak < MAX_BYTES
    assert refused

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from deepmimic.cli.main import main
from support import takes
from support.rigs import Y
from support.robot_runs import export, train_dog
from support.sites import MARKUP
from tests.simulation.figures import on_soles, on_the_spot, skinned


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A figure that stands, walks on the spot at 0.8 m/s, raises an arm, and has a capture that travels."""
    folder, second = tmp_path_factory.mktemp("web"), 31 / 30
    standing = on_soles(takes.stand(2 * np.pi / 3 + 1 / 30))
    raising = standing.turned(takes.SHOULDER, slice(None), [0, 0, 140])
    capture = on_soles(takes.walk(2.7, speed=0.6))
    turns = capture.turns.copy()
    turns[:, takes.PELVIS] = np.pi * Y
    capture = replace(capture, root=capture.root * [-1, 1, -1] + [3, 0, 2], turns=turns)
    own = {
        "Idle": standing,
        "Walk": on_the_spot(on_soles(takes.walk(second, speed=0.8))),
        MARKUP: raising,
        "Capture": capture,
    }
    hero = skinned(folder / f"{MARKUP}.glb", **own)
    assert (
        main(["export", os.fspath(hero), "--format", "web", "-o", os.fspath(folder / "site")]) == 0
    )
    return folder / "site"


@pytest.fixture(scope="session")
def dog_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dog")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        train_dog()
        assert export("beyondmimic", "dog.onnx") == export("unitree", "dog") == 0
    return folder


@pytest.fixture
def dog(dog_folder):
    """A run of two clips in `output`, exported as `dog.onnx` and as the folder `dog`."""
    shutil.copytree(dog_folder, ".", dirs_exist_ok=True)

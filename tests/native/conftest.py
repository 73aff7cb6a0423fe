import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from deepmimic.anim.bodies.measures import Measures
from deepmimic.export.game_bundle import export_game_bundle
from support.bodies import CARTOON, mannequin
from support.native import Game, Library, clip_bones, stock_motion


@pytest.fixture(scope="session")
def compiler():
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")


@pytest.fixture(scope="session")
def library(compiler, tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"))


def _figure(measures, library, folder):
    path = folder / "hero.bundle"
    mapped = export_game_bundle(Path(mannequin(measures, folder / "hero.glb", dressed=True)), path)
    bundle, character = library.bundle(path.read_bytes()), mapped.body.character
    return SimpleNamespace(
        path=path,
        mapped=mapped,
        bundle=bundle,
        character=character,
        mass=library.bundle_mass(bundle),
        clip=lambda name, *times: clip_bones(mapped, stock_motion(character, name), *times),
        bone=lambda name: library.bundle_find_bone(bundle, name.encode()),
    )


@pytest.fixture(scope="session")
def hero(library, tmp_path_factory):
    return _figure(Measures(), library, tmp_path_factory.mktemp("hero"))


@pytest.fixture(scope="session")
def cartoon(library, tmp_path_factory):
    return _figure(CARTOON, library, tmp_path_factory.mktemp("cartoon"))


@pytest.fixture(scope="session")
def standing(hero):
    """At the origin, and facing +X."""
    return hero.clip("stand", 0)[0]


@pytest.fixture
def game(library, hero, standing):
    return Game(library, hero.bundle, standing, room=(2, 16, 4, 1024))

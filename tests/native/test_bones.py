"""The caller's bones, in and out."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.measures import Measures
from deepmimic.export.game_bundle import export_game_bundle
from support.bodies import mannequin
from support.gltf_scenes import ScenePlayer
from support.helpers import SHARED
from support.native import Game, carried

SAMPLES = SHARED / "samples/gltf"


def _transforms(matrices, scale):
    """From (frames, bones, 4, 4), as an engine takes them apart."""
    axes = matrices[..., :3, :3] / np.linalg.norm(matrices[..., :3, :3], axis=-2, keepdims=True)
    turns = Rotation.from_matrix(axes.reshape(-1, 3, 3)).as_quat().reshape(*axes.shape[:2], 4)
    return np.concatenate([scale * matrices[..., :3, 3], turns], axis=2).astype(np.float32)


def _names(library, bundle):
    return [
        library.bundle_bone_name(bundle, at).decode()
        for at in range(library.bundle_bone_count(bundle))
    ]


def _distances(first, second):
    return np.linalg.norm(first[..., :3] - second[..., :3], axis=-1)


def _angles(first, second):
    return (
        Rotation.from_quat(first[..., 3:]).inv() * Rotation.from_quat(second[..., 3:])
    ).magnitude()


def test_the_bundle_tells_the_rigs_bones_units_and_facing(library):
    mannequin(Measures(), unit=100)
    export_game_bundle(Path("hero.glb"), Path("hero.bundle"))
    bundle = library.bundle(Path("hero.bundle").read_bytes())
    names, worlds = _names(library, bundle), ScenePlayer("hero.glb").worlds([0], None)
    assert library.bundle_scale(bundle) == pytest.approx(0.01)
    assert library.written(library.bundle_forward, 3, bundle) == pytest.approx([0, 0, 1], abs=1e-6)
    assert names[library.bundle_bone_parent(bundle, names.index("LeftFoot"))] == "LeftLeg"
    assert library.bundle_bone_parent(bundle, 0) == library.bundle_find_bone(bundle, b"Tail") == -1
    assert (
        library.bundle_bone_name(bundle, len(names)) is library.bundle_body_name(bundle, -1) is None
    )
    expected = _transforms(np.stack([worlds[name] for name in names], axis=1), 0.01)[0]
    game = Game(library, bundle)
    assert game.rest == pytest.approx(expected, abs=1e-3)
    assert game.bones() == pytest.approx(expected, abs=1e-3)
    assert game.wait(3) == [0]


@pytest.mark.parametrize("rate", [24, 30, 60, 144])
def test_it_walks_a_take_that_the_caller_carries_along_at_any_rate(library, hero, rate):
    walk = hero.clip("walk", 5, rate)
    # On the spot, and then moved at a steady speed in another direction.
    speed = (walk[-1, 0, 0] - walk[0, 0, 0]) / 5
    walk[..., 0] -= walk[:, :1, 0].copy()
    times = np.arange(len(walk)) / rate
    frames = [
        carried(own, (30, 0, -20 - speed * at), np.pi / 2)
        for own, at in zip(walk, times, strict=True)
    ]
    game, shown = Game(library, hero.bundle, frames[0]), []
    library.character_set_delay(game.hero, 0.25)
    for bones in frames[1:]:
        game.frame(bones, 1 / rate)
        shown.append(game.bones())
    assert not library.character_fallen(game.hero)
    late = round(0.25 * rate)
    shown, wanted = np.array(shown[late:]), np.array(frames[1:-late])
    assert _distances(shown, wanted)[-1, 0] < 0.5
    assert _distances(shown - shown[:, :1], wanted - wanted[:, :1]).mean() < 0.07


def test_what_is_shown_is_interpolated_to_the_callers_clock(game, library, standing):
    high = carried(standing, (0, 50, 0))
    library.character_teleport(game.hero, high, 50.0)
    library.character_set_limp(game.hero, 1)
    library.object_set_ball(game.world, 0, [5, 50, 0], 0.1, 1)
    now = 0.0
    for seconds in np.random.default_rng(0).uniform(0.001, 0.02, 40):
        game.frame(high, seconds, 50.0)
        now += seconds
        drop = 9.8 / 2 * now * (now + 1 / 240)  # Velocities change before positions do.
        assert game.thing(0)[1] == pytest.approx(50 - drop, abs=1e-4)
        assert game.bones()[0, 1] == pytest.approx(high[0, 1] - drop, abs=3e-3)


@pytest.mark.parametrize("delay", [1 / 30, 0.1, 0.3])
def test_a_pinned_character_shows_the_animation_after_its_delay(library, hero, delay):
    frames = hero.clip("spinkick", 2.5, 60)
    game, shown = Game(library, hero.bundle, frames[0]), [frames[0]]
    library.character_set_assist(game.hero, 1)
    library.character_set_delay(game.hero, delay)
    assert library.character_delay(game.hero) == pytest.approx(delay)
    for bones in frames[1:]:
        game.frame(bones, 1 / 60)
        shown.append(game.bones())
    gaps = [
        _distances(np.array(shown[late:]), frames[: len(frames) - late]).mean()
        for late in range(25)
    ]
    assert np.argmin(gaps) == round(60 * delay) and min(gaps) < 0.03


def test_bones_that_the_body_lacks_keep_their_animation_and_all_their_lengths(
    game, library, hero, standing
):
    hand, arm = hero.bone("RightHand"), hero.bone("RightForeArm")
    waving = standing.copy()
    waving[hand, 3:] = (
        Rotation.from_quat(standing[hand, 3:]) * Rotation.from_rotvec([0, 0, 1])
    ).as_quat()
    library.character_set_strength(game.hero, 2, 0.0)
    library.character_hit(game.hero, -1, standing[hand, :3].copy(), [6, 0, 6])
    for _ in range(10):
        game.frame(waving)
    shown, parents = game.bones(), hero.mapped.arrays["parent"][1:]
    assert _distances(shown, waving)[hand] > 0.15
    own, wanted = (
        Rotation.from_quat(bones[arm, 3:]).inv() * Rotation.from_quat(bones[hand, 3:])
        for bones in (shown, waving)
    )
    assert (own.inv() * wanted).magnitude() < 1e-4
    assert _distances(shown[1:], shown[parents]) == pytest.approx(
        _distances(waving[1:], waving[parents]), abs=1e-5
    )
    # And the bones that it has are where its bodies are.
    assert _distances(shown[hand], game.body("right_wrist")) < 0.04
    assert _distances(shown[hero.bone("LeftFoot")], game.body("left_ankle")) < 0.06


@pytest.mark.parametrize(
    ("name", "take"), [("quaternius_base", "Punch_Cross"), ("kaykit_knight", "Cheer")]
)
def test_a_real_rig_shows_its_own_take_when_pinned(library, name, take):
    if not (path := SAMPLES / f"{name}.glb").exists():
        pytest.skip("needs the samples")
    mapped, scene = export_game_bundle(path, Path("hero.bundle")), ScenePlayer(path)
    bundle = library.bundle(Path("hero.bundle").read_bytes())
    number = [own["name"] for own in scene.content["animations"]].index(take)
    worlds = scene.worlds(np.arange(30) / 30, number)
    frames = _transforms(
        np.stack([worlds[own] for own in _names(library, bundle)], axis=1), mapped.scale
    )
    game, shown = Game(library, bundle, frames[0]), []
    library.character_set_assist(game.hero, 1)
    library.character_set_delay(game.hero, 0.1)
    for bones in frames[1:]:
        game.frame(bones)
        shown.append(game.bones())
    shown, wanted = np.concatenate(shown[3:]), np.concatenate(frames[1:-3])
    assert _distances(shown, wanted).mean() < 0.03 and _angles(shown, wanted).mean() < 0.06

"""The C runtime against Python's player, vector engine and importer."""

from pathlib import Path

import numpy as np
import pytest

from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.kinematics import JOINT, posed
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.export.game_bundle import export_game_bundle
from deepmimic.runtime.bundle_file import load_bundle
from support.native import Game, bones_of, clip_bones, stock_motion
from support.native_agreement import SCENES, action_gaps, finishes_in_c, finishes_in_python
from support.rigs import capture


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(
    ("figure", "skill"), [("hero", "walk"), ("hero", "roll"), ("cartoon", "run")]
)
def test_one_action_from_recorded_states_agrees(library, request, figure, skill, scene):
    own = request.getfixturevalue(figure)
    motion = stock_motion(own.character, skill)
    gaps = action_gaps(Game(library, own.bundle), load_bundle(own.path), motion, scene, 100)
    assert gaps.inputs.max() < 1e-3
    assert np.median(gaps.places) < 1e-5 and np.median(gaps.speeds) < 1e-4
    # Rounding can decide which contact is kept. How often it does depends on where the policy goes.
    steady = gaps.spreads < 1e-4
    assert steady.mean() > 0.5 and np.percentile(gaps.places[steady], 95) < 1e-4
    assert gaps.places.max() < 0.02
    assert scene != "box" or gaps.crate_travel > 0.2


def test_both_finish_the_same_clips(library, hero):
    game, bundle = Game(library, hero.bundle), load_bundle(hero.path)
    library.character_set_delay(game.hero, 0.3)
    walk = stock_motion(hero.character, "walk")
    # No body can follow one that floats a metre up.
    floating = stock_motion(hero.character, "walk")
    floating.poses[5:, 1] += np.linspace(0, 1, len(walk.poses) - 5)
    for motion, finishes in ((walk, True), (floating, False)):
        assert finishes_in_python(bundle, motion) == finishes
        assert finishes_in_c(game, clip_bones(hero.mapped, motion, motion.length)) == finishes


@pytest.mark.parametrize("skill", ["walk", "spinkick", "cartwheel"])
def test_a_captures_bones_give_the_importers_poses(library, skill):
    capture(skill)
    mapped = export_game_bundle(Path("in.bvh"), Path("in.bundle"))
    character, bundle = mapped.body.character, library.bundle(Path("in.bundle").read_bytes())
    found = retarget(read_rig(Path("in.bvh")), character, Overrides())
    poses = np.zeros_like(found.motion.poses)
    for bones, pose in zip(bones_of(found.alignment.place(), mapped.bones), poses, strict=True):
        library.probe_pose(bundle, bones, pose)
    joints = [
        posed(character, own).bodies[..., JOINT : JOINT + 3] for own in (poses, found.motion.poses)
    ]
    gaps = np.linalg.norm(np.subtract(*(own - own[:, :1] for own in joints)), axis=2)
    # The importer also plants the feet.
    assert gaps[:, [1, 2, 6, 7, 8, 12, 13, 14]].max() < 0.01 and gaps.mean() < 0.01

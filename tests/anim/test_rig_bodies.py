"""Bodies fitted to rigs, their files, and their use wherever a character is named."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import deepmimic
from deepmimic.anim.bodies.builder import MeasuredBody
from deepmimic.anim.bodies.layout import body_size, stock_humanoid
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.live.gait import Gait
from deepmimic.anim.live.roaming import stock_repertoire
from deepmimic.anim.live.steering import Command
from deepmimic.anim.rig_bodies import fit_body, read_character_file
from deepmimic.cli.main import main
from deepmimic.models.model_file import load_model
from deepmimic.runtime.stored_inputs import same_bodies
from deepmimic.util.errors import InputError
from support import takes
from support.bodies import CARTOON, mannequin
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.helpers import FIXTURES, SHARED, WALK, small_run, stock_clip
from support.rigs import Kind

ADULT = Measures(
    ankle_height=0.09, foot_length=0.25, heel=0.06, hip_width=0.2, neck_height=0.56, hand=0.05,
    pelvis_radius=0.13, chest_radius=0.15, thigh_radius=0.075,
)  # fmt: skip
BONES = "thigh", "shin", "hip_width", "shoulder_width", "shoulder_height", "upper_arm", "forearm"


def hero():
    return read_character_file(Path(mannequin(CARTOON)))


@pytest.mark.parametrize("made", [ADULT, CARTOON])
@pytest.mark.parametrize("dressed", [False, True])
def test_a_figure_is_measured_as_it_was_made_whatever_it_wears(made, dressed):
    found = fit_body(Path(mannequin(made, dressed=dressed))).measures._asdict()
    for name, wanted in made._asdict().items():
        # The toes are left off a foot, and a hand is taken to be flat.
        share = 0.001 if name in BONES else 0.25 if name in ("foot_length", "hand_radius") else 0.12
        assert found[name] == pytest.approx(wanted, rel=share), name


@pytest.mark.parametrize(("unit", "height"), [(100, None), (0.001, 1.75), (0.3, 0.8), (3, 3.0)])
def test_a_figure_in_odd_units_gets_a_size_that_can_be_simulated(unit, height, capsys):
    usual = fit_body(Path(mannequin(ADULT))).measures.height
    body = read_character_file(Path(mannequin(ADULT, unit=unit)))
    assert Measures(*body.measures).height == pytest.approx(height or usual, abs=0.002)
    assert "tall in its file" in capsys.readouterr().err


@pytest.mark.parametrize("rest", ["t", "line"])
def test_a_bare_skeleton_keeps_its_bones_and_gets_the_stock_shapes(rest):
    found = deepmimic.fit_character(takes.walk().write(Kind(rest=rest)))
    wanted = {"Thigh": 0.42, "Shin": 0.41, "UpperArm": 0.28, "Forearm": 0.21, "HipWidth": 0.17}
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-3)
    assert found["HeadRadius"] == pytest.approx(Measures().head_radius, rel=0.05)


def test_what_is_no_humanoid_is_refused():
    scene = SceneBuilder()
    joints = [scene.node("base")]
    for index in range(5):
        joints.append(scene.node(f"link{index}", joints[-1], translation=[0, 1, 0]))
    scene.skin(joints)
    with pytest.raises(InputError, match=r"snake\.glb: "):
        read_character_file(Path(scene.write("snake.glb")))


def test_a_saved_body_is_the_rigs_and_can_be_edited(capsys):
    body = hero()
    assert main(["character", "hero.glb", "-o", "hero.txt"]) == 0
    assert "HeadRadius" in capsys.readouterr().out
    assert same_bodies(read_character_file(Path("hero.txt")), body)
    content = json.loads(Path("hero.txt").read_text())
    for key, value, cause in (("Thigh", -1, "Thigh"), ("Heel", 5, "Heel"), ("Tigh", 1, "Thigh")):
        edited = content | {"Measures": content["Measures"] | {key: value}}
        Path("bad.txt").write_text(json.dumps(edited))
        with pytest.raises(InputError, match=rf"bad\.txt, Measures.*{cause}"):
            read_character_file(Path("bad.txt"))
    assert main(["character", "hero.glb", "-o", "other.glb"]) == 2


def test_a_character_of_version_5():
    bodies = read_character_file(FIXTURES / "character_version_5.txt").bodies
    assert sum(body.mass for body in bodies) == pytest.approx(30)
    assert (bodies[2].stiffness, bodies[2].shapes[0].radius, bodies[4].offset[1]) == (
        70,
        0.15,
        -0.3,
    )


def test_a_clip_is_put_on_a_body_once():
    body, walk = hero(), stock_clip()
    (own,) = load_motions(WALK, body)
    assert np.allclose(own.poses, on_body(body, walk).poses)
    words = ["motion", "trim", str(WALK), "--character_files", "hero.glb", "-o", "own.txt"]
    assert main(words) == 0
    (again,) = load_motions(Path("own.txt"), body)
    assert np.allclose(again.poses + own.poses[0] - again.poses[0], own.poses, atol=1e-4)
    assert again.poses[0, 1] == pytest.approx(own.poses[0, 1])
    (back,) = load_motions(Path("own.txt"), stock_humanoid())
    assert np.ptp(back.poses[:, 0]) == pytest.approx(np.ptp(walk.poses[:, 0]), rel=0.05)


def test_a_humanoid_that_was_not_built_from_measures_keeps_its_own_clips():
    Path("tall.txt").write_text(
        json.dumps({"Version": 2, "Urdf": "humanoid/humanoid.urdf", "Scale": 0.3})
    )
    (own,) = load_motions(WALK, read_character_file(Path("tall.txt")))
    assert (own.poses == stock_clip().poses).all()


def test_a_capture_is_put_on_a_body():
    body, take = hero(), takes.walk()
    (own,) = load_motions(Path(take.write()), body)
    assert np.ptp(own.poses[:, 0]) == pytest.approx(
        body_size(body) * np.ptp(take.root[:, 0]), rel=0.05
    )
    assert np.abs(body_heights(body, own.poses).min(axis=1)).max() < 0.01


def test_a_small_body_roams_at_the_speed_that_it_is_told():
    body = hero()
    gait = Gait(body, stock_repertoire(body).cycles, 30)
    gait.command = Command(speed=0.4)
    poses = gait.poses(np.arange(151) / 30)
    assert (poses[150, 0] - poses[60, 0]) / 3 == pytest.approx(0.4, rel=0.05)
    assert np.abs(body_heights(body, poses).min(axis=1)).max() < 1e-6


def test_a_rig_is_a_character_everywhere_and_travels_in_its_model():
    body = hero()
    with gymnasium.make("DeepMimicWalk-v0", character_files="hero.glb") as env:
        env.reset(seed=0)
        assert env.step(0 * env.action_space.sample())[1] > 0.3
    controller = deepmimic.load_controller(motion_file=WALK, character_files="hero.glb")
    assert controller.reference_state()[0][1] == pytest.approx(0.4, abs=0.04)
    deepmimic.train(**small_run(character_files="hero.glb"))
    brief = {"model_files": "output", "episodes": 1, "seconds": 0.2, "pushes": False}
    scores = deepmimic.evaluate(**brief)
    assert main(["export", "--model_files", "output", "--seconds", "0.2", "-o", "out.glb"]) == 0
    (mesh,) = ScenePlayer("out.glb").vertices(np.array([0.0])).values()
    heights = mesh[0][0, :, 1]
    assert (heights.min(), heights.max()) == pytest.approx((0, CARTOON.height), abs=0.05)
    Path("hero.glb").unlink()
    assert deepmimic.evaluate(**brief) == scores
    stored = load_model(Path("output/agent0_model.ckpt")).character
    assert isinstance(stored, MeasuredBody) and same_bodies(stored, body)
    for output in ("out.bvh", "out.bundle"):
        assert main(["export", "--model_files", "output", "--seconds", "0.2", "-o", output]) == 0


def test_the_knight_has_a_cartoons_build():
    if not (path := SHARED / "samples/gltf/kaykit_knight.glb").exists():
        pytest.skip("needs the sample")
    found = fit_body(path).measures
    assert 2.2 < found.height < 2.4 and found.head_radius > found.leg and found.hand_radius < 0.15

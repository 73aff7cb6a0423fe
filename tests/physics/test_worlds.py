"""Any character on any ground, with objects, a second character and variation."""

import contextlib
import copy

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import CENTER, ROTATION, posed
from deepmimic.physics.engines.mujoco import model as mujoco_model
from deepmimic.physics.engines.registry import build_engine
from deepmimic.physics.rates import Physics, physics_of
from deepmimic.physics.variation import no_variation
from deepmimic.physics.world import Tree, World
from support.helpers import ONE
from support.worlds import (
    SHAPES,
    character_named,
    drawn_variation,
    ground_named,
    object_at,
    stair_boxes,
    standing,
)


def everything(engine):
    trees = [array for tree in engine.world.others for array in (tree.pose, tree.velocity)]
    return np.hstack([engine.pose, engine.velocity, engine.touched, *trees])


@pytest.mark.parametrize("name", ["humanoid", "dog", "g1"])
@pytest.mark.parametrize("ground", ["plane", "stairs", "field"])
@pytest.mark.parametrize("has_box", [False, True])
@pytest.mark.parametrize("varied", [False, True])
def test_a_copied_row_goes_on_exactly_as_its_original(name, ground, has_box, varied):
    character, ids, random = character_named(name), np.arange(3), np.random.default_rng(0)
    physics, level = physics_of(character), 0 if ground == "plane" else 0.3
    box = (object_at("box", 3, (-0.6, level + 0.2, 0), velocity=(2, 0, 0)),) if has_box else ()
    engine = build_engine(
        "vector", World(character, physics, ground_named(ground, 3), box, varied), 3
    )
    if varied:
        engine.vary(ids, drawn_variation(character, physics, 3, random))
    pose = standing(character, 3, (0, level, 0))
    engine.set_state(ids, pose, random.normal(0, 0.2, engine.velocity.shape))

    def go_on(steps):
        for step in range(steps):
            targets = pose[:, 7:].copy()
            targets[:, -1] += 0.05 * np.sin(step)
            engine.step(targets, ids)
        return everything(engine)

    before = go_on(physics.actions_per_second // 2)
    assert (
        np.isfinite(before).all()
        and engine.touched.any(axis=1).all()
        and (before[0] != before[2]).any()
    )
    assert (engine.pose[:, 1] > level).all()
    assert not box or (
        (level - 0.2 < box[0].pose[:, 1]).all() and (box[0].velocity[:, 0] < 1.5).all()
    )
    saved = engine.save_rows(ONE)
    engine.copy_rows(ONE, ids[2:])
    after = go_on(5)
    assert (
        (after[2] == after[0]).all()
        and (after[1] != after[0]).any()
        and (after[0] != before[0]).any()
    )
    engine.restore_rows(ids[1:2], saved)
    engine = copy.deepcopy(engine)
    assert (go_on(5)[1] == after[0]).all()


@pytest.mark.parametrize(("name", "tolerance"), [("pybullet", 0.02), ("mujoco", 0)])
def test_other_engines_copy_rows_too(name, tolerance):
    character, ids = character_named("dog"), np.arange(2)
    with contextlib.closing(build_engine(name, World(character, varied=True), 2)) as engine:
        engine.vary(ids, drawn_variation(character, Physics(), 2, np.random.default_rng(0)))
        pose = standing(character, 2)
        pose[1, 0] = 5
        engine.set_state(ids, pose, np.zeros_like(engine.velocity))
        for step in range(10):
            if step == 5:
                engine.copy_rows(ONE, ids[1:])
            engine.step(pose[:, 7:], ids)
        assert np.abs(engine.pose[1] - engine.pose[0]).max() <= tolerance


def courses_in_both(make_world, pose, seconds, prepare=lambda engine: None):
    """All the trees' bodies' centres at the end, in PyBullet and in the vector engine."""
    ends = []
    for name in ("pybullet", "vector"):
        with contextlib.closing(build_engine(name, world := make_world(), 1)) as engine:
            prepare(engine)
            engine.set_state(ONE, pose, np.zeros_like(engine.velocity))
            for _ in range(round(seconds * world.physics.actions_per_second)):
                engine.step(pose[:, 7:].copy(), ONE)
            poses = [engine.pose, *(tree.pose for tree in world.others)]
            ends.append(
                [
                    posed(*pair).bodies[0, :, CENTER:ROTATION]
                    for pair in zip(world.characters, poses, strict=True)
                ]
            )
    return ends


@pytest.mark.parametrize("ground", ["plane", "stairs"])
def test_boxes_slide_to_a_stop_and_stack(ground):
    dog, top = character_named("dog"), 0 if ground == "plane" else 0.25

    def world():
        boxes = [object_at("box", 1, (x, top + y, x - 1)) for x, y in ((0, 0.15), (0.02, 0.46))]
        sliding = object_at("box", 1, (0, top + 0.15, 0.3), velocity=(0, 0, 3))
        return World(dog, ground=ground_named(ground, 1), others=(*boxes, sliding))

    for _, (lower,), (upper,), (slid,) in courses_in_both(world, standing(dog, 1, (0, 50, 0)), 1):
        assert lower == pytest.approx([0, top + 0.15, -1], abs=0.005)
        assert upper == pytest.approx([0.02, top + 0.45, -0.98], abs=0.005)
        assert slid[2] - 0.3 == pytest.approx(3**2 / (2 * 0.81 * 9.8), abs=0.03)


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("name", ["humanoid", "g1"])
def test_an_object_knocks_a_character_as_in_pybullet(name, kind):
    character = character_named(name)
    pose, physics = standing(character, 1, (0, 5, 0)), physics_of(character)._replace(gravity=0.0)

    def world():
        return World(
            character,
            physics,
            others=(object_at(kind, 1, pose[0, :3] - [0.6, 0, 0], 10, (3, 0, 0)),),
        )

    (bullet, bullet_object), (own, own_object) = courses_in_both(world, pose, 0.4)
    assert bullet[0, 0] > 0.1 and own == pytest.approx(bullet, abs=0.04)
    assert own_object == pytest.approx(bullet_object, abs=0.04)
    masses, start = (
        [body.mass for body in character.bodies],
        posed(character, pose).bodies[0, :, CENTER],
    )
    assert masses @ (own[:, 0] - start) + 10 * (own_object[0, 0] + 0.6) == pytest.approx(
        10 * 3 * 0.4, rel=0.02
    )


def test_two_characters_bump_as_in_pybullet():
    humanoid = character_named("humanoid")

    def world():
        other = Tree(humanoid, 1)
        other.pose[:], other.velocity[0, 0] = standing(humanoid, 1, (-0.5, 5, 0.02)), 1.5
        return World(humanoid, Physics(gravity=0.0), others=(other,))

    bullet, own = map(np.array, courses_in_both(world, standing(humanoid, 1, (0, 5, 0)), 0.5))
    assert bullet[0, 0, 0] > 0.15 and bullet[1, 0, 0] < bullet[0, 0, 0]
    assert np.linalg.norm(own - bullet, axis=2).mean() < 0.02


@pytest.mark.parametrize("part", ["mass", "stiffness", "damping", "delay", "friction"])
def test_variation_changes_a_ball_jointed_character_as_in_pybullet(part):
    dog, ends = character_named("dog"), {}
    plain, pose = no_variation(dog, Physics(), 1), standing(dog, 1)
    values = {
        "mass": np.r_[4, np.ones(8)][None], "stiffness": 0.3 * plain.stiffness, "damping": 3 * plain.damping,
        "delay": np.array([8]), "friction": np.array([0.05]),
    }  # fmt: skip
    for name in ("pybullet", "vector"):
        for variation in (plain, plain._replace(**{part: values[part]})):
            with contextlib.closing(build_engine(name, World(dog, varied=True), 1)) as engine:
                engine.vary(ONE, variation)
                engine.set_state(ONE, pose, np.r_[0.5, np.zeros(dog.velocity_size - 1)][None])
                for step in range(6):
                    targets = pose[:, 7:].copy()
                    targets[0, 4::5] = 0.15 * step
                    engine.step(targets, ONE)
                ends[name, variation is plain] = engine.pose[0].copy()
    effect = np.linalg.norm(ends["pybullet", False] - ends["pybullet", True])
    assert (
        effect > 0.01
        and np.linalg.norm(ends["vector", False] - ends["pybullet", False]) < 0.2 * effect
    )


def in_mujoco(character, ground, pose, seconds, monkeypatch):
    """Our model of the robot, with MuJoCo's own boxes or height field."""
    compile_spec = mujoco.MjSpec.compile

    def with_terrain(spec):
        like_ground = {
            "priority": 1,
            "contype": mujoco_model.GROUND,
            "conaffinity": 0,
            "friction": [0.81, 0, 0],
        }
        for box in stair_boxes() if ground.terrain.field is None else ():
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX, pos=box[:3], size=box[7:], **like_ground
            )
        if field := ground.terrain.field:
            low, reach = field.heights.min(), field.spacing * (len(field.heights) - 1) / 2
            heights = field.heights.T[::-1]  # Its rows run along its Y, which is our -Z.
            spec.add_hfield(
                name="field", nrow=len(heights), ncol=len(heights), size=[reach, reach, np.ptp(heights), 1],
                userdata=heights.ravel().tolist(),
            )  # fmt: skip
            flat = Rotation.from_euler("x", -90, degrees=True).as_quat(scalar_first=True)
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_HFIELD,
                hfieldname="field",
                pos=[0, low, 0],
                quat=flat,
                **like_ground,
            )
        return compile_spec(spec)

    monkeypatch.setattr(mujoco.MjSpec, "compile", with_terrain)
    engine = build_engine("mujoco", World(character, physics_of(character)), 1)
    return settled(engine, pose, seconds)


def settled(engine, pose, seconds):
    engine.set_state(ONE, pose, np.zeros_like(engine.velocity))
    for _ in range(round(50 * seconds)):
        engine.step(pose[:, 7:].copy(), ONE)
    return posed(engine.world.character, engine.pose).bodies[0, :, CENTER:ROTATION]


@pytest.mark.parametrize(
    ("ground", "x"), [("stairs", -0.04), ("stairs", 0.1), ("field", 0.0), ("field", 0.5)]
)
def test_the_g1_lands_on_terrain_as_in_mujoco(ground, x, monkeypatch):
    """At 0.1 its heels are on one step, and the next one's edge is under its soles."""
    g1, courses = character_named("g1"), ground_named(ground, 1)
    pose = standing(g1, 1, (x, 0.32, 0))
    own = settled(
        build_engine("vector", World(g1, physics_of(g1), courses, varied=True), 1), pose, 0.3
    )
    theirs = in_mujoco(g1, courses, pose, 0.3, monkeypatch)
    assert theirs[0, 1] < pose[0, 1] - 0.03 and np.linalg.norm(own - theirs, axis=1).mean() < 0.01

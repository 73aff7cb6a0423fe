"""Bodies of any build, and the stock humanoid's clips on them."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from deepmimic.anim.bodies.builder import build_body
from deepmimic.anim.bodies.layout import (
    FOOT,
    HAND,
    HEAD,
    SHAPE_SIZE,
    SHIN,
    TWINS,
    body_shape,
    body_size,
    has_humanoid_layout,
    stock_humanoid,
)
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.bodies.random_bodies import KINDS, random_body, random_measures
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.characters.load import load_character
from deepmimic.anim.characters.overlaps import overlapping_bodies
from deepmimic.anim.editing import ground, mirror, poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.motion import Motion, fits, read_clip
from deepmimic.anim.poses import zero_pose
from deepmimic.anim.sliding import slip
from deepmimic.runtime.stored_inputs import character_content, read_character, same_bodies
from deepmimic.util.resources import BULLET_DATA, DATA
from support.agreement import Shadowed, worst_joint
from support.bodies import CARTOON

STOCK = stock_humanoid()
BODIES = {
    **{kind: random_body(np.random.default_rng(1), kind) for kind in KINDS},
    "chibi": build_body(CARTOON),
}
each_body = pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)


def clip(name):
    return ground(STOCK, read_clip(BULLET_DATA / f"data/motions/humanoid3d_{name}.txt", STOCK))


def test_the_stock_measures_give_the_stock_humanoid():
    assert same_bodies(build_body(Measures()), STOCK)
    assert body_size(STOCK) == 1 and body_shape(STOCK).tolist() == [0] * SHAPE_SIZE
    walk = clip("walk")
    assert on_body(STOCK, walk) is walk


def test_a_body_twice_the_size_is_scaled_as_physics_has_it():
    body = build_body(Measures().scaled(2))
    assert np.allclose(body_shape(body), [np.log(2)] + [0] * (SHAPE_SIZE - 1), atol=1e-6)
    for own, usual in zip(body.bodies, STOCK.bodies, strict=True):
        assert own.mass == pytest.approx(8 * usual.mass)
        assert own.max_torque == pytest.approx(32 * usual.max_torque)


def test_random_bodies_are_sound_and_symmetric():
    random = np.random.default_rng(0)
    for _ in range(40):
        body = random_body(random)
        assert has_humanoid_layout(body) and not overlapping_bodies(body)
        assert same_bodies(read_character(character_content(body)), body)
        heights = body_heights(body, zero_pose(body)[None])[0]
        assert heights[SHIN] > heights[FOOT]
        for own, twin in zip(body.bodies, (body.bodies[index] for index in TWINS), strict=True):
            assert (own.mass, own.shapes, own.stiffness) == (twin.mass, twin.shapes, twin.stiffness)
            assert own.offset == (*twin.offset[:2], -twin.offset[2])
            assert own.damping == pytest.approx(own.stiffness / 10)
    heights = [random_measures(random).height for _ in range(300)]
    assert 1 <= min(heights) < 1.1 and 2.5 < max(heights) <= 2.6 and 1.6 < np.median(heights) < 1.9


def test_the_shape_of_an_edited_body_is_that_of_its_mirror_image():
    def lopsided(index):
        bodies = list(STOCK.bodies)
        bodies[index] = replace(bodies[index], mass=9.0, offset=(0.0, -0.5, 0.0))
        return replace(STOCK, bodies=tuple(bodies))

    assert np.allclose(body_shape(lopsided(SHIN)), body_shape(lopsided(TWINS[SHIN])))
    assert body_shape(lopsided(SHIN))[0] > 0
    assert not has_humanoid_layout(load_character(DATA / "characters/goblin.txt"))


@each_body
def test_planted_feet_stay_planted(body):
    walk, size = clip("walk"), body_size(body)
    own = on_body(body, walk)
    assert fits(own, body)
    travels = (motion.poses[-1, 0] - motion.poses[0, 0] for motion in (own, walk))
    assert next(travels) == pytest.approx(size * next(travels), rel=0.01)
    seams = [worst_joint(STOCK, motion.poses[:1], motion.poses[-1:]) for motion in (own, walk)]
    assert seams[0] < seams[1] + 0.03
    for foot in (FOOT, TWINS[FOOT]):
        planted = body_heights(STOCK, walk.poses)[:, foot] < 0.01
        planted[1:] &= planted[:-1].copy()
        assert body_heights(body, own.poses)[planted, foot].max() < 0.025 * size
        slips = [
            np.linalg.norm(slip(character, posed(character, motion.poses), foot)[planted].sum(0))
            for character, motion in ((body, own), (STOCK, walk))
        ]
        assert slips[0] < size * (slips[1] + 0.03)


@each_body
@pytest.mark.parametrize("name", ["getup_faceup", "getup_facedown", "crawl"])
def test_a_body_lies_on_the_floor_and_not_in_it(body, name):
    lowest = body_heights(body, on_body(body, clip(name)).poses).min(axis=1)
    floating = lowest / body_size(body) - body_heights(STOCK, clip(name).poses).min(axis=1)
    assert lowest.min() > -1e-9 and np.median(floating) < 0.015


def test_a_mirrored_clip_gives_the_mirrored_result():
    body, kick = BODIES["chibi"], clip("kick")
    one, other = mirror(body, on_body(body, kick)), on_body(body, mirror(STOCK, kick))
    assert worst_joint(body, one.poses, other.poses).max() < 1e-3


def test_a_cartoons_hands_stay_out_of_its_head_and_trunk():
    body, times = BODIES["chibi"], np.linspace(0, 3, 91)
    poses = np.tile(zero_pose(STOCK), (len(times), 1))
    at, angles = STOCK.quaternion_starts[HAND - 2], times / 3 * np.pi
    poses[:, 1], poses[:, at], poses[:, at + 1] = 0.8814, np.cos(angles / 2), -np.sin(angles / 2)

    def deepest(poses):
        centres = posed(body, poses).bodies[:, :, CENTER : CENTER + 3]
        radii = body.skeleton.shape_geometry[:, 10]
        gaps = np.linalg.norm(centres[:, : HEAD + 1] - centres[:, [HAND]], axis=2)
        return (radii[: HEAD + 1] + radii[HAND] - gaps).max(axis=0)

    assert deepest(poses)[[0, HEAD]].min() > 0.03
    assert deepest(on_body(body, Motion("raise", times, poses, False)).poses).max() < 0.01


@pytest.mark.parametrize("size", [0.6, 1.5])
def test_a_jump_falls_as_gravity_has_it_at_any_size(size):
    times = np.arange(61) / 30
    poses = np.tile(zero_pose(STOCK), (len(times), 1))
    poses[:, 1] = 0.8814 + (4.9 * (times - 0.7) * (1.3 - times)).clip(0)
    own = on_body(build_body(Measures().scaled(size)), Motion("jump", times, poses, False))
    assert 2 * np.polyfit(times[25:36], own.poses[25:36, 1], 2)[0] == pytest.approx(-9.8, abs=0.5)


@each_body
def test_the_engines_agree_on_a_body_that_walks_blindly_and_falls(body):
    walk, ids = on_body(body, clip("walk")), np.arange(1)
    targets = poses_at(body, walk, np.arange(75) / 30 % walk.length)
    with contextlib.closing(Shadowed(body, 1)) as engine:
        engine.set_state(ids, targets[:1], np.zeros((1, body.velocity_size)))
        for target in [*targets, *targets[[-1] * 75]]:
            engine.step(target[None, 7:].copy(), ids)
        assert np.abs(engine.velocity).max() < 0.5  # It has come to rest.
        assert np.median(engine.contact[:60]) < 0.01

"""The inputs of a policy for any body, and the mixture that it trains on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deepmimic.anim.bodies.builder import Measures, build_body
from deepmimic.anim.bodies.random_bodies import random_body
from deepmimic.anim.clip_store import STAIRS, Excerpt, read_excerpts, save_frames, write_excerpts
from deepmimic.anim.library import build_library
from deepmimic.env import mixed_env
from deepmimic.interfaces.environment import End
from deepmimic.physics.terrain.course import Course, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.runtime.inputs.height_scan import STEPS, HeightScan
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.errors import InputError
from support.helpers import problem_for, stock_clip

ONE = np.arange(1)
ANY_BODY = {"observation_coding": "general-v2", "action_coding": "offset-v1"}


def playing(body, size, time):
    walk = stock_clip("run")
    poses = walk.poses * np.r_[[size] * 3, [1] * 40]
    reference = ClipReference(body, build_library(body, [replace(walk, poses=poses)]), 1)
    reference.start(ONE, 0, time)
    return reference


def inputs(coding, body, size):
    out = np.zeros((1, coding.size), np.float32)
    coding.encode(playing(body, size, 0.3).state, playing(body, size, 0.4), ONE, out)
    return out[0]


def test_the_stock_body_reads_as_it_did_and_a_larger_copy_reads_like_it(humanoid):
    stock = inputs(coding := AnyBodyCoding(humanoid), humanoid, 1)
    assert stock[:353] == pytest.approx(
        inputs(ObservationCoding("general-v1", humanoid), humanoid, 1)
    )
    assert not stock[353:].any()
    giant = build_body(Measures().scaled(1.5), "giant")
    large = inputs(AnyBodyCoding(giant), giant, 1.5)
    for run in coding.layout:
        if not run.name.startswith(("end_clearance", "end_planted", "body_shape")):
            assert large[run.columns] == pytest.approx(stock[run.columns], abs=2e-3), run.name
    assert large[353] == pytest.approx(np.log(1.5))


def test_steps_are_seen_from_the_level_in_the_bodys_own_size(humanoid):
    courses = Courses(Terrain(), 1)
    courses.lay(ONE, [Course(np.array([[10.7, 0.0, 0.0, 1, 0, 0, 0, 10, 0.15, 10]]))])
    for size, body in ((1, humanoid), (1.5, build_body(Measures().scaled(1.5), "giant"))):
        scan, state = HeightScan(STEPS, body, courses), playing(body, size, 0.0).state
        scan.observe(state, ONE, out := np.zeros((1, scan.size), np.float32), 0)
        # The step's edge is 0.7 m ahead, and the root's first points are at -0.6, 0.5, 0.8, 1.1 and 1.5.
        step = 0.15 / 0.2 / size
        assert out[0, :5] == pytest.approx([0, step * (size > 1), step, step, step], abs=1e-6)


def test_every_body_has_the_same_heights_however_low_its_hands_hang():
    ape = build_body(Measures()._replace(upper_arm=0.55, forearm=0.5), "ape")
    assert HeightScan(STEPS, ape, Courses(Terrain(), 1)).size == 33


def test_a_weak_limb_is_told_and_simulated_and_has_a_mirror_image():
    task = problem_for(**ANY_BODY, weak_limb_share=1).task(200, fused=True)
    ids = np.arange(200)
    task.reset(ids, np.random.default_rng(0))
    weakness = task.observe(ids)[:, -12:]
    assert task.variation.stiffness == pytest.approx((1 - weakness) ** 2, abs=1e-6)
    names = np.array([task.character.bodies[body].name for body in task.character.driven])
    limbs = {tuple(names[row > 0]) for row in weakness}
    assert limbs == {("neck",)} | {
        tuple(f"{side}_{joint}" for joint in joints)
        for side in ("left", "right")
        for joints in (("hip", "knee", "ankle"), ("shoulder", "elbow"))
    }
    order = task.spec.mirrors()[0].order[-12:] - (task.observations.shape[1] - 12)
    swapped = [
        name.replace("left", "other").replace("right", "left").replace("other", "right")
        for name in names
    ]
    assert names[order].tolist() == swapped


def test_the_fused_inputs_of_another_body_are_the_plain_ones():
    problem, ids = problem_for(**ANY_BODY, terrain="flights"), np.arange(5)
    problem.assets.character = random_body(np.random.default_rng(0), "cartoon")
    tasks = problem.task(5), problem.task(5, fused=True)
    for task in tasks:
        task.reset(ids, np.random.default_rng(0))
        task.advance(ids, *task.reference.ahead(ids, 0.5), np.zeros((5, 15), bool))
    assert tasks[0].observe(ids)[:, -33:].any()
    assert tasks[1].observe(ids) == pytest.approx(tasks[0].observe(ids), abs=2e-4)


@pytest.fixture
def excerpts():
    save_frames(walk := stock_clip(), file := Path("store/walk.npy").absolute())
    write_excerpts(
        [Excerpt(file, 0, len(walk.times), 1.0, STAIRS, True)], file.with_name("list.json")
    )
    return file.with_name("list.json")


def test_a_stored_excerpt_is_the_clip(excerpts):
    (excerpt,) = read_excerpts(excerpts)
    part, walk = excerpt._replace(first=5, last=9).motion(), stock_clip()
    assert part.times == pytest.approx(walk.times[5:9] - walk.times[5], abs=1e-6)
    assert part.poses[:, 3:] == pytest.approx(walk.poses[5:9, 3:], abs=1e-6)
    with pytest.raises(InputError, match=r"walk\.npy: has no clip in frames 99"):
        excerpt._replace(first=99, last=105).motion()
    excerpt.file.write_bytes(excerpt.file.read_bytes()[:200])
    with pytest.raises(InputError, match=r"walk\.npy: cannot be read"):
        excerpt.motion()


def test_a_list_of_version_1_opens():
    Path("list.json").write_text(
        '{"Version": 1, "Excerpts": [{"File": "a/b.npy", "First": 3, "Last": 9, "Weight": 0.5, '
        '"Ground": "rough", "Loop": false}]}'
    )
    assert read_excerpts(Path("list.json")) == [Excerpt(Path("a/b.npy"), 3, 9, 0.5, "rough")]


def test_the_mixture_changes_its_bodies_only_between_episodes(excerpts, monkeypatch):
    monkeypatch.setattr(mixed_env, "PART_ROWS", 4)
    monkeypatch.setattr(mixed_env, "PART_STEPS", 6)
    flags = {"excerpts": excerpts, "height_scan": STEPS, "other_body_share": 1, "hit_share": 0}
    env = problem_for(**ANY_BODY, **flags, terrain_share=0).training_env(10, "vector")
    ids, random, shapes = np.arange(10), np.random.default_rng(0), set()
    observations = env.reset(ids, random)
    for _ in range(20):
        before = observations[:, 353:373].copy()
        observations, rewards, ends = env.step(np.zeros((10, 28)), ids)
        assert (observations[:, 353:373] == before).all() and rewards.max() > 0.3
        observations = env.reset(ids[ends != End.RUNNING], random)
        assert (observations[:, 353:373] == before)[ends == End.RUNNING].all()
        assert len(np.unique(observations[:, 353])) == 3
        shapes |= set(observations[:, 353].tolist())
    assert len(shapes) >= 9 and env.tally.terms[-1] == 200

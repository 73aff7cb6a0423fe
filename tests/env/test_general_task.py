"""What a general policy sees and is paid for."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.editing import mirror
from deepmimic.anim.motion import save_motion
from deepmimic.anim.pose_changes import changes, turned
from deepmimic.evaluation.motion_quality import MotionQuality
from deepmimic.models.model_file import load_model
from support.helpers import ONE, problem_for, small_agent, small_run, stock_clip

GENERAL = {"observation_coding": "general-v1", "action_coding": "offset-v1", "max_drift": 0.4}
NO_CONTACT = np.zeros((1, 15), bool)


def standing_task():
    task = problem_for(
        motion_file="humanoid3d_stand.txt", fidelity_weights=[1, 1, 1, 1], **GENERAL
    ).task(1)
    task.reset(ONE, np.random.default_rng(0))
    return task


@pytest.mark.parametrize("skill", ["walk", "getup_faceup", "backflip"])
def test_the_inputs_do_not_depend_on_place_or_heading(skill):
    task, random = problem_for(skill, **GENERAL).task(1), np.random.default_rng(0)
    task.reset(ONE, random, np.array([0.1]))
    pose, velocity, seen = (
        task.state.pose.copy(),
        task.state.velocity.copy(),
        task.observe(ONE).copy(),
    )
    pose = turned(pose, math.pi) + np.r_[5, 0, -3, np.zeros(40)]
    velocity[0, [0, 2, 3, 5]] *= -1
    task.take_over(ONE, pose, velocity, random)
    assert task.observe(ONE) == pytest.approx(seen, abs=1e-4)


def test_the_fidelity_terms_of_a_gliding_character():
    task = standing_task()
    pose, velocity = task.reference.state.pose.copy(), np.zeros((1, 34))
    pose[0, 0] += 0.15
    velocity[0, 2] = 0.3
    task.advance(ONE, pose, velocity, NO_CONTACT)
    terms = [
        task.reward.by_name()[name][0] for name in ("bodies", "body_velocity", "planted", "path")
    ]
    assert terms == pytest.approx(np.exp([0, -0.3 / 0.6, -2 * 0.3 / 0.35, -0.15 / 0.3]), abs=1e-6)


def test_the_reference_is_dragged_only_beyond_max_drift():
    task = standing_task()
    for place, wanted in [(0.3, 0), (1.0, 0.6), (0.7, 0.6)]:
        pose = task.state.pose.copy()
        pose[0, 0] = place
        task.follow(ONE, pose, task.state.velocity)
        assert task.reference.state.pose[0, 0] == pytest.approx(wanted)


def test_jitter_and_slide_of_a_shaking_character():
    task = standing_task()
    quality, pose = MotionQuality(task), task.state.pose.copy()
    for step in range(9):
        pose[0, 0] = 0.002 * (step % 2)
        task.advance(ONE, pose, task.state.velocity, NO_CONTACT)
        quality.add(ONE)
    assert quality.figures() == pytest.approx({"jitter": 4, "slide": 0.06})


def test_a_symmetric_policy_performs_a_mirrored_clip_as_a_mirror_image(humanoid):
    clip = replace(stock_clip("kick"), name="kick")
    save_motion(mirror(humanoid, clip), Path("image.txt"))
    flags = small_run(**GENERAL, engine="vector", max_samples=512)
    small_agent(
        Symmetric=True, ActorNet=[15, 8], TestEpisodes=0, NormalizerSamples=0, ActorStepsize=0.01
    )
    model, targets = deepmimic.train(**flags).model_file, []
    for name in ("humanoid3d_kick.txt", "image.txt"):
        controller = deepmimic.load_controller(model, motion_file=name)
        controller.reset(0.51)
        pose, velocity = controller.reference_state()
        targets.append(np.r_[pose[:7], controller.act(pose, 0.5 * velocity)])
    assert np.abs(load_model(model).policy.actor.kernels[-1]).max() > 0.02
    image = mirror(humanoid, replace(clip, poses=np.array(targets[:1]))).poses
    assert changes(humanoid, image, np.array(targets[1:])) == pytest.approx(0, abs=1e-3)

"""Braces, against hand-worked statics and motion."""

import numpy as np
import pytest

from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.pose_changes import changes, moved
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.course import Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.variation import no_variation
from deepmimic.physics.world import World

ROW = np.arange(1)


def limp_engine(character, pose, gravity):
    physics = Physics(gravity=gravity)
    engine = VectorEngine(World(character, physics, Courses(Terrain(), 1), varied=True), 1)
    plain = no_variation(character, physics, 1)
    engine.vary(ROW, plain._replace(stiffness=0 * plain.stiffness, damping=0 * plain.damping))
    engine.set_state(ROW, pose[None], np.zeros((1, character.velocity_size)))
    return engine


def test_a_braced_joint_sags_by_its_load_over_its_stiffness(humanoid):
    pose = lifted(humanoid, zero_pose(humanoid)[None])[0]
    elbow = humanoid.body_id("right_elbow")
    pose[humanoid.skeleton.pose_index[elbow]] = np.pi / 2
    engine = limp_engine(humanoid, pose, 9.8)
    stiffness = np.where(np.array(humanoid.driven) == elbow, 50.0, 5000.0)
    for _ in range(60):
        engine.brace(ROW, stiffness, pose, np.zeros(humanoid.velocity_size))
        engine.step(pose[None, 7:], ROW)
    load = 9.8 * (1.0 * 0.12 + 0.5 * 0.259)  # The forearm and the hand, held level.
    sag = np.pi / 2 - engine.pose[0, humanoid.skeleton.pose_index[elbow]]
    assert sag == pytest.approx(load / 50, rel=0.03) and engine.pose[0, 1] > pose[1] - 0.005


def test_braces_follow_a_moving_pose_without_lag(humanoid):
    pose, velocity = zero_pose(humanoid), np.zeros(humanoid.velocity_size)
    pose[1] = 3
    shoulder, elbow = (
        humanoid.skeleton.velocity_index[humanoid.body_id(name)]
        for name in ("left_shoulder", "left_elbow")
    )
    velocity[shoulder : shoulder + 3], velocity[elbow] = (2, 1, 3), 4
    engine = limp_engine(humanoid, pose, 0.0)
    for _ in range(10):
        engine.brace(ROW, np.full(len(humanoid.driven), 3000.0), pose, velocity)
        engine.step(pose[None, 7:], ROW)
        pose = moved(humanoid, pose[None], velocity[None] / 30)[0]
    assert np.abs(changes(humanoid, engine.pose, pose[None])[0, 6:]).max() < 0.01

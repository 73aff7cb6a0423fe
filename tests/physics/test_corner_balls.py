"""Feet on PyBullet's height fields, which are sheets with no thickness."""

import contextlib
from dataclasses import replace

import numpy as np
import pybullet
import pytest

import deepmimic
from deepmimic.anim.character import Shape
from deepmimic.control.scene_ground import client_id
from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletClient
from deepmimic.physics.engines.bullet.corner_balls import INSET, with_corner_balls
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.physics.variation import no_variation
from support.game_scene import GameScene

FEET = [5, 11]


@pytest.fixture
def scene():
    controller = deepmimic.load_controller("run_humanoid3d_walk_args.txt", up_axis="z")
    with contextlib.closing(GameScene(controller, bumps=0.03)) as scene:
        yield scene


def test_feet_that_land_hard_stay_on_top_of_a_height_field(scene):
    pose, velocity = scene.character.state()
    ground, random = deepmimic.RayHeights(scene.client, "z"), np.random.default_rng(0)
    velocity[:], velocity[2], heights = 0, -3, []
    for place in random.uniform(-5, 5, (20, 2)):
        scene.character.put(np.r_[place, pose[2:]], velocity)
        for _ in range(60):
            scene.character.drive(pose[7:])
            scene.client.stepSimulation()
            states = scene.client.getLinkStates(scene.character.id, FEET)
            feet = np.array([state[0] for state in states])
            heights += [*(feet[:, 2] - ground(feet[:, :2]))]
    assert min(heights) > 0.01  # Of a foot's centre, which is 2.75 cm above its sole.


def test_the_balls_change_no_inertia(scene, humanoid):
    client = BulletClient(client_id(scene.client))
    variation = no_variation(humanoid, STOCK_PHYSICS, 1)
    variation.mass[:] = 1.5
    plain, balled = BulletBody(client, humanoid), BulletBody(client, humanoid, on_triangles=True)

    def inertias(body):
        return np.array([scene.client.getDynamicsInfo(body.id, link)[2] for link in body.links])

    kinds = [shape[2] for shape in scene.client.getCollisionShapeData(balled.id, FEET[0])]
    assert kinds == [pybullet.GEOM_BOX, *[pybullet.GEOM_SPHERE] * 4]
    assert inertias(balled) == pytest.approx(inertias(plain), rel=1e-9)
    for body in (plain, balled):
        body.vary(variation, 0)
    assert inertias(balled) == pytest.approx(inertias(plain), rel=1e-9)


def test_the_balls_lie_in_the_corners_of_a_turned_box(humanoid):
    foot = humanoid.bodies[FEET[0]]
    quarter_about_y = (0.5**0.5, 0, 0.5**0.5, 0)
    box = Shape("box", 0, (0.1, 0.03, 0.05), (1, 2, 3), quarter_about_y)
    _, *balls = with_corner_balls(replace(foot, shapes=(box,))).shapes
    assert [ball.radius for ball in balls] == pytest.approx([0.03 - INSET] * 4)
    places = {tuple(np.round(ball.position, 9)) for ball in balls}
    assert places == {(x, 2, z) for x in (0.98, 1.02) for z in (2.93, 3.07)}

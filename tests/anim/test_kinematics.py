import numpy as np
import pytest

from deepmimic.anim.kinematics import (
    ANGULAR,
    CENTER,
    JOINT,
    LINEAR,
    ROTATION,
    clearances,
    empty_state,
    place_bodies,
)
from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletWorld
from support.helpers import ONE, random_state, stock_link_states


def placed(character, pose, velocity):
    state = empty_state(character, 1)
    state.pose[0], state.velocity[0] = pose, velocity
    place_bodies(character.skeleton, state, ONE)
    return state


@pytest.mark.parametrize("seed", range(3))
def test_kinematics_match_pybullet(humanoid, seed):
    pose, velocity = random_state(humanoid, np.random.default_rng(seed))
    bodies, links = placed(humanoid, pose, velocity).bodies[0], stock_link_states(pose, velocity)
    for column, item in ((CENTER, 0), (JOINT, 4), (LINEAR, 6), (ANGULAR, 7)):
        assert bodies[:, column : column + 3] == pytest.approx(links[item], abs=1e-5)
    alignment = np.sum(bodies[:, ROTATION : ROTATION + 4] * np.roll(links[1], 1, axis=1), axis=1)
    assert np.abs(alignment) == pytest.approx(1)


def test_clearances_match_pybullet(humanoid):
    scene = BulletWorld()
    body, random = BulletBody(scene, humanoid), np.random.default_rng(0)
    for _ in range(10):
        pose, velocity = random_state(humanoid, random)
        body.put(pose, velocity)
        distances = {
            point[3]: point[8]
            for point in scene.call("getClosestPoints", body.id, scene.ground, 10)
        }
        ours = clearances(humanoid.skeleton, placed(humanoid, pose, velocity), ONE)[0]
        assert ours == pytest.approx([distances[link] for link in range(15)], abs=1.1e-3)
    scene.close()

"""Environments and controllers copy, pickle, build in threads and free their clients."""

import copy
import pickle
import sys
from functools import partial
from pathlib import Path

import gym
import gymnasium
import numpy as np
import pybullet
import pytest

import deepmimic
from support.helpers import run

WALK = "DeepMimicWalk-v0"
MAKERS = {
    "pybullet": partial(gymnasium.make, WALK),
    "vector": partial(gymnasium.make, WALK, engine="vector"),
    "goal": partial(gymnasium.make, "DeepMimicStrike-v0"),
    "classic": partial(gymnasium.make, "HumanoidDeepMimicWalkBulletEnv-v1"),
    "gym": partial(gym.make, WALK),
    "batch": partial(gymnasium.make_vec, WALK, 2),
    "vector batch": partial(gymnasium.make_vec, WALK, 3, engine="vector"),
    "reach": partial(gymnasium.make, "DeepMimicReach-v0"),
}


def python(code):
    return run(sys.executable, "-c", code).stdout


def started(maker):
    env = maker()
    env.reset(seed=0)
    for _ in range(3):
        env.step(np.zeros(env.action_space.shape, np.float32))
    return env


def future(env):
    steps = [env.step(np.full(env.action_space.shape, 0.02, np.float32))[:2] for _ in range(2)]
    return steps, env.reset()[0]


def clients():
    return {client for client in range(1024) if pybullet.isConnected(client)}


@pytest.mark.parametrize("name", MAKERS)
def test_a_copy_is_independent_and_goes_on_alike(name):
    env = started(MAKERS[name])
    twin = copy.deepcopy(env)
    expected = future(twin)
    twin.close()
    np.testing.assert_equal(future(env), expected)


def test_pickles_go_on_in_another_process():
    envs = [started(maker) for maker in MAKERS.values()]
    drivers = [
        deepmimic.load_controller("humanoid3d_walk.npz"),
        deepmimic.load_skills(["walk", "run"]),
    ]
    state = drivers[0].reference_state()
    for driver in drivers:
        driver.act(*state)
    Path("in").write_bytes(pickle.dumps((future, envs, drivers, state)))
    python(
        "import pickle\n"
        "future, envs, drivers, state = pickle.load(open('in', 'rb'))\n"
        "results = [future(env) for env in envs], [driver.act(*state) for driver in drivers]\n"
        "open('out', 'wb').write(pickle.dumps(results))"
    )
    futures, targets = pickle.loads(Path("out").read_bytes())
    np.testing.assert_equal(futures, [future(env) for env in envs])
    np.testing.assert_equal(targets, [copy.deepcopy(driver).act(*state) for driver in drivers])


@pytest.mark.parametrize("name", ["pybullet", "gym", "batch", "reach"])
def test_dropping_an_environment_frees_its_clients(name):
    before, env = clients(), started(MAKERS[name])
    own = clients() - before
    assert own
    del env
    assert not own & clients()


def test_a_make_that_raises_keeps_no_client():
    before = clients()
    with pytest.raises(deepmimic.InputError):
        gymnasium.make(WALK, reward_weights=[1, 2])
    assert clients() <= before


@pytest.mark.parametrize("name", ["pybullet", "reach"])
def test_a_closed_environment_never_reaches_the_next_owner_of_its_id(name):
    env = started(MAKERS[name])
    env.close()
    other = started(MAKERS[name])
    for closed in (env, copy.deepcopy(env)):
        with pytest.raises(pybullet.error):
            future(closed)
        closed.close()
    np.testing.assert_equal(future(other), future(started(MAKERS[name])))


def test_a_client_that_the_user_replaced_is_left_alone():
    before, env = clients(), MAKERS["pybullet"]()
    (client,) = clients() - before
    pybullet.disconnect(client)
    assert pybullet.connect(pybullet.DIRECT) == client
    del env
    assert pybullet.isConnected(client)
    pybullet.disconnect(client)


def test_building_in_threads_leaves_output_and_warnings_alone():
    output = python(
        "import deepmimic, gymnasium, warnings\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        f"ids = [{WALK!r}, 'DeepMimicReach-v0'] * 4\n"
        "list(ThreadPoolExecutor(4).map(lambda name: gymnasium.make(name).reset(), ids))\n"
        "print('hello', ('ignore', None, Warning, None, 0) in warnings.filters)"
    )
    assert output == "hello False\n"


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_in_other_processes_match_those_in_this_one(context):
    options = {"vectorization_mode": "async", "vector_kwargs": {"context": context}}
    here = started(partial(gymnasium.make_vec, WALK, 2, vectorization_mode="sync"))
    there = started(partial(gymnasium.make_vec, WALK, 2, **options))
    np.testing.assert_equal(future(there), future(here))
    there.close()

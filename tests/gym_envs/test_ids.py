import sys

import gym
import gymnasium
import numpy as np
import pytest
from gym.utils.env_checker import check_env as check_gym_env
from gymnasium.utils.env_checker import check_env

import deepmimic
from deepmimic.gym_envs.reach import WIDTH
from deepmimic.gym_envs.registration import COURSES
from deepmimic.models.model_file import load_model
from deepmimic.util.resources import find
from support.helpers import run

OLD_WALK = "HumanoidDeepMimicWalkBulletEnv-v1"
IDS = [name for name in gym.envs.registry if "DeepMimic" in name and name != "DeepMimic-v0"]
ADDED_SIZES = {"DeepMimicHeading-v0": 3, "DeepMimicTarget-v0": 4, "DeepMimicStrike-v0": 7}
ADDED_SIZES |= {f"DeepMimic{name.title()}-v0": 105 + 2 for name in COURSES} | {
    "DeepMimicThrow-v0": 5
}
pytestmark = pytest.mark.filterwarnings("ignore:.*symmetric and normalized")


@pytest.mark.parametrize("name", IDS)
def test_ids_pass_both_checkers(name, monkeypatch):
    monkeypatch.setattr(np, "bool8", np.bool_, raising=False)  # Gym's checker predates NumPy 2.
    for library, check in ((gymnasium, check_env), (gym, check_gym_env)):
        with library.make(name) as env:
            check(env.unwrapped, skip_render_check=True)
            assert (env.observation_space.shape, env.action_space.shape) == (
                ((197,), (36,)) if "Bullet" in name else ((340 + ADDED_SIZES.get(name, 0),), (28,))
            )


def test_the_arm_passes_the_checker():
    with gymnasium.make("DeepMimicReach-v0") as env:
        check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize("library", [gym, gymnasium])
def test_a_seed_repeats_a_whole_episode(library):
    def episode(seed):
        observations, done = [env.reset(seed=seed)[0]], False
        while not done:
            observation, _, done, truncated, info = env.step(np.zeros(28))
            assert not truncated
            assert 0 < info["reward_pose"] <= 1
            observations.append(observation)
        return np.array(observations).tobytes()

    with library.make("DeepMimic-v0", motion_file="humanoid3d_run.txt") as env:
        assert episode(1) != episode(2)
        assert episode(1) == episode(1)


def test_a_time_limit_truncates():
    with gymnasium.make("DeepMimicWalk-v0", time_lim_max=0.1) as env:
        env.reset(seed=0)
        assert [env.step(np.zeros(28))[2:4] for _ in range(3)] == [(False, False)] * 2 + [
            (False, True)
        ]
        with pytest.raises(deepmimic.InputError, match="shape"):
            env.step(np.zeros(36))


def test_the_published_policy_walks_in_the_old_id():
    policy = load_model(find("humanoid3d_walk.ckpt", "policies")).policy
    with gym.make(
        OLD_WALK, test_mode=True, rescale_actions=False, rescale_observations=False
    ) as env:
        observation, _ = env.reset()
        assert observation[0] == 0
        for _ in range(60):
            observation, _, terminated, _, _ = env.step(policy.act(observation[None])[0])
            assert not terminated
    with gym.make(OLD_WALK, test_mode=True, time_step=1 / 480) as env:
        assert env.reset()[0][0] == -1
        assert env.step(np.zeros(36))[1] > 0.3


def test_pictures_show_the_character():
    with gymnasium.make("DeepMimicWalk-v0", render_mode="rgb_array") as env:
        env.reset(seed=0)
        picture = env.render().astype(int)
    assert picture.shape == (400, 640, 3)
    assert (picture[..., 0] - picture[..., 2] > 60).sum() > 3000


def test_using_a_policy_or_an_id_is_quiet_and_light():
    program = """
import sys, deepmimic, gym
env = gym.make("DeepMimicWalk-v0"); env.reset(); env.step(env.action_space.sample())
controller = deepmimic.load_controller("run_humanoid3d_walk_args.txt")
controller.act(*controller.reference_state())
print({"tensorflow", "mpi4py"} & set(sys.modules))
"""
    result = run(sys.executable, "-c", program)
    assert result.stdout == "set()\n"
    assert all(line.startswith("Compiling") for line in result.stderr.splitlines())


def test_the_vector_env_steps_like_single_ones():
    envs = gymnasium.make_vec("DeepMimicWalk-v0", num_envs=WIDTH + 3, engine="vector")
    assert not isinstance(envs, gymnasium.vector.SyncVectorEnv)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    first, _ = envs.reset(seed=0, options={"phase": 0.2})
    with gymnasium.make("DeepMimicWalk-v0") as single:
        assert single.reset(options={"phase": 0.2})[0] == pytest.approx(first[-1])
        for _ in range(100):
            observations, rewards, terminated, truncated, info = envs.step(
                np.zeros(envs.action_space.shape)
            )
            _, reward, done, _, single_info = single.step(np.zeros(28))
            assert observations in envs.observation_space
            assert (rewards[-1], info["reward_pose"][0]) == pytest.approx(
                (reward, single_info["reward_pose"]), abs=0.01
            )
            assert (terminated == done).all()
            if done:
                break
    # The step after an end only resets.
    observations, rewards, terminated, truncated, _ = envs.step(np.zeros(envs.action_space.shape))
    assert not (rewards.any() or terminated.any() or truncated.any())
    assert len(set(observations[:, 0])) == envs.num_envs
    envs.close()

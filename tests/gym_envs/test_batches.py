"""What the ids tell a learner of one's own, and the batch beside Gymnasium's `sync` one."""

import gymnasium
import numpy as np
import pytest

import deepmimic
from support.helpers import ONE, WALK, stock_clip

WALK_ID, STILL = "DeepMimicWalk-v0", np.zeros((3, 28))


def batches(**options):
    return [
        gymnasium.make_vec(WALK_ID, 3, mode, **options) for mode in ("vector_entry_point", "sync")
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_body_gap": 9}, "fall"),
        ({"max_body_gap": 0.01}, "astray"),
        ({"time_lim_max": 0.1}, "time_limit"),
        ({"motion_file": "humanoid3d_kick.txt"}, "clip_end"),
    ],
)
def test_info_has_the_pose_the_reference_and_why_an_episode_ended(options, reason):
    with gymnasium.make(WALK_ID, **options) as env:
        _, info = env.reset(options={"phase": 0.9 * (reason == "clip_end")})
        assert reason == "clip_end" or info["reference_pose"] == pytest.approx(
            stock_clip().poses[0]
        )
        ended = False
        while not ended:
            assert not info.get("end")
            observation, _, terminated, truncated, info = env.step(np.zeros(28))
            ended = terminated or truncated
        assert info["end"] == reason and info["velocity"].shape == info[
            "reference_velocity"
        ].shape == (34,)
        assert info["reference_pose"][1] - info["pose"][1] == pytest.approx(
            observation[237], abs=1e-6
        )


def test_seeds_masks_and_step_limits_act_as_in_sync_mode():
    results = []
    for batch in batches(max_episode_steps=2):
        first, _ = batch.reset(seed=[1, 2, 3])
        batch.step(STILL)
        masked, info = batch.reset(options={"reset_mask": np.array([True, False, False])})
        steps = [batch.step(STILL) for _ in range(3)]
        results.append(
            [
                first,
                masked,
                info["_pose"],
                *(part for step in steps for part in step[:4]),
                steps[1][4]["pose"],
            ]
        )
        assert steps[0][3].tolist() == [False, True, True]
        batch.close()
    for ours, theirs in zip(*results, strict=True):
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("time_step", [1 / 50, 1 / 480, 0.002])
def test_the_old_ids_keep_one_clock(time_step):
    with gymnasium.make(
        "HumanoidDeepMimicWalkBulletEnv-v1", time_step=time_step, test_mode=True
    ) as env:
        env.reset()
        inner = env.unwrapped._env
        inner.engine.set_state(ONE, inner.engine.pose + np.eye(43)[1], 0 * inner.engine.velocity)
        inner.engine.step(inner.engine.pose[:, 7:].copy(), ONE)
        assert inner.engine.velocity[0, 1] == pytest.approx(-9.8 / 30, abs=1e-3)


def test_stable_baselines3_trains_on_the_batch():
    baselines = pytest.importorskip("stable_baselines3")
    env = deepmimic.SB3Env(WALK_ID, 3, action_bound=2, time_lim_max=0.07, engine="vector")
    plain = gymnasium.make_vec(WALK_ID, 3, time_lim_max=0.07, engine="vector")
    env.seed(4)
    assert (env.reset() == plain.reset(seed=4)[0]).all()
    total = 0
    for _ in range(2):
        observations, rewards, ended, infos = env.step(STILL + 0.1)
        final, expected, *_ = plain.step(STILL + 0.05)
        total += expected[1]
    assert (infos[1]["episode"]["r"], infos[1]["episode"]["l"]) == (pytest.approx(total), 2)
    assert ended.all() and infos[1]["TimeLimit.truncated"] and rewards == pytest.approx(expected)
    assert (infos[1]["terminal_observation"] == final[1]).all() and (
        observations == plain.step(STILL)[0]
    ).all()
    model = baselines.PPO("MlpPolicy", env, n_steps=8, batch_size=24, n_epochs=1).learn(48)
    assert {episode["l"] for episode in model.ep_info_buffer} == {2}
    flags = {"motion_file": WALK, "episodes": 2, "seconds": 0.2, "pushes": False}
    assert (
        deepmimic.evaluate(
            policy=lambda rows: model.predict(rows, deterministic=True)[0] / 2, **flags
        )["return"]
        > 0.5
    )

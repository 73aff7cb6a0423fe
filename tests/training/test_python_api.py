"""`deepmimic.train`, with users' rewards and callbacks."""

import contextlib
import signal
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.env.tasks.user_functions import local_functions
from deepmimic.models.model_file import load_model
from deepmimic.util.errors import InputError
from support.helpers import (
    DEEPMIMIC,
    ONE,
    actor_of,
    mpiexec,
    problem_for,
    replay_problem,
    run,
    small_agent,
    small_run,
    stock_link_states,
)
from support.runs import check_logs_are_whole, rows

WORKERS = pytest.mark.parametrize("workers", [1, 2])


def calm(step):
    return np.exp(-np.square(step.action - step.previous_action).mean(axis=1))


@WORKERS
def test_train_and_the_command_give_equal_weights(workers):
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    runs = [
        deepmimic.train(**small_run(num_workers=workers, rand_seed=seed, output_path=seed))
        for seed in (1, 2)
    ]
    run(
        *DEEPMIMIC,
        "train",
        *small_agent(TestEpisodes=0),
        "--max_samples",
        128,
        "--num_workers",
        workers,
        "--rand_seed",
        2,
    )
    assert (actor_of(runs[1].model_file) == actor_of("output")).all() and (
        actor_of(runs[0]) != actor_of("output")
    ).any()
    assert runs[0].history["Samples"].tolist() == [64, 128] and not runs[0].stopped
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"max_sample": 3}, r"train: unknown key --max_sample\. Did you mean --max_samples"),
        ({"num_workers": 2, "num_envs": 1}, "must give each of the 2 workers"),
        ({"rewards": {"calm": calm}}, r"calm must be \(weight, function\)"),
        ({"rewards": {"calm": (-1, calm)}}, "a weight of 0 or more"),
        ({"rewards": {"pose": (1, calm)}}, "pose is one of ours"),
        ({"rewards": {"a,b": (1, calm)}}, "letters, digits"),
        (
            {"rewards": {"calm": (1, calm)}, "scene": "imitate_amp", "agent_files": None},
            "takes no `rewards`",
        ),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_bad_keywords_raise_before_anything_is_written(flags, message):
    with pytest.raises(InputError, match=message):
        deepmimic.train(**small_run(**flags))
    assert not Path("output").exists()


@WORKERS
def test_a_callback_sees_every_row_and_stops_the_run(workers):
    seen = []

    def on_row(row):
        seen.append(row)
        return len(seen) == 2

    result = deepmimic.train(**small_run(max_samples=10**5, num_workers=workers), callback=on_row)
    assert (
        result.stopped
        and [row["Samples"] for row in seen] == [64, 128] == result.history["Samples"].tolist()
    )
    assert seen[0].keys() == result.history.keys()
    check_logs_are_whole()


@pytest.mark.parametrize("engine", ["pybullet", "vector"])
def test_a_step_record_holds_what_happened(engine):
    steps = []

    def quarter(step):
        steps.append(step)
        return np.full(step.count, 0.25)

    problem = ClipSetup(
        problem_for(action_coding="offset-v1").config, local_functions({"quarter": (3, quarter)})
    )
    with contextlib.closing(problem.env(3, engine)) as env:
        env.reset(np.arange(3), np.random.default_rng(0), np.full(3, 0.1))
        for size in (0.01, 0.02):
            rewards = env.step(np.full((3, 28), size), np.array([0, 2])).rewards
        standard = env.task.reward.terms[2, :5] @ [0.5, 0.05, 0.15, 0.2, 0.1]
        assert rewards[2] == pytest.approx((standard + 3 * 0.25) / 4)
        first, last = steps
        links = stock_link_states(env.engine.pose[2], env.engine.velocity[2])
        assert last.count == 2 and last.character.body("right_wrist")[1] == pytest.approx(
            links[0][8], abs=1e-5
        )
        assert last.character.body_velocity(8)[1] == pytest.approx(links[6][8], abs=1e-4)
        assert (
            (first.previous_action == 0).all()
            and (last.previous_action == 0.01).all()
            and (last.action == 0.02).all()
        )
        assert last.reference.pose[1] == pytest.approx(env.task.reference.state.pose[2])
        assert (last.seconds[0], last.phase[0]) == pytest.approx(
            (2 / 30, 0.1 + 2 / 30 / 1.2666), abs=1e-4
        )
        assert last.touching("right_ankle").all() and not last.touching("neck").any()
        with pytest.raises(ValueError, match="read-only"):
            last.action[0] = 0
        env.set_mode(True)
        rewards = env.step(np.zeros((3, 28)), ONE).rewards
        assert len(steps) == 2 and rewards[0] == pytest.approx(
            env.task.reward.terms[0, :5] @ [0.5, 0.05, 0.15, 0.2, 0.1]
        )


@WORKERS
def test_a_reward_changes_what_the_character_does(workers):
    def bend(step):
        """Of the right elbow, beyond the clip's."""
        return (0.5 + (step.character.pose[:, 28] - step.reference.pose[:, 28]) / 4).clip(0, 1)

    small_agent(
        Discount=0.3, BatchSize=512, MiniBatchSize=128, ActorStepsize=0.002, IntOutputIters=100
    )
    flags = {
        "agent_files": "agent.json",
        "engine": "vector",
        "max_samples": 15_000,
        "num_workers": workers,
    }

    def elbow_gap(trained):
        env, ids = replay_problem(model_files=trained).test_env(16, "vector"), np.arange(16)
        policy = load_model(trained.model_file).policy
        observations = env.reset(ids, np.random.default_rng(0))
        for _ in range(10):
            observations = env.step(policy.act(observations), ids).observations
        return np.mean(env.task.state.pose[:, 28] - env.task.reference.state.pose[:, 28])

    plain = deepmimic.train("train_humanoid3d_walk_args.txt", output_path="plain", **flags)
    result = deepmimic.train("train_humanoid3d_walk_args.txt", rewards={"bend": (9, bend)}, **flags)
    assert elbow_gap(result) > max(elbow_gap(plain), 0) + 0.3
    assert result.history["Reward_bend"][-1] > result.history["Reward_bend"][0] + 0.05
    assert {f"Reward_{name}" for name in REWARD_TERMS} < result.history.keys()
    assert len(set(result.history["Test_Score"])) >= 7


@pytest.mark.parametrize(
    ("answer", "kind", "message", "workers"),
    [
        (
            lambda step: np.full(step.count, np.nan),
            InputError,
            r"reward mine \(faulty\) gave NaN",
            2,
        ),
        (lambda step: np.full(step.count, -0.5), InputError, r"gave -0\.5, not 0 to 1", 1),
        (lambda step: None, InputError, "gave None, not the shape", 1),
        (lambda step: 1 / 0, ZeroDivisionError, "division", 1),
        (lambda step: 1 / 0, ZeroDivisionError, "division", 2),
    ],
)
def test_a_faulty_reward_is_named_and_the_run_is_saved(answer, kind, message, workers):
    def faulty(step):
        return answer(step) if len(rows()) == 2 else calm(step)

    with pytest.raises(kind, match=message):
        deepmimic.train(
            **small_run(max_samples=1000, num_workers=workers), rewards={"mine": (1, faulty)}
        )
    assert load_model(Path("output")).record["samples"] == 128
    with pytest.raises(InputError, match=r"trained with the rewards \{'mine': 1.0\}"):
        deepmimic.train(resume=True)
    resumed = deepmimic.train(
        resume=True, rewards={"mine": (1, calm)}, max_samples=192, num_workers=1
    )
    assert resumed.history["Samples"].tolist() == [64, 128, 192]


@pytest.mark.parametrize("method", ["reward", "observe"])
def test_a_goal_that_gives_nan_is_named(method, monkeypatch):
    from examples.crouch import Crouch

    sound = getattr(Crouch, method)
    monkeypatch.setattr(Crouch, method, lambda self: sound(self) * np.nan)
    with pytest.raises(InputError, match=f"Crouch.{method} gave NaN"):
        deepmimic.train(**small_run(goal="examples.crouch:Crouch"))


def test_a_script_under_mpiexec_matches_launched_workers():
    flags = small_run()
    script = f"import deepmimic; deepmimic.train(**{flags!r}, rewards={{'a': (1, lambda step: step.phase)}})"
    mpiexec(2, "-c", script)
    launched = deepmimic.train(
        **flags, rewards={"a": (1, lambda step: step.phase)}, num_workers=2, output_path="b"
    )
    assert (actor_of(launched) == actor_of("output")).all()


def test_ctrl_c_saves_and_then_interrupts_the_script():
    with pytest.raises(KeyboardInterrupt):
        deepmimic.train(
            **small_run(max_samples=10**5), callback=lambda row: signal.raise_signal(signal.SIGINT)
        )
    assert load_model(Path("output")).record["samples"] == 64


def test_batches_grow_up_to_their_limit():
    flags = small_run(max_samples=900)
    small_agent(TestEpisodes=0, BatchGrowthSamples=128, MaxBatchGrowth=3)
    samples = deepmimic.train(**flags).history["Samples"]
    assert np.diff(samples, prepend=0)[:6].tolist() == [64, 64, 128, 192, 192, 192]

"""`observations=` and `endings=`."""

import numpy as np
import pytest

import deepmimic
from deepmimic.control.loading import policy_problem
from deepmimic.env.tasks.user_functions import local_functions
from deepmimic.models.model_file import load_model
from support.helpers import ONE, actor_of, small_run

OBSERVATIONS = {
    "height": lambda step: step.character.position[:, 1],
    "clock": lambda step: np.c_[step.seconds, step.phase],
}
BRIEF = {"episodes": 2, "seconds": 0.3, "pushes": False}


@pytest.mark.parametrize("workers", [1, 2])
def test_they_shape_training_and_evaluation(workers):
    endings = {"late": lambda step: step.seconds > 0.12}
    run = deepmimic.train(
        **small_run(num_workers=workers), observations=OBSERVATIONS, endings=endings
    )
    policy = load_model(run.model_file).policy
    assert (
        policy.feature_count
        == load_model(deepmimic.train(**small_run()).model_file).policy.feature_count + 3
    )
    # The clock comes first, by its name. Every episode fails at its fourth step.
    assert 0 < policy.normalizer.mean[-3] < 0.14 and policy.normalizer.mean[-1] > 0.5
    assert run.history["Train_Fall_Rate"][-1] == pytest.approx(30 / 4, rel=0.1)
    scores = deepmimic.evaluate(model_files=run, observations=OBSERVATIONS, **BRIEF)
    reordered = dict(reversed(OBSERVATIONS.items()))
    assert deepmimic.evaluate(model_files=run, observations=reordered, **BRIEF) == scores
    ended = deepmimic.evaluate(model_files=run, observations=OBSERVATIONS, endings=endings, **BRIEF)
    assert (scores["survival"], ended["survival"]) == (1, 0)
    with pytest.raises(
        deepmimic.InputError, match=r"with the observations \['clock', 'height'\], not \[\]"
    ):
        deepmimic.evaluate(model_files=run, **BRIEF)
    with pytest.raises(deepmimic.InputError, match=r"with the endings \['late'\], not \[\]"):
        deepmimic.train(
            resume=True, output_path=run.folder, max_samples=256, observations=OBSERVATIONS
        )


def test_fine_tuning_adds_them_after_a_goals_inputs():
    first = deepmimic.train(**small_run())
    tuned = deepmimic.train(
        **small_run(model_files=first, goal="heading", output_path="tuned"),
        observations=OBSERVATIONS,
    )
    counts = [load_model(run.model_file).policy.feature_count for run in (first, tuned)]
    assert counts[1] == counts[0] + 3 + 3 and len(actor_of(tuned.model_file)) > len(
        actor_of(first.model_file)
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"observations": [len]}, "observations must be like"),
        ({"observations": {"a": 3}}, "a must be a function"),
        ({"observations": {"a": lambda step: 1.0}}, r"the observation a .* not the shape \(1,\)"),
        (
            {"observations": {"a": lambda step: np.zeros((step.count, step.count))}},
            r"not the shape \(4, 1\)",
        ),
        ({"observations": {"a": lambda step: np.nan * step.phase}}, "NaN"),
        ({"endings": {"a": lambda step: step.phase + 0.1}}, "not a truth value"),
    ],
)
def test_a_wrong_answer_is_named(keywords, message):
    with pytest.raises(deepmimic.InputError, match=message):
        deepmimic.train(**small_run(), **keywords)


def test_a_controller_gives_them_what_training_does():
    functions = {
        "observations": OBSERVATIONS | {
            "crate": lambda step: step.objects["crate"].position - step.character.position,
            "other": lambda step: step.partner.body("neck") - step.character.position,
            "last": lambda step: step.action - step.previous_action,
        }
    }  # fmt: skip
    company = {"objects": "crate sphere size=0.3 mass=1 at=1,0,1", "partner": "at=0,2"}
    run = deepmimic.train(**small_run(sync_char_root_pos=False), **company, **functions)
    problem = policy_problem("test", run, None, local_functions(**functions))
    env, policy = problem.test_env(2, "vector"), problem.policy(problem.spec())
    late = {"late": lambda step: step.seconds > 0.09}
    controller = deepmimic.load_controller(run, endings=late, **functions)
    seen = env.reset(ONE, np.random.default_rng(0), np.zeros(1))
    pose, velocity, crate = env.engine.pose, env.engine.velocity, env.task.objects["crate"]
    with pytest.raises(deepmimic.InputError, match=r"call see\('crate'"):
        controller.act(pose[0], velocity[0])
    for step in range(5):
        controller.see("crate", crate.pose[0], crate.velocity[0])
        controller.see("partner", pose[1], velocity[1])
        targets = controller.act(pose[0], velocity[0])
        assert controller._player.inputs[0] == pytest.approx(seen[0], abs=1e-3)
        assert controller.has_ended() == (step >= 3)
        seen = env.step(policy.act(seen), ONE).observations
        assert targets == pytest.approx(env.task.latest_targets[0], abs=1e-3)

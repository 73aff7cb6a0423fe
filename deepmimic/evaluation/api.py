"""`deepmimic.evaluate`, which the command also calls."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.assembly.outside_policies import bounded, to_offsets, v0_config
from deepmimic.assembly.problems import ClipSetup, GymSetup, Problem, open_problem
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Purpose, RunSettings
from deepmimic.config.sources import checked, value_of
from deepmimic.env.tasks.user_functions import (
    StepFunctions,
    UserFunctions,
    checked_result,
    local_functions,
)
from deepmimic.evaluation.push_test import largest_pushes
from deepmimic.evaluation.roaming import score_roaming
from deepmimic.evaluation.scores import Scores, score_in_gym, score_on_clip
from deepmimic.evaluation.whole_clips import score_whole_clips
from deepmimic.interfaces.rollout import Act
from deepmimic.models.run_groups import find_runs, group_runs
from deepmimic.util.arguments import Argument, Arguments, from_values, only, without
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import File
from deepmimic.util.options import Group, boolean, fields_of, number, option, read_options


@dataclass(frozen=True)
class EvalOptions(Group):
    HEADING = "What is measured"

    episodes: int = option(
        32, number(1, 100_000, True), "How many episodes to score (default: 32)."
    )
    seconds: float | None = option(
        None,
        number(0.1, 3600),
        "The length of each episode (default: 20, or that of a goal's trial).",
    )
    pushes: bool | None = option(
        None,
        boolean,
        "Also find the largest pushes that the policy survives. false is quicker (default: true on a plane).",
    )
    whole_clips: bool | None = option(
        None,
        boolean,
        "Also play each clip from start to end, and list the falls (default: true for a general policy).",
    )
    json: bool = option(False, boolean, "Print the scores as one JSON object.")


def _score(problem: Problem, options: EvalOptions, act: Act | None = None) -> dict[str, Any]:
    if isinstance(problem, GymSetup) or problem.config.task.roams:
        kind = "--env" if isinstance(problem, GymSetup) else "--scene roam"
        for key in options.places.keys() & {"seconds", "whole_clips"}:
            raise options.error(key, f"is for a clip, and means nothing with {kind}")
    if isinstance(problem, GymSetup):
        return score_in_gym(problem, act, options.episodes)
    task = problem.config.task
    if task.roams:
        return score_roaming(problem, options.episodes)
    if options.whole_clips and (problem.config.goal.goal or not task.follows_clip):
        raise options.error("whole_clips", "needs a policy that follows its clip, with no goal")
    act = act or problem.policy(problem.spec()).act
    scores = score_on_clip(problem, act, options.episodes, options.seconds)
    pushes = not problem.config.ground.terrain if options.pushes is None else options.pushes
    scores |= largest_pushes(problem, act) if pushes else {}
    by_default = (task.is_general and not problem.config.goal.goal) or problem.config.has_leads
    whole = by_default if options.whole_clips is None else options.whole_clips
    return scores | score_whole_clips(problem, act) if whole else scores


def _score_function(
    arguments: Arguments, options: EvalOptions, policy: Act, functions: UserFunctions | None
) -> Scores:
    if "model_files" in arguments or not callable(policy):
        raise InputError(
            "evaluate: `policy` must be a function, and takes the place of model_files"
        )
    own, arguments = only(arguments, ["rand_seed"]), without(arguments, ["rand_seed"])
    config = (
        resolve(Purpose.ENVIRONMENT, arguments)
        if "env" in arguments
        else v0_config(arguments, for_scoring=True)
    )
    problem = open_problem(replace(config, run=read_options(RunSettings, own)), functions)
    space, on_clip = problem.spec().action, isinstance(problem, ClipSetup)

    def act(observations: Array) -> Array:
        answer = policy(bounded(observations) if on_clip else observations.copy())
        answer = np.reshape(answer, (-1, 1)) if space.choices else answer
        actions = checked_result(
            "evaluate: `policy`", answer, (len(observations), len(space.mean)), slice(None)
        )
        return to_offsets(actions) if on_clip else actions

    return _score(problem, options, act)


def _summary(scores: Mapping[Path, Scores]) -> dict[str, Any]:
    table = {
        name: [own[name] for own in scores.values() if name in own]
        for own in scores.values()
        for name in own
        if name not in ("failures", "motors")
    }
    summary: dict[str, Any] = {}
    for name, values in table.items():
        summary[name] = round(float(np.mean(values)), 4)
        summary[f"{name}_spread"] = round(float(np.std(values, ddof=len(values) > 1)), 4)
    return summary | {"runs": {str(run): own for run, own in scores.items()}}


def run_evaluation(
    arguments: Arguments, policy: Act | None = None, functions: UserFunctions | None = None
) -> dict[str, Any]:
    options, arguments = (
        read_options(EvalOptions, arguments),
        checked(arguments, fields_of(EvalOptions)),
    )
    if policy is not None:
        return _score_function(arguments, options, policy, functions)

    def score(model: Arguments) -> Scores:
        return _score(open_problem(resolve(Purpose.REPLAY, arguments | model), functions), options)

    given = arguments.get("model_files", Argument([], ""))
    paths = [
        value_of({"model_files": replace(given, words=[word])}, "model_files")
        for word in given.words
    ]
    runs = [run for path in paths if path for run in find_runs(path)]
    if len(paths) <= 1 and runs == list(filter(None, paths)):
        return score({})
    return {
        label: _summary(
            {run: score({"model_files": replace(given, words=[str(run)])}) for run in members}
        )
        for label, members in group_runs(runs).items()
    }


def evaluate(
    arg_file: File | None = None,
    *,
    policy: Act | None = None,
    observations: StepFunctions | None = None,
    endings: StepFunctions | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Score as `deepmimic eval --json` does. Every flag of that command is a keyword.

    For several `model_files` or a folder of runs, the result has an entry for each group of runs that
    differ only by seed: each figure's mean, its deviation as `<figure>_spread`, and `runs`.

    `policy` is scored in place of a model. It takes (rows, 340) observations and gives (rows, 28) actions
    from -1 to 1, as `DeepMimic-v0` has them for the humanoid. `observations` and `endings` are as for `train`.
    """
    return run_evaluation(
        from_values({**flags, "arg_file": arg_file}, "evaluate"),
        policy,
        local_functions(None, observations, endings),
    )

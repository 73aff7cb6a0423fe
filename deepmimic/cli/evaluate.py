"""`deepmimic eval`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from deepmimic.cli.replay_options import SHARED_HELP, read_replay
from deepmimic.evaluation.scores import evaluate, largest_pushes
from deepmimic.util.options import boolean, describe, number, option
from deepmimic.viewer.gym_player import evaluate_in_gym


@dataclass(frozen=True)
class EvalOptions:
    episodes: int = option(32, number(1, 100_000, True), "how many episodes (32)")
    seconds: float | None = option(None, number(0.1, 3600), "their length (20, or a goal's trial)")
    pushes: bool = option(True, boolean, "also find the largest pushes survived (true)")
    json: bool = option(False, boolean, "print one JSON object")


HELP = f"usage: deepmimic eval --arg_file FILE | --model_files MODEL\n\n{SHARED_HELP}\n{describe(EvalOptions)}"


def run(words: Sequence[str]) -> int:
    options, request = read_replay(EvalOptions, words)
    if request.model is None:
        raise request.error("scene", "kin_char has no policy to score")
    if request.settings.env:
        figures = evaluate_in_gym(request, options.episodes)
    else:
        figures = evaluate(request, options.episodes, options.seconds)
        figures |= largest_pushes(request) if options.pushes else {}
    print(
        json.dumps(figures)
        if options.json
        else "\n".join(f"{name:<14}{value:g}" for name, value in figures.items())
    )
    return 0

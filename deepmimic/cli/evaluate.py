"""`deepmimic eval`."""

import json
from collections.abc import Sequence
from typing import Any

from deepmimic.cli.help import COMMON, flags_in, page, sections
from deepmimic.cli.parsing import REPLAY_FLAGS, REPLAY_NOTE, table
from deepmimic.evaluation.api import EvalOptions, run_evaluation
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import say
from deepmimic.util.options import read_options

HELP = page(
    "eval [RUN ...] [--flag value ...]",
    """Scores a policy: how closely it follows its motion, and how often it falls. With several runs,
    or a folder of them, it prints a table that compares them.""",
    ["output", "--arg_file run_humanoid3d_walk_args.txt", "--motion_file my_takes --pushes false"],
    sections(
        flags_in(EvalOptions) | REPLAY_FLAGS,
        {COMMON: "model_files arg_file motion_file episodes pushes"},
    ),
    REPLAY_NOTE,
)


def _table(groups: dict[str, dict[str, Any]]) -> str:
    """A line for each group: the mean of each figure, and its spread over seeds."""
    names = dict.fromkeys(
        name for group in groups.values() for name in group if f"{name}_spread" in group
    )
    rows = [["", "seeds", *names]]
    for label, group in groups.items():
        seeds = len(group["runs"])
        cells = (
            f"{group[name]:.4g}" + (f" ± {group[f'{name}_spread']:.2g}" if seeds > 1 else "")
            if name in group
            else ""
            for name in names
        )
        rows.append([label, str(seeds), *cells])
    return table(rows)


def _motor_table(motors: list[dict[str, Any]]) -> str:
    rows = [["joint", "peak N m", "limit", "peak rad/s", "limit"]]
    for name, *values in map(dict.values, motors):
        rows.append([name, *("" if value is None else f"{value:.1f}" for value in values)])
    return table(rows)


def run(words: Sequence[str]) -> int:
    arguments = parse_command_line(
        ["--model_files", *words] if words and not words[0].startswith("--") else words
    )
    figures = run_evaluation(arguments)
    if read_options(EvalOptions, arguments).json:
        say(json.dumps(figures))
    elif all(isinstance(value, dict) for value in figures.values()):
        say(_table(figures))
    else:
        failures, motors = figures.pop("failures", []), figures.pop("motors", [])
        say("\n".join(f"{name:<14}{value:g}" for name, value in figures.items()))
        if motors:
            say(_motor_table(motors))
        for failure in failures:
            say(f"falls at {failure['seconds']:.2f} s in {failure['name']}")
    return 0

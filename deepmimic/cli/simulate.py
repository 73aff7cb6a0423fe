"""`deepmimic simulate`."""

import itertools
from collections.abc import Sequence

from deepmimic import _IMPORTED_AT
from deepmimic.cli.parsing import table
from deepmimic.render.look import LookOptions
from deepmimic.simulation.api import run_simulation
from deepmimic.simulation.options import FLAGS, SimulateOptions
from deepmimic.simulation.result import Simulation
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import BAD_INPUT, InputError, say
from deepmimic.util.interrupts import orderly_termination
from deepmimic.util.options import describe
from deepmimic.util.resources import find

FELL, MAX_DEPARTURES = 3, 10
HELP = f"""usage: deepmimic simulate ANIMATION_OR_FOLDER -o OUTPUT

{describe(SimulateOptions, LookOptions, keys=FLAGS)}
  --{"push TIME X Y Z":<26}newtons in the file's axes, on the pelvis for 0.2 s; it may be repeated

The exit status is {FELL} if the character falls. The result is written all the same."""
EXAMPLES = ["take.bvh --push 0.5 50 0 0 --max_time 0 -o out.glb"]


def _take_pushes(words: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    """The other words, and each push's. This is the one flag that may be given twice."""
    others, pushes, remaining = [], [], iter(words)
    for word in remaining:
        if word.lower() == "--push":
            pushes.append(list(itertools.islice(remaining, 4)))
        else:
            others.append(word)
    return others, pushes


def _lines(result: Simulation) -> list[str]:
    worst = sorted(sorted(result.departures, key=lambda found: -found.metres)[:MAX_DEPARTURES])
    policy = (
        f"fine-tuned for {result.tuning_seconds:.0f} s"
        if result.tuning_seconds
        else "the general policy"
    )
    return [
        *result.report,
        f"physics: {policy}; {100 * result.size * result.pose_error:.1f} cm from the source's pose on average, "
        f"and at most {100 * result.size * result.path_gap:.0f} cm from its path",
        *(
            f"departs: from {start:.2f} s to {end:.2f} s, {body} by up to {100 * result.size * metres:.0f} cm"
            for start, end, body, metres in worst
        ),
        *([] if result.fell_at is None else [f"The character falls at {result.fell_at:.2f} s."]),
        *([f"Wrote {result.output}"] if result.output else []),
    ]


def _row(result: Simulation) -> list[str]:
    if result.error:
        return [result.source.name, "not written", "", "", ""]
    outcome = "finished" if result.fell_at is None else f"falls at {result.fell_at:.2f} s"
    figures = (
        f"{100 * result.size * result.pose_error:.1f}",
        f"{100 * result.size * result.path_gap:.0f}",
        f"{result.tuning_seconds:.0f}",
    )
    return [result.source.name, outcome, *figures]


def run(words: Sequence[str]) -> int:
    words, pushes = _take_pushes(words)
    if not words or words[0].startswith("--"):
        raise InputError(
            "Name an animation or a folder first, as in: simulate dance.fbx -o dance.glb"
        )
    path, results = find(words[0], "motions"), list[Simulation]()
    with orderly_termination():
        try:
            run_simulation(
                path, parse_command_line(words[1:]), pushes, _IMPORTED_AT, results.append
            )
        finally:  # After a stop, what was done is told all the same.
            if results and path.is_dir():
                heads = ["file", "result", "pose (cm)", "path (cm)", "fine-tuning (s)"]
                say(table([heads, *map(_row, results)]))
            elif results:
                say("\n".join(_lines(results[0])))
    if any(result.error for result in results):
        return BAD_INPUT
    return FELL if any(result.fell_at is not None for result in results) else 0

"""`deepmimic plot`."""

from collections.abc import Sequence
from pathlib import Path

from deepmimic.cli.parsing import Parser
from deepmimic.training.curves import plot
from deepmimic.util.errors import say

_PARSER = Parser("deepmimic plot", description="Draw the learning curves of runs in one picture.")
_PARSER.add_argument(
    "runs",
    nargs="*",
    type=Path,
    default=[Path("output")],
    help="runs, folders of runs, or log files",
)
_PARSER.add_argument(
    "-o", "--output", type=Path, default=Path("curves.png"), help=".png, .svg or .pdf (curves.png)"
)
HELP = _PARSER.format_help()
EXAMPLES = ["output -o curves.png"]


def run(words: Sequence[str]) -> int:
    options = _PARSER.parse_args(words)
    plot(*options.runs, output=options.output)
    say(f"Wrote {options.output}")
    return 0

"""`deepmimic plot`."""

from collections.abc import Sequence
from pathlib import Path

from deepmimic.cli.parsing import Parser
from deepmimic.training.curves import plot_runs
from deepmimic.util.errors import InputError

_PARSER = Parser("deepmimic plot", description="Draw the learning curves of runs in one picture.")
_PARSER.add_argument(
    "runs", nargs="*", type=Path, default=[Path("output")], help="output folders or log files"
)
_PARSER.add_argument(
    "-o", "--output", type=Path, default=Path("curves.png"), help=".png, .svg or .pdf (curves.png)"
)
HELP = _PARSER.format_help()


def run(words: Sequence[str]) -> int:
    options = _PARSER.parse_args(words)
    if options.output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{options.output}: the picture's name must end in .png, .svg or .pdf")
    plot_runs(options.runs, options.output)
    print(f"Wrote {options.output}")
    return 0

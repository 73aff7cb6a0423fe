"""`deepmimic plot`."""

from collections.abc import Sequence
from pathlib import Path

from deepmimic.cli.parsing import Parser
from deepmimic.training.curves import SUBJECT, plot
from deepmimic.util.errors import say
from deepmimic.util.pictures import default_picture

_PARSER = Parser("deepmimic plot", description="Draw the learning curves of runs in one picture.")
_PARSER.add_argument(
    "runs",
    nargs="*",
    type=Path,
    default=[Path("output")],
    help="runs, folders of runs, or log files",
)
_PARSER.add_argument("-o", "--output", type=Path, help=".png, .svg or .pdf (curves.png)")
HELP = _PARSER.format_help()
EXAMPLES = ["output -o curves.png"]


def run(words: Sequence[str]) -> int:
    options = _PARSER.parse_args(words)
    output = options.output or default_picture(Path("curves.png"), SUBJECT)
    plot(*options.runs, output=output)
    say(f"Wrote {output}")
    return 0

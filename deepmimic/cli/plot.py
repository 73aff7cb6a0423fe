"""`deepmimic plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.cli.parsing import files_and_flags
from deepmimic.training.curves import SUBJECT, plot
from deepmimic.util.errors import say
from deepmimic.util.options import Group, check_keys, describe, destination, option, read_options
from deepmimic.util.pictures import default_picture


@dataclass(frozen=True)
class PlotOptions(Group):
    output: Path | None = option(None, destination, "or -o: .png, .svg or .pdf (curves.png)")


HELP = f"usage: deepmimic plot RUN_OR_FOLDER_OR_LOG ... (output)\n\n{describe(PlotOptions)}"
EXAMPLES = ["output -o curves.png"]


def run(words: Sequence[str]) -> int:
    runs, arguments = files_and_flags(words)
    check_keys(arguments, ["output"])
    output = read_options(PlotOptions, arguments).output or default_picture(
        Path("curves.png"), SUBJECT
    )
    plot(*map(Path, runs or ["output"]), output=output)
    say(f"Wrote {output}")
    return 0

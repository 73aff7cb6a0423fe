"""`deepmimic plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.cli.help import COMMON, flags_in, page, sections
from deepmimic.cli.parsing import files_and_flags
from deepmimic.training.curves import SUBJECT, plot
from deepmimic.util.errors import say
from deepmimic.util.options import Group, check_keys, destination, option, read_options
from deepmimic.util.pictures import default_picture


@dataclass(frozen=True)
class PlotOptions(Group):
    HEADING = "The picture"

    output: Path | None = option(
        None, destination, "The picture to write: a .png, .svg or .pdf file (default: curves.png)."
    )


HELP = page(
    "plot [RUN ...] [-o PICTURE]",
    """Draws how the scores of training runs rose. Each RUN is a run's folder, a folder of runs or a
    log. With none, it is output.""",
    ["output", "first_run second_run -o curves.png"],
    sections(flags_in(PlotOptions), {COMMON: "output"}),
)


def run(words: Sequence[str]) -> int:
    runs, arguments = files_and_flags(words)
    check_keys(arguments, ["output"])
    output = read_options(PlotOptions, arguments).output or default_picture(
        Path("curves.png"), SUBJECT
    )
    plot(*map(Path, runs or ["output"]), output=output)
    say(f"Wrote {output}")
    return 0

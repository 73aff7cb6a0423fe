"""`deepmimic general`."""

import itertools
from collections.abc import Sequence

from deepmimic.cli.help import COMMON, flags_in, page, sections
from deepmimic.general.api import train_general
from deepmimic.general.options import GeneralOptions
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError
from deepmimic.util.options import check_keys, fields_of, read_options
from deepmimic.util.resources import find

HELP = page(
    "general TAKES ... [--flag value ...]",
    """Teaches the general policy your own takes, so that it follows your kinds of motion better on
    any body. Each of TAKES is an animation file or a folder of them. After an interruption, the same
    command goes on where it stopped.""",
    ["my_takes", "my_takes --leave_out kept_back.txt --max_samples 80000000"],
    sections(flags_in(GeneralOptions), {COMMON: "max_samples leave_out output_path"}),
)


def run(words: Sequence[str]) -> int:
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    if not names:
        raise InputError("Name a folder of takes first, as in: general my_takes")
    arguments = parse_command_line(words[len(names) :])
    check_keys(arguments, fields_of(GeneralOptions))
    options = read_options(GeneralOptions, arguments)
    train_general([find(name, "motions") for name in names], options, words)
    return 0

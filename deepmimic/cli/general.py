"""`deepmimic general`."""

import itertools
from collections.abc import Sequence

from deepmimic.general.api import train_general
from deepmimic.general.options import GeneralOptions
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError
from deepmimic.util.options import check_keys, describe, fields_of, read_options
from deepmimic.util.resources import find

HELP = f"""usage: deepmimic general TAKES ... [--key value ...]

Teaches the general policy your own takes, on many bodies and grounds. Each of TAKES is an animation
file or a folder of them. After an interruption, the same command goes on where it stopped.

{describe(GeneralOptions)}"""
EXAMPLES = ["take.bvh --max_samples 2048 --num_workers 1 --output_path taught"]


def run(words: Sequence[str]) -> int:
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    if not names:
        raise InputError("Name a folder of takes first, as in: general my_takes")
    arguments = parse_command_line(words[len(names) :])
    check_keys(arguments, fields_of(GeneralOptions))
    options = read_options(GeneralOptions, arguments)
    train_general([find(name, "motions") for name in names], options, words)
    return 0

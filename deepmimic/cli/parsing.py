"""What the commands share in reading their words and printing their results."""

import argparse
from typing import NoReturn

from deepmimic.config.schema import GROUPS
from deepmimic.util.errors import InputError
from deepmimic.util.options import describe


class Parser(argparse.ArgumentParser):
    """For commands with positional arguments. It reports as the other commands do."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


# Of the keys that name a policy.
REPLAY_HELP = describe(
    *GROUPS.values(),
    keys=[
        "arg_file",
        "model_files",
        "motion_file",
        "take",
        "mapping",
        "goal",
        "env",
        "engine",
        "rand_seed",
    ],
)

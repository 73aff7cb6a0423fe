"""What the commands share in reading their words."""

import argparse
from typing import NoReturn

from deepmimic.util.errors import InputError


class Parser(argparse.ArgumentParser):
    """For commands with positional arguments. It reports as the other commands do."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")

"""`deepmimic train`."""

from collections.abc import Sequence

from deepmimic import _IMPORTED_AT
from deepmimic.config.schema import GROUPS
from deepmimic.training.api import run_training
from deepmimic.training.monitor import Monitor
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import BAD_INPUT, InputError
from deepmimic.util.options import describe

HELP = f"""usage: deepmimic train --arg_file FILE | --motion_file CLIP | --env ID ...

{describe(*GROUPS.values())}"""
EXAMPLES = ["--arg_file args.txt --agent_files tiny.txt --max_samples 64 --output_path run"]


def run(words: Sequence[str], may_launch: bool = True) -> int:
    try:
        run_training(parse_command_line(words), _IMPORTED_AT, Monitor(), may_launch=may_launch)
    except InputError:
        if is_first_rank():  # All ranks raise it together, and one message is enough.
            raise
        return BAD_INPUT
    return 0

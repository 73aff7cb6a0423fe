"""`deepmimic train`: check the request, then train here or start workers."""

import os
import shutil
import sys
from collections.abc import Sequence

from deepmimic import _IMPORTED_AT
from deepmimic.config.resolve import training_request
from deepmimic.config.schema import Settings
from deepmimic.training import worker
from deepmimic.training.launcher import launch_workers
from deepmimic.training.rank import starting_policy
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.communicator import LAUNCH_VARIABLES
from deepmimic.util.options import describe

HELP = f"usage: deepmimic train --arg_file FILE | --motion_file CLIP | --env ID ...\n\n{describe(Settings)}"


def run(words: Sequence[str], may_launch: bool = True) -> int:
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    inside_job = any(name in os.environ for name in LAUNCH_VARIABLES)
    if may_launch and not inside_job:
        request = training_request(parse_command_line(words))
        if request.settings.num_workers > 1 or request.settings.mpi_args:
            starting_policy(request)
            return launch_workers(request.settings, [repr(_IMPORTED_AT), str(columns), *words])
        return worker.work(words, _IMPORTED_AT, columns, request)
    return worker.work(words, _IMPORTED_AT, columns)

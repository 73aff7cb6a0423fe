"""`deepmimic train`."""

from collections.abc import Sequence

from deepmimic import _IMPORTED_AT
from deepmimic.cli.help import COMMON, flags_in, page, paragraph, sections
from deepmimic.config.schema import GROUPS
from deepmimic.training.api import run_training
from deepmimic.training.monitor import Monitor
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import BAD_INPUT, InputError

HELP = page(
    "train [--flag value ...]",
    """Trains a policy that makes a simulated character perform a motion, and saves it in a folder.
    Most runs need only the common flags.""",
    [
        "--motion_file humanoid3d_walk.txt --engine vector --num_workers 2",
        "--motion_file dance.bvh --recipe general --engine vector",
        "--resume --output_path output",
    ],
    sections(
        flags_in(*GROUPS.values()),
        {
            COMMON: """motion_file character_files engine num_workers max_samples max_time recipe
            arg_file output_path resume"""
        },
    ),
    paragraph(
        """A flag that is true or false means true when it stands alone. A recipe or an argument file
        may change the defaults above, and a run's settings.txt lists the values that it used."""
    ),
)


def run(words: Sequence[str], may_launch: bool = True) -> int:
    try:
        run_training(parse_command_line(words), _IMPORTED_AT, Monitor(), may_launch=may_launch)
    except InputError:
        if is_first_rank():  # All ranks raise it together, and one message is enough.
            raise
        return BAD_INPUT
    return 0

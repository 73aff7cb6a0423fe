"""What `play` and `eval` share: their own options beside the keys that name a policy."""

from collections.abc import Sequence

from deepmimic.options import Options, check_keys, describe, keys_of, read_options
from deepmimic.request import KNOWN_KEYS, Request, replay_request
from deepmimic.settings import Settings
from deepmimic.util.arguments import parse_command_line

SHARED_HELP = describe(Settings, ["arg_file", "model_files", "motion_file", "rand_seed"])


def read_replay(kind: type[Options], words: Sequence[str]) -> tuple[Options, Request]:
    arguments, own = parse_command_line(words), keys_of(kind)
    check_keys(arguments, [*own, *KNOWN_KEYS])
    options = read_options(kind, arguments)
    return options, replay_request(
        {key: value for key, value in arguments.items() if key not in own}
    )

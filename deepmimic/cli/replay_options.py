"""What `play`, `eval` and `export` share: their own options beside the keys that name a policy."""

from collections.abc import Sequence

from deepmimic.assembly.assets import Request, environment_request, replay_request
from deepmimic.config.schema import Settings
from deepmimic.config.sources import KNOWN_KEYS
from deepmimic.util.arguments import Arguments, from_values, parse_command_line
from deepmimic.util.options import Options, check_keys, describe, keys_of, read_options

SHARED_HELP = describe(
    Settings, ["arg_file", "model_files", "motion_file", "goal", "env", "rand_seed"]
)


def _manual_request(arguments: Arguments) -> Request:
    """With offsets from the clip, so that sliders at rest already follow it."""
    offsets = {} if "env" in arguments else from_values({"action_coding": "offset-v1"}, "--manual")
    return environment_request(arguments, offsets)


def read_replay(kind: type[Options], words: Sequence[str]) -> tuple[Options, Request]:
    arguments, own = parse_command_line(words), keys_of(kind)
    check_keys(arguments, [*own, *KNOWN_KEYS])
    options = read_options(kind, arguments)
    build = _manual_request if getattr(options, "manual", False) else replay_request
    return options, build({key: value for key, value in arguments.items() if key not in own})

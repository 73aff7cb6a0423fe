"""`deepmimic play`."""

import textwrap
from collections.abc import Sequence

from deepmimic.cli.parsing import REPLAY_HELP
from deepmimic.config.gait_settings import GaitSettings
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.render.look import LookOptions
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import say
from deepmimic.util.options import describe
from deepmimic.viewer.api import PlayOptions, run_player
from deepmimic.viewer.window import KEYS

HELP = f"""usage: deepmimic play --arg_file FILE | --motion_file CLIP | --model_files MODEL

{REPLAY_HELP}
{describe(TaskSettings, keys=["scene"])}
{describe(GaitSettings, PlayOptions, LookOptions)}

{textwrap.fill(f"In the window, {', '.join(KEYS)}. It lists any further keys.", 110)}"""
EXAMPLES = ["--model_files output --seconds 0.1 --video out.mp4"]


def run(words: Sequence[str]) -> int:
    if video := run_player(parse_command_line(words)):
        say(f"Wrote {video}")
    return 0

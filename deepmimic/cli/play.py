"""`deepmimic play`."""

from collections.abc import Sequence

from deepmimic.cli.help import COMMON, flags_in, page, paragraph, sections
from deepmimic.cli.parsing import REPLAY_FLAGS, REPLAY_NOTE
from deepmimic.config.gait_settings import GaitSettings
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.render.look import LookOptions
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import say
from deepmimic.viewer.api import PlayOptions, run_player
from deepmimic.viewer.window import KEYS

HELP = page(
    "play [--flag value ...]",
    "Shows a policy or a clip in a window, or draws it into a video.",
    [
        "--model_files output",
        "--arg_file run_humanoid3d_backflip_args.txt --video backflip.mp4",
        "--scene roam --character_files hero.glb",
    ],
    sections(
        REPLAY_FLAGS
        | flags_in(TaskSettings, keys=["scene"])
        | flags_in(LookOptions, PlayOptions, GaitSettings),
        {COMMON: "model_files arg_file motion_file scene video seconds"},
    ),
    REPLAY_NOTE,
    paragraph(f"In the window, {', '.join(KEYS)}. It lists any further keys."),
)


def run(words: Sequence[str]) -> int:
    if video := run_player(parse_command_line(words)):
        say(f"Wrote {video}")
    return 0

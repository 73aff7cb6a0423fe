"""`deepmimic play`."""

from collections.abc import Sequence
from pathlib import Path

from deepmimic.cli.help import COMMON, flags_in, page, paragraph, sections
from deepmimic.cli.parsing import REPLAY_FLAGS, REPLAY_NOTE
from deepmimic.config.gait_settings import GaitSettings
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.render.look import LookOptions
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import say
from deepmimic.viewer.api import PlayOptions, play_export, run_player
from deepmimic.viewer.export_player import ExportPlayOptions
from deepmimic.viewer.window import KEYS

HELP = page(
    "play [EXPORT] [--flag value ...]",
    """Shows a policy or a clip in a window, or draws it into a video. If you name a robot's exported
    policy first (an ONNX file, or a folder for Unitree's runner), it runs that in MuJoCo.""",
    [
        "--model_files output",
        "--arg_file run_humanoid3d_backflip_args.txt --video backflip.mp4",
        "--scene roam --character_files hero.glb",
        "policy.onnx --video robot.mp4",
    ],
    sections(
        REPLAY_FLAGS
        | flags_in(TaskSettings, keys=["scene"])
        | flags_in(LookOptions, PlayOptions, GaitSettings, ExportPlayOptions),
        {COMMON: "model_files arg_file motion_file scene video seconds"},
    ),
    REPLAY_NOTE,
    paragraph(f"In the window, {', '.join(KEYS)}. It lists any further keys."),
)


def run(words: Sequence[str]) -> int:
    if words and not words[0].startswith("-"):
        video = play_export(Path(words[0]), parse_command_line(words[1:]))
    else:
        video = run_player(parse_command_line(words))
    if video:
        say(f"Wrote {video}")
    return 0

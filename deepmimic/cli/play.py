"""`deepmimic play`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.cli.replay_options import SHARED_HELP, read_replay
from deepmimic.gym_replay import play_in_gym
from deepmimic.manual import drive_gym
from deepmimic.options import boolean, describe, destination, number, option
from deepmimic.playback import record
from deepmimic.settings import Settings
from deepmimic.util.errors import InputError
from deepmimic.viewer import KEYS, watch


@dataclass(frozen=True)
class PlayOptions:
    video: Path | None = option(None, destination, "write an .mp4 or .gif file; needs no display")
    seconds: float | None = option(None, number(0.01, 3600), "how long to play (a video: 5)")
    manual: bool = option(
        False, boolean, "drive the actions yourself: with sliders, or with keys under --env"
    )


HELP = f"""usage: deepmimic play --arg_file FILE | --model_files MODEL

{SHARED_HELP}
{describe(Settings, ["scene"])}
{describe(PlayOptions)}

{KEYS}"""


def run(words: Sequence[str]) -> int:
    options, request = read_replay(PlayOptions, words)
    video, env = options.video, request.settings.env
    seconds = options.seconds or (5.0 if video else math.inf)
    if options.manual and video:
        raise InputError("--manual is live, so it cannot be used with --video")
    if env and options.manual:
        drive_gym(env, request.settings.rand_seed)
    elif env:
        play_in_gym(request, video, seconds)
    elif video:
        record(request, video, seconds)
    else:
        watch(request, seconds, options.manual)
    if video:
        print(f"Wrote {video}")
    return 0

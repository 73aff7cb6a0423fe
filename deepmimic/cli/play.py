"""`deepmimic play`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.cli.replay_options import SHARED_HELP, read_replay
from deepmimic.options import describe, destination, number, option
from deepmimic.playback import record
from deepmimic.settings import Settings
from deepmimic.viewer import KEYS, watch


@dataclass(frozen=True)
class PlayOptions:
    video: Path | None = option(None, destination, "write an .mp4 or .gif file; needs no display")
    seconds: float | None = option(None, number(0.01, 3600), "how long to play (a video: 5)")


HELP = f"""usage: deepmimic play --arg_file FILE | --model_files MODEL

{SHARED_HELP}
{describe(Settings, ["scene"])}
{describe(PlayOptions)}

{KEYS}"""


def run(words: Sequence[str]) -> int:
    options, request = read_replay(PlayOptions, words)
    if options.video:
        record(request, options.video, options.seconds or 5.0)
        print(f"Wrote {options.video}")
    else:
        watch(request, options.seconds or math.inf)
    return 0

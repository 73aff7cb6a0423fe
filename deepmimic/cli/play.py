"""`deepmimic play`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.cli.replay_options import SHARED_HELP, read_replay
from deepmimic.config.schema import Settings
from deepmimic.control.switching import load_skills
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError
from deepmimic.util.options import (
    boolean,
    check_keys,
    describe,
    destination,
    keys_of,
    number,
    option,
    read_options,
)
from deepmimic.viewer.gym_player import play_in_gym
from deepmimic.viewer.manual import drive_gym
from deepmimic.viewer.players import Player, SkillPlayer, open_player, record
from deepmimic.viewer.window import KEYS, watch


@dataclass(frozen=True)
class PlayOptions:
    video: Path | None = option(None, destination, "write an .mp4 or .gif file; needs no display")
    seconds: float | None = option(None, number(0.01, 3600), "how long to play (a video: 5)")
    manual: bool = option(
        False, boolean, "drive the actions yourself: with sliders, or with keys under --env"
    )
    skills: list[str] | None = option(
        None, lambda given: given.words, "switch among these shipped skills, run_ files or models"
    )
    getups: list[str] | None = option(
        None, lambda given: given.words, "and these after a fall (the humanoid's two)"
    )


HELP = f"""usage: deepmimic play --arg_file FILE | --model_files MODEL

{SHARED_HELP}
{describe(Settings, ["scene"])}
{describe(PlayOptions)}

{KEYS}"""


def _show(player: Player, video: Path | None, seconds: float) -> None:
    if video:
        record(player, video, seconds)
    else:
        watch(player, seconds)


def run(words: Sequence[str]) -> int:
    arguments = parse_command_line(words)
    options = read_options(PlayOptions, arguments)
    video, seconds = options.video, options.seconds or (5.0 if options.video else math.inf)
    if options.manual and (video or options.skills):
        raise InputError("--manual cannot be used with --video or --skills")
    if options.skills:
        check_keys(arguments, keys_of(PlayOptions))
        switcher = load_skills(options.skills, options.getups)
        print(
            "Skills: "
            + ", ".join(
                f"{key} {name}" for key, name in zip("1234567890", switcher.skills, strict=False)
            )
        )
        _show(SkillPlayer(switcher, not video), video, seconds)
    elif not (request := read_replay(PlayOptions, words)[1]).settings.env:
        _show(open_player(request, not video, options.manual), video, seconds)
    elif options.manual:
        drive_gym(request.settings.env, request.settings.rand_seed)
    else:
        play_in_gym(request, video, seconds)
    if video:
        print(f"Wrote {video}")
    return 0

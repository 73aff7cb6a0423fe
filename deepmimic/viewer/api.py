"""`deepmimic.play`, which the command also calls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from deepmimic.assembly.problems import GymSetup, open_problem
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Purpose
from deepmimic.config.sources import checked
from deepmimic.control.switching import load_skills
from deepmimic.env.tasks.user_functions import StepFunctions, UserFunctions, local_functions
from deepmimic.render.display import USE_VIDEO, require_display
from deepmimic.render.look import Look, LookOptions
from deepmimic.util.arguments import Arguments, from_values, only
from deepmimic.util.errors import InputError, say
from deepmimic.util.files import File
from deepmimic.util.options import (
    Group,
    boolean,
    check_keys,
    destination,
    fields_of,
    number,
    option,
    read_options,
)
from deepmimic.util.protection import protecting_inputs
from deepmimic.viewer.export_player import ExportPlayer, ExportPlayOptions, open_for_playing
from deepmimic.viewer.gym_player import play_in_gym
from deepmimic.viewer.manual import drive_gym
from deepmimic.viewer.players import VIDEO_SECONDS, Player, SkillPlayer, open_player, record
from deepmimic.viewer.roam_player import RoamPlayer
from deepmimic.viewer.window import watch


@dataclass(frozen=True)
class PlayOptions(Group):
    HEADING = "Other ways to play"

    video: Path | None = option(None, destination, "Write an .mp4 or .gif file and open no window.")
    seconds: float | None = option(
        None,
        number(0.01, 3600),
        "How long to play (default for a video: 5, or the whole of a clip that ends).",
    )
    manual: bool = option(
        False,
        boolean,
        "Drive the character yourself with sliders, or a Gymnasium environment with keys.",
    )
    skills: list[str] | None = option(
        None,
        lambda given: given.words,
        "Switch among these shipped skills, run_ files or models with the number keys.",
    )
    getups: list[str] | None = option(
        None,
        lambda given: given.words,
        "With --skills, the skills that get up after a fall (default: the humanoid's two).",
    )


def _look(video: Path | None, arguments: Arguments) -> Look | None:
    look = read_options(LookOptions, arguments).for_video(video, "behind") if video else None
    for key in only(arguments, fields_of(LookOptions)) if not look else ():
        raise InputError(f"{arguments[key].place}: --{key} needs --video")
    return look


def _open(
    options: PlayOptions, arguments: Arguments, functions: UserFunctions | None
) -> Callable[[], Player] | GymSetup:
    look = _look(options.video, arguments)
    if options.skills:
        check_keys(arguments, fields_of(PlayOptions, LookOptions))
        switcher = load_skills(options.skills, options.getups)
        say(
            "Skills: "
            + ", ".join(
                f"{key} {name}" for key, name in zip("1234567890", switcher.skills, strict=False)
            )
        )
        return partial(SkillPlayer, switcher, look)
    arguments = checked(arguments, fields_of(PlayOptions, LookOptions))
    if options.manual:  # With offsets from the clip, so that sliders at rest already follow it.
        offsets = (
            {} if "env" in arguments else from_values({"action_coding": "offset-v1"}, "--manual")
        )
        problem = open_problem(resolve(Purpose.ENVIRONMENT, arguments, offsets))
    else:
        problem = open_problem(resolve(Purpose.REPLAY, arguments), functions)
    if isinstance(problem, GymSetup):
        return problem
    if problem.config.task.roams:
        return partial(RoamPlayer, problem, look)
    return partial(open_player, problem, look, options.manual)


@protecting_inputs()
def run_player(arguments: Arguments, functions: UserFunctions | None = None) -> Path | None:
    """Returns the video, if one was written."""
    options = read_options(PlayOptions, arguments)
    video, seconds = options.video, options.seconds
    if options.manual and (video or options.skills):
        raise InputError("--manual cannot be used with --video or --skills")
    if options.getups is not None and not options.skills:
        raise options.error("getups", "needs --skills")
    source = _open(options, arguments, functions)
    if isinstance(source, GymSetup):
        if options.manual:
            drive_gym(source.name, source.config.run.rand_seed)
        else:
            play_in_gym(source, video, seconds or (VIDEO_SECONDS if video else math.inf))
    elif video:
        record(source(), video, seconds)
    else:
        require_display(
            "Its sliders need one: use ssh -X, or a desktop." if options.manual else USE_VIDEO
        )
        watch(source(), seconds or math.inf)
    return video


@protecting_inputs()
def play_export(path: Path, arguments: Arguments) -> Path | None:
    """`path` is a robot's exported file or folder. Returns the video, if one was written."""
    keys = ["video", "seconds", "character_files", *fields_of(LookOptions, ExportPlayOptions)]
    check_keys(arguments, keys)
    options = read_options(PlayOptions, arguments)
    look, (runner, own) = _look(options.video, arguments), open_for_playing(path, arguments)
    if options.video:
        record(
            ExportPlayer(runner, own, look, bool(options.seconds)), options.video, options.seconds
        )
    else:
        require_display(USE_VIDEO)
        watch(ExportPlayer(runner, own, None, True), options.seconds or math.inf, touchable=False)
    return options.video


def play(
    arg_file: File | None = None,
    *,
    observations: StepFunctions | None = None,
    endings: StepFunctions | None = None,
    **flags: Any,
) -> Path | None:
    """Replay as `deepmimic play` does: in a window, or into the file `video`, whose path is returned.

    `observations` and `endings` are as for `train`. In place of an argument file, `arg_file` may be a
    robot's exported ONNX file or folder.
    """
    if arg_file and ((path := Path(arg_file)).suffix.lower() == ".onnx" or path.is_dir()):
        if observations or endings:
            raise InputError(f"{path}: an exported policy takes no `observations` or `endings`")
        return play_export(path, from_values(flags, "play"))
    return run_player(
        from_values({**flags, "arg_file": arg_file}, "play"),
        local_functions(None, observations, endings),
    )

"""Playing a robot's exported policy, in the MuJoCo loop that `export` tries it in."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.config.schema import InputSettings
from deepmimic.deployment.opening import open_export
from deepmimic.deployment.runner import Runner
from deepmimic.deployment.trial import Trial, tour
from deepmimic.render.bullet_renderer import open_renderer
from deepmimic.render.look import Look
from deepmimic.render.mesh_renderer import video_renderer
from deepmimic.render.renderer import Renderer
from deepmimic.util.arguments import Argument, Arguments
from deepmimic.util.errors import InputError, say
from deepmimic.util.options import STORED, Group, number, option, read_options, several, text
from deepmimic.viewer.goal_input import COMMAND_KEYS, COMMAND_WORDS, command_words, steered

PUSH_SPEED = 0.5


def _command(argument: Argument) -> tuple[float, ...]:
    if len(values := several(number(-100, 100))(argument)) != 3:
        raise ValueError("three numbers: m/s forward, m/s to the left, and rad/s to the left")
    return values


@dataclass(frozen=True)
class ExportPlayOptions(Group):
    HEADING = "Playing a robot's exported policy"

    clip: str | None = option(
        None, text, "Which of its clips to play, by name or by number from 1 (default: the first)."
    )
    command: tuple[float, ...] | None = option(
        None,
        _command,
        "For a policy that walks: its speeds forward and to the left in m/s, and its turn to the left in "
        "rad/s (default: the keys, or several in turn in a video).",
    )


class ExportPlayer:
    """Implements `Player`. An `endless` one stands on after its clip."""

    def __init__(
        self, runner: Runner, options: ExportPlayOptions, look: Look | None, endless: bool
    ) -> None:
        self._runner, self._random = runner, np.random.default_rng(0)
        self._clip = runner.clip_number(options.clip) if options.clip else 0
        self._trial, self._command = (
            Trial(runner, self._clip),
            np.array(options.command or [0.0] * 3),
        )
        self.rate, self.endless = round(runner.rate), endless or bool(options.command)
        self._walks = not runner.clips and runner.command_ranges is not None
        self._tour = (
            tour(runner, self._random) if self._walks and look and not options.command else None
        )
        numbered = zip("123456789", runner.clips if len(runner.clips) > 1 else [], strict=False)
        self.keys = [*(f"{key} is {name}" for key, name in numbered), "p pushes"]
        self.keys += COMMAND_WORDS if self._walks else []
        character = runner.character
        self.renderer: Renderer = (
            video_renderer(character, self.rate, look) if look else open_renderer(character, True)
        )
        self.reset()

    def _show(self) -> None:
        self.renderer.show(self._trial.robot.pose, self._trial.reference)

    def reset(self) -> None:
        self._trial.command, self._fall = self._command.copy(), math.inf
        self._trial.begin()
        self._show()

    def caption(self) -> str:
        trial = self._trial
        if self._walks:
            return command_words(trial.command)
        return f"time {trial.seconds:.1f} s  pose error {trial.pose_error:.3f} m"

    def obey(self, keys: set[str]) -> list[str]:
        said, runner = [], self._runner
        for clip, name in enumerate(runner.clips[:9]):
            if str(clip + 1) in keys:
                self._trial = Trial(runner, clip)
                self.reset()
                said.append(f"playing {name}")
        if "p" in keys:
            angle = self._random.uniform(0, 2 * np.pi)
            self._trial.robot.shove(PUSH_SPEED * np.array([np.cos(angle), np.sin(angle)]))
            said.append(f"pushed by {PUSH_SPEED} m/s")
        if runner.command_ranges is not None and keys & COMMAND_KEYS:
            self._trial.command = steered(self._trial.command, keys).clip(*runner.command_ranges.T)
            said.append(command_words(self._trial.command))
        return said

    def advance(self) -> str | None:
        trial, commands = self._trial, self._tour
        if commands is not None:
            trial.command = commands[trial.steps % len(commands)]
        trial.step()
        if trial.has_fallen:
            self._fall = min(self._fall, trial.seconds)
        self._show()
        has_ended = not self.endless and trial.steps >= (
            trial.length if commands is None else len(commands)
        )
        # Linger, so that a fall can be seen.
        if not (has_ended or trial.seconds > self._fall + 1):
            return None
        cause = (
            "the clip ended and the robot still stood" if commands is None else "the commands ended"
        )
        cause = cause if self._fall == math.inf else f"the robot fell at {self._fall:.1f} s"
        self.reset()
        return cause


def open_for_playing(path: Path, arguments: Arguments) -> tuple[Runner, ExportPlayOptions]:
    """All that can be refused is, before a window opens."""
    options, robot = read_options(ExportPlayOptions, arguments), None
    if (source := read_options(InputSettings, arguments).character_files) not in (None, STORED):
        assert source
        if not (robot := read_character_file(source)).robot:
            raise InputError(f"{source}: is not a robot's file")
    runner = open_export(path, robot)
    if options.clip:
        runner.clip_number(options.clip)
    elif len(runner.clips) > 1:
        say(f"Playing {runner.clips[0]}. --clip chooses among {', '.join(runner.clips)}.")
    if options.command:
        if (ranges := runner.command_ranges) is None:
            raise options.error("command", f"is for a policy that walks, and {path} follows a clip")
        if (np.clip(options.command, *ranges.T) != options.command).any():
            spans = ", ".join(f"{low:g} to {high:g}" for low, high in ranges)
            raise options.error("command", f"must be within the policy's ranges: {spans}")
    return runner, options

"""What the user asked for: the settings, and the character, clips and model that they name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.formats.registry import is_capture
from deepmimic.anim.motion import Motion, fingerprint, fits, load_motions
from deepmimic.config.schema import (
    CODING_KEYS,
    RUN_KEYS,
    Settings,
)
from deepmimic.config.sources import (
    argument_file,
    checked,
    only,
    peek,
    saved_in,
    scene_defaults,
    stack,
    task_of,
    without,
)
from deepmimic.models.model_file import Model, load_model
from deepmimic.util.arguments import Arguments
from deepmimic.util.errors import InputError
from deepmimic.util.options import read_options
from deepmimic.util.resources import DATA


@dataclass
class Request:
    settings: Settings
    arguments: Arguments  # Where each setting was written, for messages.
    model: Model | None = None

    def __post_init__(self) -> None:
        for key in self.arguments if self.settings.env else ():
            if key not in RUN_KEYS:
                raise self.error(key, "is for imitating a clip, and means nothing with --env")

    def error(self, key: str, problem: str) -> InputError:
        place = f"{self.arguments[key].place}: " if key in self.arguments else ""
        return InputError(f"{place}--{key} {problem}")

    @cached_property
    def character(self) -> Character:
        return load_character(
            self.settings.character_files or DATA / HUMANOID, self.settings.char_ctrl_files
        )

    @cached_property
    def motions(self) -> list[Motion]:
        path = self.settings.motion_file
        if self.settings.env:
            raise self.error("env", "cannot be used here, where a character and a clip are needed")
        if self.imported:
            return [self.imported[0]]
        if path is None:
            raise InputError(
                "Name a clip with --motion_file, an argument file with --arg_file, or an id with --env."
            )
        return load_motions(path, self.character)

    @cached_property
    def imported(self) -> tuple[Motion, list[str]] | None:
        """A clip that has no file, being from a BVH file or inside the model, and the importer's report."""
        path = self.settings.motion_file
        if path is None:
            clip = self.model.clip if self.model else None
            if clip and not fits(clip, self.character):
                raise InputError(f"{clip.name}: its clip is not for {self.character.name}")
            return (clip, []) if clip else None
        if not is_capture(path):
            return None
        return import_capture(path, self.character)

    def identity(self) -> dict[str, Any]:
        """What a model records so that it is never replayed on something else."""
        if self.settings.env:
            return {"env": self.settings.env.rpartition(":")[2]}
        return {
            "bodies": [body.name for body in self.character.bodies],
            "clips": fingerprint(self.motions),
            "goal": self.settings.goal and self.settings.goal.rpartition(":")[2].lower(),
        }


def environment_request(command: Arguments, defaults: Arguments | None = None) -> Request:
    """A task with no agent and no policy."""
    written = stack(argument_file(command), checked(command))
    arguments = without(
        stack(scene_defaults(written), defaults or {}, written), "model_files", "agent_files"
    )
    return Request(read_options(Settings, arguments), arguments)


def replay_request(command: Arguments) -> Request:
    """A task and a policy for it, or a clip alone under `--scene kin_char`."""
    written = without(stack(argument_file(command), checked(command)), "agent_files")
    if peek(written, "scene") == "kin_char":
        return environment_request(command)
    path = peek(written, "model_files")
    if path is None:
        raise InputError(
            "Name a policy with --model_files, or a run_ argument file with --arg_file."
        )
    model = load_model(path)
    codings = {} if "env" in written else only(saved_in(model), *CODING_KEYS)
    arguments = stack(task_of(model, written), scene_defaults(written), written, codings)
    return Request(read_options(Settings, arguments), arguments, model)

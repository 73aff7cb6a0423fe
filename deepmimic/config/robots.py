"""Whether the settings name a robot, which brings its own recipe and rates."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.characters.load import is_robot, load_character
from deepmimic.config.schema import STORED
from deepmimic.config.sources import value_of
from deepmimic.models.model_file import SavedModel
from deepmimic.models.stored_inputs import same_bodies
from deepmimic.util.arguments import Arguments


def has_no_robot(model: SavedModel | None) -> bool:
    """A URDF stays for such a model the plain character that it was trained on."""
    return model is not None and not (model.character and model.character.robot)


def as_trained(character: Character, model: SavedModel | None) -> Character:
    """The model's own copy of a robot, if an earlier version read the same file as another one."""
    stored = model.character if model else None
    if not (model and stored and stored.robot and character.robot):
        return character
    is_earlier = stored.reader_version < character.reader_version
    if not is_earlier or stored.name != Path(character.name).name or same_bodies(stored, character):
        return character
    note_once(
        f"{model.path}: keeps its own copy of {stored.name}, which an earlier version read otherwise. "
        "Fine-tune with --model_files to take up the file as it is read now."
    )
    frames = [[link.axes for link in robot.links] for robot in (stored.robot, character.robot)]
    fits = len(frames[0]) == len(frames[1]) and np.allclose(frames[0], frames[1], atol=1e-6)
    return replace(stored, name=character.name, visuals=character.visuals if fits else ())


def named_robot(arguments: Arguments, stored: SavedModel | None) -> Character | None:
    """The character, if it is one."""
    if (path := value_of(arguments, "character_files")) == STORED:
        return stored.character if stored and not has_no_robot(stored) else None
    source = path, value_of(arguments, "char_ctrl_files"), has_no_robot(stored)
    return load_character(*source) if path and is_robot(*source) else None

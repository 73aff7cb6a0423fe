"""The character and the terrain that the settings name: each a file, or a model's own copy."""

from pathlib import Path

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.config.schema import InputSettings
from deepmimic.models.migrations import reads_plain_urdf
from deepmimic.models.model_file import SavedModel
from deepmimic.physics.terrain.terrain_files import TerrainFile, read_terrain
from deepmimic.util.errors import InputError
from deepmimic.util.options import STORED
from deepmimic.util.resources import DATA


def named_character(inputs: InputSettings, stored: SavedModel | None) -> Character:
    if inputs.character_files != STORED:
        path = inputs.character_files or DATA / HUMANOID
        is_plain = stored is not None and reads_plain_urdf(stored.character)
        return read_character_file(path, inputs.char_ctrl_files, is_plain)
    if inputs.char_ctrl_files:
        raise inputs.error(
            "char_ctrl_files", "needs the character's own file. Name it with --character_files."
        )
    if not (stored and stored.character):
        raise inputs.error(
            "character_files", f"is {STORED}, but there is no model that holds its character"
        )
    return stored.character


def named_terrain(path: Path | None, stored: SavedModel | None) -> TerrainFile | None:
    if path != STORED:
        return read_terrain(path) if path else None
    if not (stored and stored.terrain):
        raise InputError(f"--terrain is {STORED}, but there is no model that holds its terrain")
    return stored.terrain


def is_course(path: Path | None, stored: SavedModel | None) -> bool:
    file = named_terrain(path, stored)
    return bool(file and file.is_course)

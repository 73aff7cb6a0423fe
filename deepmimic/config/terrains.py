"""The terrain that the settings name: a file, or a model's own copy."""

from pathlib import Path

from deepmimic.models.model_file import SavedModel
from deepmimic.physics.terrain.terrain_files import TerrainFile, read_terrain
from deepmimic.util.errors import InputError
from deepmimic.util.options import STORED


def named_terrain(path: Path | None, stored: SavedModel | None) -> TerrainFile | None:
    if path != STORED:
        return read_terrain(path) if path else None
    if not (stored and stored.terrain):
        raise InputError(f"--terrain is {STORED}, but there is no model that holds its terrain")
    return stored.terrain


def is_course(path: Path | None, stored: SavedModel | None) -> bool:
    file = named_terrain(path, stored)
    return bool(file and file.is_course)

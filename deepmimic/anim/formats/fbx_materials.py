"""An FBX's materials as glTF has them, with the pictures that are in the file or beside it."""

import base64
import functools
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.gltf_file import file_inside
from deepmimic.anim.formats.gltf_meshes import Material
from deepmimic.anim.formats.images import Picture, picture_of
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_bytes


class FbxMaterials:
    """`textures` are the worker's, by their ids. Each is decoded when it is first needed."""

    def __init__(self, path: Path, textures: dict[str, Any]) -> None:
        self._path, self.textures = path, textures
        self._picture = functools.cache(self._find_picture)

    def _file_name(self, texture: str) -> str:
        return self.textures[texture]["file"].replace("\\", "/")

    def _find_picture(self, texture: str) -> Picture | None:
        if content := self.textures[texture]["content"]:
            return picture_of(base64.b64decode(content))
        # The stated folder is often one on the artist's machine.
        name = (stated := self._file_name(texture)).rpartition("/")[2]
        folders = ("", f"{self._path.stem}.fbm/", "textures/", "Textures/")
        for place in (stated, *(folder + name for folder in folders)):
            try:
                if (file := file_inside(self._path.parent, place)) and file.is_file():
                    return picture_of(read_bytes(file, MAX_CAPTURE_SIZE))
            except (InputError, OSError, ValueError, RuntimeError):
                continue  # No file can have that name, or it cannot be read.
        return None

    def material(self, entry: dict[str, Any]) -> Material:
        *color, metalness, roughness = np.nan_to_num(entry["values"]).clip(0, 1).tolist()
        material = Material(entry["name"], color, metalness, roughness)
        if not (picture := entry["texture"] and self._picture(entry["texture"])):
            return material
        # Here a texture takes the colour's place.
        return material._replace(
            color=[1.0, 1.0, 1.0, color[3]],
            picture=picture,
            clamped=tuple(self.textures[entry["texture"]]["clamped"]),
            cut_out=entry["cut_out"] and picture.has_alpha,
        )

    def lacking(self, entry: dict[str, Any]) -> list[str]:
        """What `material` leaves out."""
        found = ["textures other than the base colour's"] if entry["has_other_textures"] else []
        if (texture := entry["texture"]) and not self._picture(texture):
            name = brief(self._file_name(texture).rpartition("/")[2])
            found.append(f"texture {name} (no such image is in or below its folder)")
        return found

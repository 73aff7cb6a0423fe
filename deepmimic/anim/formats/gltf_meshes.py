"""Writing meshes and their materials into a glTF file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deepmimic.anim.formats.gltf_colors import CLAMP, REPEAT, Painter
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.images import Picture
from deepmimic.anim.formats.surface import Surface
from deepmimic.util.arrays import Array

VERTICES, INDICES = 34962, 34963
UNSIGNED_SHORT, UNSIGNED_INT = 5123, 5125
SLOTS = 4  # Joints to a vertex. Most players read no more.


class Material(NamedTuple):
    name: str
    color: list[float]  # Linear red, green, blue and opacity.
    metalness: float
    roughness: float
    picture: Picture | None = None  # It multiplies the colour.
    clamped: tuple[bool, ...] = (False, False)  # Across and down. Otherwise the picture repeats.
    cut_out: bool = False  # Whether the picture's alpha makes holes, as for hair.


class Part(NamedTuple):
    """A surface with all that a file says of it. The arrays have a row for each vertex."""

    surface: Surface
    normals: Array
    texture_places: Array | None  # From the picture's top left corner.
    tints: Array | None  # Linear colours that multiply the material's.
    material: Material | None


class Mesh(NamedTuple):
    name: str
    parts: list[Part]  # They are all rigid on one joint, or all skinned.


def skin_attributes(file: GltfFile, slots: Array, weights: Array) -> dict[str, int]:
    """Both are (vertices, up to `SLOTS`)."""
    slots, weights = (
        np.pad(rows, [(0, 0), (0, SLOTS - rows.shape[1])]) for rows in (slots, weights)
    )
    weights = weights.astype("f4")
    return {
        "JOINTS_0": file.add_array(slots * (weights > 0), UNSIGNED_SHORT, target=VERTICES),
        "WEIGHTS_0": file.add_array(weights, target=VERTICES),
    }


class MeshWriter:
    """Writes each material and each picture once."""

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self._images: dict[Picture, int] = {}

    def _shared(self, kind: str, entry: dict[str, Any]) -> int:
        known = self._file.content.get(kind, [])
        return known.index(entry) if entry in known else self._file.append(kind, entry)

    def _material(self, material: Material) -> int:
        base: dict[str, Any] = {
            "baseColorFactor": material.color,
            "metallicFactor": material.metalness,
            "roughnessFactor": material.roughness,
        }
        entry: dict[str, Any] = {"name": material.name, "pbrMetallicRoughness": base}
        if picture := material.picture:
            if picture not in self._images:
                self._images[picture] = self._file.add_image(picture.content, picture.mime_type)
            across, down = (CLAMP if clamped else REPEAT for clamped in material.clamped)
            sampler = self._shared("samplers", {"wrapS": across, "wrapT": down})
            texture = {"source": self._images[picture], "sampler": sampler}
            base["baseColorTexture"] = {"index": self._shared("textures", texture)}
        if material.cut_out:
            entry |= {"alphaMode": "MASK", "doubleSided": True}
        elif material.color[3] < 1:
            entry["alphaMode"] = "BLEND"
        return self._shared("materials", entry)

    def primitive(self, part: Part, unplace: Array) -> dict[str, Any]:
        """Without its skin. `unplace` takes it to its node's axes: a (4, 4) matrix without a scale."""
        file, turn = self._file, unplace[:3, :3].T
        places = part.surface.positions @ turn + unplace[:3, 3]
        tables = {
            "NORMAL": part.normals @ turn,
            "TEXCOORD_0": part.texture_places,
            "COLOR_0": part.tints,
        }
        attributes = {"POSITION": file.add_array(places, bounds=True, target=VERTICES)} | {
            name: file.add_array(rows, target=VERTICES)
            for name, rows in tables.items()
            if rows is not None
        }
        corners = part.surface.triangles.reshape(-1, 1)
        return {
            "attributes": attributes,
            "indices": file.add_array(corners, UNSIGNED_INT, target=INDICES),
        } | ({"material": self._material(part.material)} if part.material else {})


def painted(parts: list[Part]) -> list[Surface]:
    """With the colours that they have once they are in a glTF."""
    file = GltfFile(Path(), {})
    writer, painter = MeshWriter(file), Painter(file)
    return [
        part.surface._replace(
            colors=painter.colors(writer.primitive(part, np.eye(4)), len(part.normals))
        )
        for part in parts
    ]

"""The base colour that a glTF's materials give to each vertex."""

import functools
from typing import Any

import numpy as np

from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.images import decoded, linear
from deepmimic.anim.formats.surface import GREY
from deepmimic.util.arrays import Array

REPEAT, CLAMP, MIRROR = 10497, 33071, 33648


def _wrapped(places: Array, mode: int | None) -> Array:
    if mode == MIRROR:
        return 1 - np.abs(places % 2 - 1)
    return places.clip(0, 1) if mode == CLAMP else places % 1


def _transformed(places: Array, transform: dict[str, Any]) -> Array:
    """As KHR_texture_transform has it."""
    cosine, sine = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    turned = places * transform.get("scale", 1) @ np.array([[cosine, -sine], [sine, cosine]])
    return turned + transform.get("offset", 0)


class Painter:
    """Decodes each image once. One that cannot be decoded counts as white."""

    def __init__(self, file: GltfFile) -> None:
        self._file, self._pixels = file, functools.cache(self._decoded)

    def _decoded(self, index: int) -> Array | None:
        image = decoded(self._file.image(index) or b"")
        return np.asarray(image.convert("RGB")) if image else None

    def _sampled(self, use: dict[str, Any], attributes: dict[str, int]) -> Array | float:
        file, transform = self._file, use.get("extensions", {}).get("KHR_texture_transform", {})
        texture = file.entry("textures", use["index"])
        source = (texture.get("extensions", {}).get("EXT_texture_webp") or texture).get("source")
        name = f"TEXCOORD_{transform.get('texCoord', use.get('texCoord', 0))}"
        if source is None or name not in attributes or (pixels := self._pixels(source)) is None:
            return 1.0
        sampler = file.entry("samplers", texture["sampler"]) if "sampler" in texture else {}
        across, down = _transformed(file.array(attributes[name]), transform).T
        rows, columns = (
            np.minimum(_wrapped(places, sampler.get(mode)) * size, size - 1).astype(int)
            for places, mode, size in zip(
                (down, across), ("wrapT", "wrapS"), pixels.shape, strict=False
            )
        )
        return linear(pixels[rows, columns] / 255)

    def colors(self, primitive: dict[str, Any], count: int) -> Array:
        """(count, 3), linear."""
        file, attributes = self._file, primitive["attributes"]
        colors = np.ones((count, 3))
        if "COLOR_0" in attributes:
            colors *= file.array(attributes["COLOR_0"])[:, :3]
        elif "material" not in primitive:
            colors *= GREY
        if "material" in primitive:
            base = file.entry("materials", primitive["material"]).get("pbrMetallicRoughness", {})
            colors *= base.get("baseColorFactor", [1, 1, 1])[:3]
            if "baseColorTexture" in base:
                colors *= self._sampled(base["baseColorTexture"], attributes)
        return colors.clip(0, 1)

"""Decoding the images that a scene's materials use."""

import io
import warnings
from typing import NamedTuple

import numpy as np
from PIL import Image

from deepmimic.util.arrays import Array

MAX_PIXELS = 8192**2
# Pillow hands some other formats to outside programs.
_FORMATS = ["PNG", "JPEG", "WEBP", "BMP", "TIFF", "DDS", "PSD", "TGA"]
_IN_GLTF = {"PNG": "image/png", "JPEG": "image/jpeg"}


class Picture(NamedTuple):
    """An image's file, of a kind that glTF allows."""

    content: bytes
    mime_type: str
    has_alpha: bool


def decoded(content: bytes) -> Image.Image | None:
    """None if it is no image that we know, is damaged, or is too large."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                return None
            image.load()
    except (OSError, SyntaxError, ValueError, NotImplementedError, Image.DecompressionBombError):
        return None
    return image


def picture_of(content: bytes) -> Picture | None:
    """A PNG or a JPEG stays as it is, and any other becomes a PNG."""
    if not (image := decoded(content)):
        return None
    has_alpha = "A" in image.getbands() or "transparency" in image.info
    if image.format in _IN_GLTF:
        return Picture(content, _IN_GLTF[image.format], has_alpha)
    image.convert("RGBA" if has_alpha else "RGB").save(file := io.BytesIO(), "PNG")
    return Picture(file.getvalue(), _IN_GLTF["PNG"], has_alpha)


def linear(encoded: Array) -> Array:
    """From sRGB. Both run from 0 to 1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)

"""Reading a height image, at its full depth and the way up that a viewer shows it."""

import io
import subprocess
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm")
MAX_PIXELS, MAX_IMAGE_BYTES = 1025, 16 * MEGABYTE  # Along a side.
_WHITE = {"uint8": 255, "uint16": 65535, "float32": 1}


def _has_deep_channels(image: "ImageFile") -> bool:
    """Whether it has colour or alpha in 16 bits, of which Pillow would keep 8."""
    if len(image.getbands()) == 1:
        return False
    if image.format == "TIFF":
        return 16 in np.atleast_1d(image.getexif().get(258, 8))  # BitsPerSample
    return image.format == "PNG" and ";16" in str(image.tile)


def _deep_gray(path: Path, image: "ImageFile") -> "Image":
    """The file in 16 bits of gray, with the orientation that `image` states."""
    import imageio_ffmpeg
    from PIL import ExifTags, Image

    # FFmpeg's own conversion to gray loses a part in 256. These are Pillow's weights.
    gray_filter = (
        "extractplanes=y"
        if "LA;16" in str(image.tile)
        else "format=rgb48le,colorchannelmixer=0.299:0.587:0.114,extractplanes=r"
    )
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(), "-noautorotate", "-f", "image2", "-pattern_type", "none",
        "-c:v", str(image.format).lower(), "-i", f"file:{path}",
        "-vf", gray_filter, "-c:v", "pgm", "-f", "image2pipe", "-",
    ]  # fmt: skip
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    gray, tag = Image.open(io.BytesIO(done.stdout)), ExifTags.Base.Orientation
    gray.getexif()[tag] = image.getexif().get(tag, 1)
    return gray


def read_pixels(path: Path) -> Array:
    """(columns, rows) of gray, in 8 bits, 16 bits or float32."""
    from PIL import Image, ImageOps

    content, limit = read_bytes(path, MAX_IMAGE_BYTES), f"from 2 to {MAX_PIXELS} pixels a side"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            file = Image.open(io.BytesIO(content), formats=["PNG", "TIFF", "BMP", "JPEG", "PPM"])
            if not 2 <= min(file.size) <= max(file.size) <= MAX_PIXELS:
                raise InputError(f"{path}: is {file.width} × {file.height}, and must be {limit}")
            image = _deep_gray(path, file) if _has_deep_channels(file) else file
            ImageOps.exif_transpose(image, in_place=True)
            kind = {"F": "float32", "I": "uint16"}.get(image.mode[0], "uint8")
            values = np.array(image.convert("L") if kind == "uint8" else image).T
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: is far too large, and must be {limit}") from None
    except (OSError, ValueError, SyntaxError, TypeError, subprocess.CalledProcessError):
        raise InputError(
            f"{path}: not a PNG, TIFF, BMP, JPEG or PGM image, or a damaged one"
        ) from None
    if not ((values >= 0) & (values <= _WHITE[kind])).all():
        raise InputError(f"{path}: has values beyond black and white. Save it with 8 or 16 bits.")
    return values.astype(kind)


def brightness(pixels: Array) -> Array:
    """From 0 for black to 1 for white. Raises LookupError or ValueError for what no image holds."""
    values = pixels.astype(float) / _WHITE[pixels.dtype.name]
    sized = values.ndim == 2 and 2 <= min(values.shape) <= max(values.shape) <= MAX_PIXELS
    if not (sized and ((values >= 0) & (values <= 1)).all()):
        raise ValueError("its height image is not usable")
    return values

"""Reading `--terrain`: a generator with ranges, a list of boxes, or a height image."""

import math
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.physics.terrain.course import MAX_BOXES, NO_BOXES, Course, HeightField, Terrain
from deepmimic.physics.terrain.generators import BOUNDS, GENERATORS, PIT
from deepmimic.physics.terrain.height_images import IMAGE_SUFFIXES, brightness, read_pixels
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields, is_number, read_json, unquoted
from deepmimic.util.resources import find

VERSION = 1
_UNREAD_IMAGES = (".exr", ".hdr", ".raw", ".r16", ".r32", ".webp", ".gif", ".tga", ".psd", ".heic")
MAX_METRES = 1000.0
BUMP_CELLS = 256
UNDER_FIELD = 0.02  # Metres down to the floor, so that no point touches both.


class TerrainFile(NamedTuple):
    """All that a terrain is built from, so that a model can hold it."""

    fields: Fields
    pixels: Array | None = None  # Of its image, as `read_pixels` gives them.

    @property
    def is_course(self) -> bool:
        """Whether it is ground that a policy must see and adapt to, which a clip's own props are not."""
        return "Props" not in self.fields

    def matches(self, other: "TerrainFile") -> bool:
        """Whether they state the same, whatever their names and formatting."""
        same_pixels = np.array_equal(np.asarray(self.pixels), np.asarray(other.pixels))
        return same_pixels and _stated(self.fields.content) == _stated(other.fields.content)


def _stated(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key.lower(): _stated(part)
            for key, part in value.items()
            if key.lower() not in ("version", "name", "image")
        }
    if isinstance(value, list):
        return [_stated(part) for part in value]
    return unquoted(value.strip().lower()) if isinstance(value, str) else value


def _range(
    fields: Fields, key: str, default: tuple[float, float], bounds: tuple[float, float]
) -> tuple[float, float]:
    given = unquoted(fields.get(key, default))
    pair = [given, given] if is_number(given) else given
    if not (
        isinstance(pair, list | tuple)
        and len(pair) == 2
        and all(map(is_number, pair))
        and bounds[0] <= pair[0] <= pair[1] <= bounds[1]
    ):
        raise fields.error(key, f"a number or [least, most], from {bounds[0]:g} to {bounds[1]:g}")
    return float(pair[0]), float(pair[1])


def _metres(
    fields: Fields, key: str, count: int, low: float = -MAX_METRES, *default: tuple[float, ...]
) -> tuple[float, ...]:
    values = fields.numbers(key, count, *default)
    if not all(low <= value <= MAX_METRES for value in values):
        raise fields.error(key, f"{count} numbers from {low:g} to {MAX_METRES:g}")
    return values


def _box(fields: Fields) -> list[float]:
    fields.allow_only(["Center", "Size", "Rotation", "Name"])
    angles = _metres(fields, "Rotation", 3, -MAX_METRES, (0, 0, 0))
    turn = Rotation.from_euler("xzy", np.take(angles, [0, 2, 1]), degrees=True)
    halves = np.array(_metres(fields, "Size", 3, 0.01)) / 2
    return [*_metres(fields, "Center", 3), *turn.as_quat(scalar_first=True), *halves]


def _boxes(fields: Fields, key: str) -> Array:
    if len(listed := fields.children(key)) > MAX_BOXES:
        raise InputError(f"{fields.place}: has {len(listed)} boxes, and the limit is {MAX_BOXES}")
    return np.array([_box(box) for box in listed])


def _placed(
    course: Course, spread: tuple[float, ...], random: Random, difficulty: float, length: float
) -> Course:
    x, z = (at + random.uniform(-most, most) for at, most in zip(course.start, spread, strict=True))
    return course._replace(start=(x, z), relief=difficulty)


def _field(heights: Array, fields: Fields, spacing: float) -> HeightField:
    return HeightField(
        np.ascontiguousarray(heights, np.float32), fields.number("Spacing", spacing, 0.05, 10)
    )


def bumpy_terrain(
    random: np.random.Generator, height: float, spacing: float, cells: int = BUMP_CELLS
) -> Terrain:
    """Random heights up to `height`, `spacing` apart, in metres."""
    field = HeightField(random.uniform(0, height, (cells, cells)).astype(np.float32), spacing)
    reach = -float(field.origin[0])
    make = partial(_placed, Course(start=(-0.7 * reach, 0.0)), (0.2 * reach, 0.8 * reach))
    return Terrain(make, -UNDER_FIELD, field, graded=True)


def _bumps(fields: Fields) -> Terrain:
    fields.allow_only(["Version", "Generator", "Height", "Spacing", "Seed"])
    random = np.random.default_rng(fields.integer("Seed", 0))
    sizes = fields.number("Height", 0.1, 0, 5), fields.number("Spacing", 0.4, 0.05, 10)
    return bumpy_terrain(random, *sizes)


def _generated(fields: Fields) -> Terrain:
    if (name := fields.choice("Generator", [*GENERATORS, "bumps"])) == "bumps":
        return _bumps(fields)
    make, usual = GENERATORS[name]
    fields.allow_only(["Version", "Generator", *usual])
    ranges = {key: _range(fields, key, span, BOUNDS[key]) for key, span in usual.items()}
    return Terrain(partial(make, ranges), PIT, graded=True)


def _level(fields: Fields, pixels: Array | None) -> Terrain:
    image_keys = ["Image", "Spacing", "Height"] if "Image" in fields else ["Image", "Floor"]
    fields.allow_only(["Version", "Boxes", "Start", "Spread", "Heading", *image_keys])
    x, z = _metres(fields, "Start", 2, -MAX_METRES, (0, 0))
    course = Course(
        _boxes(fields, "Boxes") if "Boxes" in fields else NO_BOXES,
        start=(x, z),
        heading=math.radians(fields.number("Heading", 0, -360, 360)),
    )
    make = partial(_placed, course, _metres(fields, "Spread", 2, 0, (0, 0)))
    if pixels is None:
        return Terrain(make, fields.number("Floor", 0, -MAX_METRES, MAX_METRES))
    field = _field(fields.number("Height", 1, 0, 100) * brightness(pixels), fields, 0.25)
    # Boxes stand on the field at its full height, so with them it cannot be lowered.
    return Terrain(make, -UNDER_FIELD, field, graded="Boxes" not in fields)


def read_terrain(path: Path) -> TerrainFile:
    """An image by itself stands for a file that has only the key Image."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return TerrainFile(Fields({"Image": path.name}, str(path)), read_pixels(path))
    if path.suffix.lower() in _UNREAD_IMAGES:
        raise InputError(f"{path}: this kind of image is not read. Save it as a PNG of 16 bits.")
    fields = read_json(path)
    if (version := fields.integer("Version", VERSION, 1)) > VERSION:
        raise InputError(f"{path}: version {version} needs a newer deepmimic; this reads {VERSION}")
    if "Image" not in fields:
        return TerrainFile(fields)
    image = find(fields.text("Image"), "terrains", path, fields.place)
    # Only the image's own name is kept, as models hold this and are shared.
    content = {key: value for key, value in fields.content.items() if key.lower() != "image"}
    return TerrainFile(Fields({"Image": image.name, **content}, str(path)), read_pixels(image))


def build_terrain(file: TerrainFile) -> Terrain:
    fields = file.fields
    if "Generator" in fields:
        return _generated(fields)
    if "Props" in fields:
        fields.allow_only(["Version", "Props"])
        return Terrain(partial(_placed, Course(_boxes(fields, "Props")), (0, 0)), props=True)
    if "Boxes" in fields or "Image" in fields:
        return _level(fields, file.pixels)
    raise InputError(
        f"{fields.place}: a terrain needs one of the keys Generator, Boxes, Props and Image"
    )


def load_terrain(path: Path) -> Terrain:
    return build_terrain(read_terrain(path))

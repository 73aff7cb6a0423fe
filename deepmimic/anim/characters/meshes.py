"""Finding a mesh file, and reading its vertices for putting a primitive in its place."""

import os
import re
from pathlib import Path

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import MEGABYTE, check_size
from deepmimic.util.resources import find, search

MAX_MESH_SIZE = 64 * MEGABYTE
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_VERTEX = re.compile(
    rb"^[ \t]*v(?:ertex)?[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE | re.IGNORECASE
)


def _without_package(name: str) -> str:
    return re.sub("^(package://[^/]*/|file://)", "", name)


def search_asset(name: str, urdf: Path) -> Path | None:
    """As in PyBullet, the folders above the URDF come before the working folder."""
    names = name.removeprefix("package://"), _without_package(name)
    nearby = (folder / spelling for folder in urdf.absolute().parents for spelling in names)
    elsewhere = (search(spelling, "characters", urdf) for spelling in names)
    return next(filter(os.path.isfile, nearby), None) or next(filter(None, elsewhere), None)


def mesh_path(
    name: str, urdf: Path, place: str, suffixes: tuple[str, ...] = (".obj", ".stl")
) -> Path:
    if not name.lower().endswith(suffixes):
        raise InputError(f"{place}: the mesh {brief(name)} must be an OBJ or STL file")
    return search_asset(name, urdf) or find(_without_package(name), "characters", urdf, place)


def mesh_points(name: str, urdf: Path, place: str) -> Array:
    """(count, 3): the vertices of an OBJ or STL file, in its own units and axes."""
    path = mesh_path(name, urdf, place)
    check_size(path, MAX_MESH_SIZE)
    content = path.read_bytes()
    try:
        if len(content) == 84 + _TRIANGLE.itemsize * int.from_bytes(content[80:84], "little"):
            points = np.frombuffer(content, _TRIANGLE, offset=84)["corners"].reshape(-1, 3)
        else:
            points = np.array(_VERTEX.findall(content), float)
    except ValueError:
        points = np.empty((0, 3))
    if not len(points) or not (np.abs(points) < 1e9).all():
        raise InputError(f"{path}: not a mesh with finite vertices")
    return points.astype(float)

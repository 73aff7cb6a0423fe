"""Finding a mesh file, and reading its vertices for putting a primitive in its place."""

import io
import os
import re
from pathlib import Path

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import MEGABYTE, read_bytes
from deepmimic.util.resources import find, search

MAX_MESH_SIZE = 64 * MEGABYTE
_OBJ_VERTEX = re.compile(
    rb"^[ \t]*v[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE | re.IGNORECASE
)


def _without_package(name: str) -> str:
    return re.sub("^(package://[^/]*/|file://)", "", name)


def search_asset(name: str, urdf: Path) -> Path | None:
    """As in PyBullet, the folders above the URDF come before the working folder."""
    names = name.removeprefix("package://"), _without_package(name)
    nearby = (folder / spelling for folder in urdf.absolute().parents for spelling in names)
    elsewhere = (search(spelling, "characters", urdf) for spelling in names)
    return next(filter(os.path.isfile, nearby), None) or next(filter(None, elsewhere), None)


def mesh_path(name: str, urdf: Path, place: str) -> Path:
    if not name.lower().endswith((".obj", ".stl", ".dae")):
        raise InputError(f"{place}: the mesh {brief(name)} must be an OBJ, STL or DAE file")
    return search_asset(name, urdf) or find(_without_package(name), "characters", urdf, place)


def _collada_vertices(content: bytes, path: Path) -> Array:
    """In metres. As in ROS, the file's up axis is not used."""
    try:
        import collada
    except ImportError:
        raise InputError(
            f"{path}: a DAE mesh needs the pycollada package. Install the extra: pip install 'deepmimic[robots]'"
        ) from None
    if content.startswith(b"PK"):  # The library would unpack an archive of any size.
        raise ValueError
    try:
        file = collada.Collada(io.BytesIO(content), ignore=[collada.DaeError])
        parts = [part for own in file.scene.objects("geometry") for part in own.primitives()]
        points = np.concatenate([part.vertex for part in parts if part.vertex is not None])
        return points * (file.assetInfo.unitmeter or 1.0)
    except Exception as error:  # What it raises for a broken file is of many kinds.
        raise ValueError from error


def _vertices(content: bytes, path: Path) -> Array:
    if (suffix := path.suffix.lower()) == ".dae":
        return _collada_vertices(content, path)
    # trimesh repeats an OBJ's vertices for each material, which would turn the shape that is fitted to them.
    if suffix == ".obj":
        return np.array(_OBJ_VERTEX.findall(content), float)
    import trimesh  # It is slow to import, and few characters have meshes.

    return trimesh.load_mesh(io.BytesIO(content), "stl", process=False).vertices


def mesh_points(name: str, urdf: Path, place: str) -> Array:
    """(count, 3): the vertices of an OBJ, STL or DAE file, in its own units and axes."""
    path = mesh_path(name, urdf, place)
    try:
        points = _vertices(read_bytes(path, MAX_MESH_SIZE), path)
    except InputError:
        raise
    except ValueError:
        points = np.empty((0, 3))
    if not len(points) or not (np.abs(points) < 1e9).all():
        raise InputError(f"{path}: not a mesh with finite vertices")
    return np.array(points, float)

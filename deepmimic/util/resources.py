"""Finding the files that users and settings name."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pybullet_data

from deepmimic.util.errors import InputError, suggestion

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the data inside the package; a checkout holds it beside the package.
DATA = _PACKAGE / "data" if (_PACKAGE / "data" / "args").is_dir() else _PACKAGE.parent / "data"
BULLET_DATA = Path(pybullet_data.getDataPath()).resolve()
HERE = "{here}"


def expanded(name: str, beside: Path | None) -> str:
    """With `~`, and with `{here}` for the folder of the file in which the name stands."""
    if beside and name.startswith(HERE):
        return os.path.normpath(os.path.realpath(beside.parent) + name.removeprefix(HERE))
    return os.path.expanduser(name)


def _candidates(name: str, kind: str, beside: Path | None) -> Iterator[Path]:
    given = Path(expanded(name, beside))
    yield given
    if beside is not None:
        yield beside.parent / given
        # The original keeps `args/` and `data/` side by side, and its clip lists inside the latter.
        yield beside.parent.parent / given
        if beside.parent.parent.name == "data":
            yield beside.parent.parent.parent / given
    inside = Path(*given.parts[1:]) if given.parts[:1] == ("data",) else given
    yield from (DATA / inside, DATA / kind / inside)
    yield from (
        BULLET_DATA / given,
        BULLET_DATA / kind / inside,
        BULLET_DATA / "data" / kind / inside,
    )
    if kind == "policies":
        yield BULLET_DATA / "data/policies/humanoid3d" / inside


def search(name: str, kind: str, beside: Path | None = None) -> Path | None:
    """Look as given, beside the file that names it, in our data, then in `pybullet_data`.

    `kind` is the data folder in which a bare name is sought, such as `motions`.
    """
    for spelling in (name, name.replace("\\", "/")) if name else ():
        for path in _candidates(spelling, kind, beside):
            # A TensorFlow 1 checkpoint is named by the prefix of its files.
            if os.path.exists(path) or (kind == "policies" and os.path.exists(f"{path}.index")):
                return Path(os.path.abspath(path))
    return None


def find(name: str, kind: str, beside: Path | None = None, place: str = "") -> Path:
    """Like `search`, but a miss is an error. `place` says where the name was written."""
    if path := search(name, kind, beside):
        return path
    folders = {
        path.parent for path in _candidates(name, kind, beside) if os.path.isdir(path.parent)
    }
    nearby = [
        entry for folder in folders if os.access(folder, os.R_OK) for entry in os.listdir(folder)
    ]
    hint = suggestion(Path(name).name, nearby)
    raise InputError(
        f"{place + ': ' if place else ''}cannot find the file {expanded(name, beside)}.{hint}"
    )


def see_working_directory() -> None:
    """Let a module that the user names be imported from where it most likely is."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def is_packaged(path: Path) -> bool:
    return path.is_relative_to(DATA) or path.is_relative_to(BULLET_DATA)


def portable_name(path: Path, folder: Path) -> str:
    """A name that finds `path` from a file in `folder`, also after both have moved together."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(DATA):
        return f"data/{path.relative_to(DATA).as_posix()}"
    if path.is_relative_to(BULLET_DATA):
        return path.relative_to(BULLET_DATA).as_posix()
    real, folder = path.parent.resolve() / path.name, folder.resolve()
    apart = os.path.commonpath([real, folder]) == os.sep
    return str(path) if apart else f"{HERE}/{os.path.relpath(real, folder)}"

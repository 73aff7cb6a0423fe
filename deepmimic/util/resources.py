"""Finding the files that users and settings name."""

import contextlib
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs
import pybullet_data

from deepmimic.util.errors import InputError, suggestion

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds these folders inside the package; a checkout holds them beside the package.
_HOLDER = _PACKAGE if (_PACKAGE / "data" / "args").is_dir() else _PACKAGE.parent
DATA, NATIVE, WEB = _HOLDER / "data", _HOLDER / "native", _HOLDER / "web"
BULLET_DATA = Path(pybullet_data.getDataPath()).resolve()
HERE = "{here}"
_FOLDER = re.compile(r"\{folder:([0-9a-f]{8})\}")


class MissingFile(InputError):
    """A name finds no file."""


def location(folder: Path) -> str:
    """Tells a folder from its copies, without saying where it is."""
    return hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]


def _folder_link(key: str) -> Path:
    """Where this user keeps the way to the folder whose `location` is `key`."""
    return platformdirs.user_state_path("deepmimic") / "folders" / key


def expanded(name: str, beside: Path | None) -> str:
    """With `~`, and with `{here}` for the folder of the file in which the name stands.

    `{folder:…}` is a folder that `portable_name` has hidden. For any other user, it is `{here}`.
    """
    if hidden := _FOLDER.match(name):
        link = _folder_link(hidden[1])
        name = (os.path.realpath(link) if os.path.isdir(link) else HERE) + name[hidden.end() :]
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
    if kind in ("motions", "characters"):  # A sample holds both takes and a rig.
        yield DATA / "samples" / inside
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
    raise MissingFile(
        f"{place + ': ' if place else ''}cannot find the file {expanded(name, beside)}.{hint}"
    )


def see_working_directory() -> None:
    """Let a module that the user names be imported from where it most likely is."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def is_packaged(path: Path) -> bool:
    return path.is_relative_to(DATA) or path.is_relative_to(BULLET_DATA)


def shown(path: Path) -> str:
    """As the user would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _are_near(path: Path, folder: Path) -> bool:
    """Whether they share a project's folder, so that the way between them tells nothing of the machine."""
    common = Path(os.path.commonpath([path, folder]))
    home = Path(os.path.realpath(expanded("~", None)))
    if common == common.parent or (common in home.parents and path.is_relative_to(home)):
        return False
    return len(common.parts) > 2 or common in (Path.cwd(), folder, folder.parent)


def portable_name(path: Path, folder: Path) -> str:
    """A name that finds `path` from a file in `folder`, and that may be shared.

    It holds after both have moved together. A file far from `folder` is found by this user alone.
    """
    path = Path(os.path.abspath(path))
    if path.is_relative_to(DATA):
        return f"data/{path.relative_to(DATA).as_posix()}"
    if path.is_relative_to(BULLET_DATA):
        return path.relative_to(BULLET_DATA).as_posix()
    real, folder = path.parent.resolve() / path.name, folder.resolve()
    if _are_near(real, folder):
        return f"{HERE}/{os.path.relpath(real, folder)}"
    link = _folder_link(location(real.parent))
    with contextlib.suppress(OSError):  # It is there already, or a model's own copies must do.
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(real.parent)
    return f"{{folder:{link.name}}}/{path.name}"

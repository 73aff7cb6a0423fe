"""Finding a character by its file's name, or by a short name such as g1 from example-robot-data."""

import contextlib
import difflib
import importlib.metadata
import os
import re
from pathlib import Path

from deepmimic.anim.characters.urdf import Urdf
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import read_json
from deepmimic.util.resources import BULLET_DATA, DATA, expanded, search

PACKAGE = "example-robot-data"
# Where a robot has several files, none of which has just its name.
_USUAL_FILES = {"g1": "g1_29dof_rev_1_0", "talos": "talos_reduced"}
_SUFFIXES = (".urdf", ".xml", ".mjcf", ".txt", ".json")


def _packaged() -> dict[str, Path]:
    """By short name. Empty if the package is not installed."""
    robots: dict[str, Path] = {}
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files(PACKAGE) or []:
            if file.suffix.lower() == ".urdf":
                robots.setdefault(file.stem.lower(), Path(str(file.locate())))
    return robots | {name: robots[stem] for name, stem in _USUAL_FILES.items() if stem in robots}


def _is_character(path: Path, robots: dict[str, Path]) -> bool:
    """Whether it is worth suggesting."""
    try:
        if path.suffix.lower() == ".urdf":
            return len(Urdf(path).bodies) > 1
        if path.suffix.lower() in (".xml", ".mjcf"):
            return path.is_file()
        fields = read_json(path)
        if "Robot" in fields:
            robot = fields.text("Robot")
            return robot.lower() in robots or bool(search(robot, "characters", path))
        return any(key in fields for key in ("Urdf", "Skeleton", "Measures"))
    except InputError:
        return False


def _suggestion(name: str, beside: Path | None, robots: dict[str, Path]) -> str:
    """A sentence that offers the nearest name of a character, or nothing."""
    given, known = Path(expanded(name, beside)), dict(robots)
    for folder in (DATA / "characters", *([beside.parent] if beside else []), Path()):
        for file in sorted((folder / given.parent).glob("*")):
            if file.suffix.lower() in _SUFFIXES:
                known[str(given.parent / file.name)] = file
    for folder in (BULLET_DATA, Path()):  # The name may be that of a folder with a robot in it.
        for file in sorted((folder / given).glob("*.urdf")):
            known[str(given / file.name)] = file

    def likeness(other: str) -> float:
        spelling = other if given.suffix else os.path.splitext(other)[0]
        if Path(other).parent == given:
            return 1.0
        return difflib.SequenceMatcher(None, str(given).lower(), spelling.lower()).ratio()

    near = sorted((other for other in known if likeness(other) > 0.6), key=likeness, reverse=True)
    usable = (other for other in near[:10] if _is_character(known[other], robots))
    return next((f" Did you mean {other}?" for other in usable), "")


def find_character(name: str, beside: Path | None = None, place: str = "") -> Path:
    """A file of that name, or else a packaged robot."""
    if (path := search(name, "characters", beside)) and not path.is_dir():
        return path
    robots = _packaged()
    if name.lower() in robots:
        return robots[name.lower()]
    message = f"cannot find the file {expanded(name, beside)}."
    with contextlib.suppress(OSError, ValueError):  # Such as a name that no file can have.
        message += _suggestion(name, beside, robots)
    if not robots and re.fullmatch(r"[\w-]+", name):
        message += " For robots by name, install the extra: pip install 'deepmimic[robots]'"
    raise InputError(f"{place}: {message}" if place else message)

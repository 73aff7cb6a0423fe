"""Short names, such as g1, for the robots of the package example-robot-data."""

import importlib.metadata
import re
from pathlib import Path

from deepmimic.util.errors import InputError
from deepmimic.util.resources import find, search

PACKAGE = "example-robot-data"
# Where a robot has several files, none of which has just its name.
_USUAL_FILES = {"g1": "g1_29dof_rev_1_0", "talos": "talos_reduced"}


def _packaged(name: str) -> Path | None:
    stem = _USUAL_FILES.get(name, name)
    files = importlib.metadata.files(PACKAGE) or []
    found = (file for file in files if file.name.lower() == f"{stem}.urdf")
    return next((Path(str(file.locate())) for file in found), None)


def find_character(name: str, beside: Path | None = None, place: str = "") -> Path:
    """A file of that name, or else a packaged robot."""
    if search(name, "characters", beside) or not re.fullmatch(r"[\w-]+", name):
        return find(name, "characters", beside, place)
    try:
        return _packaged(name.lower()) or find(name, "characters", beside, place)
    except importlib.metadata.PackageNotFoundError:
        try:
            return find(name, "characters", beside, place)
        except InputError as error:
            raise InputError(
                f"{error} For robots by name, install the extra: pip install 'deepmimic[robots]'"
            ) from None

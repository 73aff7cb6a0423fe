"""Writing a site into a folder that may hold the user's own files, or their changes to ours."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing, write_text
from deepmimic.util.protection import check_output

LIST, VERSION = "exported.json", 1  # It has the checksum of each file as an export wrote it.


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: {cause}, and is not replaced. Move it away, or name another folder with -o."
    )


def exported_before(folder: Path) -> dict[str, str]:
    """The checksums of an earlier export, if any. A place that cannot take a site is refused."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder}: is a file. Name a folder for the page.")
    check_output(path := folder / LIST)
    if not os.path.lexists(path):
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["deepmimic_site"] == VERSION:
            return dict(content["files"])
    except (ValueError, LookupError, TypeError, FileNotFoundError):
        pass
    raise _refusal(path, "is not from an export of this version")


def write_site(files: Mapping[str, bytes], folder: Path) -> list[Path]:
    """Returns the files that the user has changed and that stay, as the export has nothing new for them.

    Where any other file is in the way, nothing is written.
    """
    before = exported_before(folder)
    checksums = {name: _checksum(content) for name, content in files.items()}
    due, kept = [], []
    for name, checksum in checksums.items():
        path = folder / name
        found = _checksum(path.read_bytes()) if os.path.isfile(path) else None
        if found == checksum:
            continue
        if not os.path.lexists(path) or (found and found == before.get(name)):
            check_output(path)
            due.append(name)
        elif found and checksum == before.get(name):
            kept.append(path)
        else:
            raise _refusal(path, "has been changed" if name in before else "is not from an export")
    for name in due:
        with replacing(folder / name) as scratch:
            scratch.write_bytes(files[name])
    write_text(folder / LIST, json.dumps({"deepmimic_site": VERSION, "files": checksums}, indent=1))
    return kept

"""The folder in which `deepmimic general` keeps its work."""

import os
from pathlib import Path

from deepmimic.util.errors import InputError
from deepmimic.util.files import write_text
from deepmimic.util.protection import check_output
from deepmimic.util.resources import shown

POLICY, START, RUN, EXCERPTS = "general.npz", "start.npz", "run", "excerpts.json"
TAKES, MADE, FOUND = "clips", "made", "found"
MARKER, MARK = (
    "about.txt",
    "`deepmimic general` keeps its work in this folder, and replaces the files in it.\n",
)


def claim(folder: Path) -> None:
    """Refuses a folder in which it would replace something that is not its own."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{shown(folder)}: is not a folder. Name one with --output_path.")
    check_output(folder / POLICY)
    if (folder / MARKER).is_file() and (folder / MARKER).read_bytes() == MARK.encode():
        return
    for name in (MARKER, POLICY, START, RUN, EXCERPTS, TAKES, MADE, FOUND):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{shown(folder / name)}: is in the way, and is not from this command. "
                "Name another folder with --output_path."
            )
    write_text(folder / MARKER, MARK)

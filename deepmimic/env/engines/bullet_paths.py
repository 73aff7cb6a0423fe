"""File names for PyBullet, which takes only short ones in UTF-8."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

LONGEST_NAME = 500  # Bytes. Bullet's buffers hold 1,024, and it appends the names of meshes.


def _is_plain(name: str) -> bool:
    spelled = os.fsencode(name)
    return spelled == name.encode(errors="replace") and len(spelled) < LONGEST_NAME


@contextlib.contextmanager
def plain_folder() -> Iterator[Path]:
    """A temporary folder that PyBullet can name, whatever `$TMPDIR` is."""
    parent = None if _is_plain(tempfile.gettempdir()) else "/tmp"
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


@contextlib.contextmanager
def plain_name(path: Path) -> Iterator[str]:
    """A name by which PyBullet finds a file in any folder, and the files beside it."""
    if _is_plain(str(path)):
        yield str(path)
        return
    with plain_folder() as folder:
        (folder / "link").symlink_to(path.absolute().parent)
        yield str(folder / "link" / path.name)

"""File names for PyBullet, which takes only short ones in UTF-8."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from deepmimic.util.errors import InputError, brief

LONGEST_NAME = 500  # Bytes. Bullet's buffers hold 1,024, and it appends the names of meshes.


@contextlib.contextmanager
def plain_folder() -> Iterator[Path]:
    """A temporary folder that PyBullet can name."""
    with tempfile.TemporaryDirectory() as folder:
        if not folder.isprintable() or len(folder.encode()) >= LONGEST_NAME:
            raise InputError(
                f"{brief(tempfile.gettempdir())}: PyBullet cannot open files in this temporary "
                f"folder. Set TMPDIR to one whose name is printable UTF-8 of under {LONGEST_NAME} bytes."
            )
        yield Path(folder)


@contextlib.contextmanager
def plain_name(path: Path) -> Iterator[str]:
    """A name by which PyBullet finds a file in any folder, and the files beside it."""
    with plain_folder() as folder:
        (folder / "link").symlink_to(path.absolute().parent)
        yield str(folder / "link" / path.name)

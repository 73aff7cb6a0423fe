"""Saving figures, so that a picture with a default name replaces only an earlier one of the same thing."""

from pathlib import Path
from typing import Any

from PIL import Image

from deepmimic.util.files import replacing, unused_name


def save_figure(figure: Any, path: Path, subject: str) -> None:
    """A Matplotlib figure. A PNG records its `subject`."""
    marks = {"Software": "deepmimic", "Title": subject} if path.suffix.lower() == ".png" else None
    with replacing(path) as scratch:
        figure.savefig(scratch, metadata=marks)


def default_picture(path: Path, subject: str) -> Path:
    """`path`, or a numbered name if that is taken by anything but our own picture of the subject."""

    def is_ours(file: Path) -> bool:
        try:
            with Image.open(file, formats=["PNG"]) as image:
                marks = image.info.get("Software"), image.info.get("Title")
            return marks == ("deepmimic", subject)
        except (OSError, ValueError, Image.DecompressionBombError):
            return False

    return unused_name(path, is_ours)

"""Writing pictures as an MP4 or GIF file, one at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing

_GIF_PALETTE = "split[a][b];[a]palettegen=max_colors=64[p];[b][p]paletteuse=dither=none"
_FORMATS = {
    ".mp4": {},
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "output_params": ["-vf", _GIF_PALETTE],
    },
}


def write_video(path: Path, pictures: Iterator[Array], rate: float) -> None:
    """Each picture is (height, width, 3) bytes, with even sides."""
    if (options := _FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a video's name must end in .mp4 or .gif")
    first = next(pictures)
    with replacing(path.absolute()) as scratch:
        scratch.touch()  # Fails more clearly than ffmpeg would.
        writer = imageio_ffmpeg.write_frames(
            str(scratch),
            first.shape[1::-1],
            fps=rate,
            macro_block_size=2,
            ffmpeg_log_level="error",
            **options,
        )
        try:
            writer.send(None)
            for picture in itertools.chain([first], pictures):
                writer.send(picture)
        finally:
            writer.close()

"""Writing pictures as an MP4 or GIF file, one at a time."""

import contextlib
import errno
import itertools
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing

_FORMATS = {
    ".mp4": [
        "-vcodec",
        "libx264",
        "-pix_fmt",
        "yuv420p",
        "-crf",
        "20",
        "-preset",
        "veryfast",
        "-f",
        "mp4",
    ],
    ".gif": [
        "-vf",
        "split[a][b];[a]palettegen=max_colors=64[p];[b][p]paletteuse=dither=none",
        "-f",
        "gif",
    ],
}


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a video's name must end in .mp4 or .gif")


def write_video(path: Path, pictures: Iterator[Array], rate: float) -> None:
    """Each picture is (height, width, 3) bytes, with even sides. `rate` is in pictures a second."""
    check_video_name(path)
    options = _FORMATS[path.suffix.lower()]
    first = next(pictures)
    source = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        "{}x{}".format(*first.shape[1::-1]),
        "-r",
        f"{rate:g}",
    ]
    with replacing(path) as scratch, tempfile.TemporaryFile() as messages:
        # Started here, as imageio's writer never reads ffmpeg's exit status.
        command = [
            imageio_ffmpeg.get_ffmpeg_exe(),
            "-y",
            "-xerror",
            "-v",
            "error",
            *source,
            "-i",
            "-",
            *options,
            f"file:{scratch}",
        ]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=messages)
        with contextlib.suppress(BrokenPipeError), encoder:
            assert encoder.stdin
            for picture in itertools.chain([first], pictures):
                encoder.stdin.write(picture.tobytes())
        if status := encoder.wait():
            messages.seek(0)
            cause = (
                signal.strsignal(-status)
                if status < 0
                else messages.readline().decode(errors="replace").strip()
            )
            raise OSError(errno.EIO, f"ffmpeg could not write it ({cause})")

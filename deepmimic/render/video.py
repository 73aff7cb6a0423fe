"""Writing pictures as an MP4 or GIF file, one at a time."""

import contextlib
import errno
import itertools
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import imageio_ffmpeg

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing

_MP4 = [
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
]
GIF_COLOURS = 128  # With fewer, a mesh's shading falls into bands.


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"{path}: a video's name must end in .mp4 or .gif")


def _ffmpeg(words: list[str], output: Path, pictures: Iterable[Array] = ()) -> None:
    """Started here, as imageio's writer never reads ffmpeg's exit status."""
    program = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-xerror", "-v", "error"]
    with tempfile.TemporaryFile() as messages:
        command = [*program, *words, f"file:{output}"]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=messages)
        with contextlib.suppress(BrokenPipeError), encoder:
            assert encoder.stdin
            for picture in pictures:
                encoder.stdin.write(picture.tobytes())
        if status := encoder.wait():
            messages.seek(0)
            cause = (
                signal.strsignal(-status)
                if status < 0
                else messages.readline().decode(errors="replace").strip()
            )
            raise OSError(errno.EIO, f"ffmpeg could not write it ({cause})")


def _write_gif(source: list[str], output: Path, pictures: Iterable[Array]) -> None:
    """Through a lossless file. In one pass, ffmpeg would hold every frame until it knew the palette."""
    with tempfile.TemporaryDirectory() as folder:
        frames, palette = Path(folder, "frames.nut"), Path(folder, "palette.nut")
        lossless = ["-vcodec", "libx264rgb", "-qp", "0", "-preset", "ultrafast"]
        _ffmpeg([*source, *lossless], frames, pictures)
        stored = ["-i", f"file:{frames}"]
        _ffmpeg([*stored, "-vf", f"palettegen=max_colors={GIF_COLOURS}", "-vcodec", "png"], palette)
        _ffmpeg(
            [*stored, "-i", f"file:{palette}", "-lavfi", "paletteuse=dither=none", "-f", "gif"],
            output,
        )


def write_video(path: Path, pictures: Iterator[Array], rate: float) -> None:
    """Each picture is (height, width, 3) bytes, with even sides. `rate` is in pictures a second."""
    check_video_name(path)
    first = next(pictures)
    size, pictures = "{}x{}".format(*first.shape[1::-1]), itertools.chain([first], pictures)
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", f"{rate:g}", "-i", "-"]
    with replacing(path) as scratch:
        if path.suffix.lower() == ".gif":
            _write_gif(source, scratch, pictures)
        else:
            _ffmpeg([*source, *_MP4], scratch, pictures)

"""Files are replaced whole, by one writer each, and keep who may read them."""

import signal
import stat
import sys
from pathlib import Path

import pytest

from deepmimic.util.files import replacing, unused_name, write_text
from support.helpers import run


def test_writers_of_like_names_share_no_scratch_file():
    names = [Path("x" * 200 + end) for end in ("1.mp4", "2.mp4", "2.mp4")]
    with replacing(names[0]) as first, replacing(names[1]) as second, replacing(names[2]) as third:
        for scratch, text in ((first, "one"), (second, "two"), (third, "three")):
            scratch.write_text(text)
    assert {path.read_text() for path in Path().iterdir()} == {"one", "two"}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_replaced_file_keeps_its_permissions_and_is_never_more_open(mode):
    write_text(path := Path("a.txt"), "old")
    path.chmod(mode)
    with replacing(path) as scratch:
        assert not stat.S_IMODE(scratch.stat().st_mode) & ~mode
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_leaves_no_part_of_a_file(number):
    program = f"""
import pathlib, signal
from deepmimic.util.files import replacing
signal.signal({number:d}, signal.SIG_DFL)
with replacing(pathlib.Path("a.mp4")):
    signal.raise_signal({number:d})
"""
    run(sys.executable, "-c", program, status=-number)
    assert not any(Path().iterdir())


def test_an_unused_name_passes_over_files_folders_and_dead_links():
    Path("a.txt").touch()
    Path("a.1.txt").mkdir()
    Path("a.2.txt").symlink_to("gone")
    assert unused_name(Path("a.txt")) == Path("a.3.txt")

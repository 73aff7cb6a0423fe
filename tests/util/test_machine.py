"""Damaged caches, Ctrl-C in the compiler, closed streams and the build on macOS."""

import ctypes
import signal
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest
from numba.core import event

import run
from deepmimic.util.compiled import kernel
from deepmimic.util.vectors import dot
from support.helpers import environment


@pytest.fixture
def compilations(monkeypatch):
    """Build a kernel afresh over the cache in `c`, check its result, and count what it compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "c")

    def count(number=2.0):
        built = kernel(dot)
        assert built((number,) * 3, (number,) * 3) == 3 * number**2
        return len(built.stats.cache_misses)

    return count


def flip_a_bit(content):
    at = content.index(b"ELF" if sys.platform == "linux" else b"__text") + 100
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbc", lambda content: content[:100]),
        ("nbc", flip_a_bit),
        ("nbi", lambda _: b""),
        ("nbi", lambda content: content[:-20]),
    ],
)
def test_a_damaged_cache_costs_one_compilation(compilations, suffix, damage):
    assert (compilations(), compilations()) == (1, 0)
    (path,) = Path("c").rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert (compilations(), compilations()) == (1, 0)


def test_code_for_other_types_is_never_run(compilations):
    assert (compilations(2.0), compilations(2)) == (1, 1)
    first, second = sorted(Path("c").rglob("*.nbc"))
    first.write_bytes(second.read_bytes())
    assert compilations(2.5) == 1


def test_a_read_only_cache_is_read(compilations):
    compilations()
    folders = [path for path in Path("c").rglob("*") if path.is_dir()]
    for folder in folders:
        folder.chmod(0o555)
    try:
        assert (compilations(), compilations(2)) == (0, 1)
    finally:
        for folder in folders:
            folder.chmod(0o755)


def test_without_a_cache_every_run_compiles_and_the_folder_is_named(compilations, capsys):
    Path("c").write_text("")
    assert (compilations(), compilations()) == (1, 1)
    assert capsys.readouterr().err.count(f"Cannot write to {Path('c').absolute()}") == 1


def interrupted(code):
    """Press Ctrl-C after the first line of output. The exit status, the seconds to it, and the errors."""
    command = [sys.executable, "-u", "-c", code]
    with subprocess.Popen(
        command, env=environment() | {"NUMBA_CACHE_DIR": "c"}, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stderr.readline()
        time.sleep(0.2)
        start = time.monotonic()
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
        return process.wait(), time.monotonic() - start, errors


def test_ctrl_c_ends_a_command_that_compiles():
    status, seconds, errors = interrupted(
        "from deepmimic.cli.main import main\n"
        "exit(main('train --motion_file humanoid3d_walk.txt --engine vector'.split()))"
    )
    assert (status, errors) == (130, "") and seconds < 3 and not Path("output").exists()


@pytest.mark.parametrize(
    "wait",
    [
        # A long call in C that no signal cuts short, as LLVM makes, and a callback that swallows errors.
        "exec('hashlib.pbkdf2_hmac(\"sha256\", b\"\", b\"\", 10**8)', globals() | {'__name__': 'llvmlite.x'})",
        "ctypes.CFUNCTYPE(None)(lambda: time.sleep(20))(); time.sleep(20)",
    ],
)
def test_ctrl_c_is_neither_delayed_nor_swallowed(wait):
    status, seconds, errors = interrupted(
        "import ctypes, hashlib, sys, time\n"
        "from deepmimic.util.interrupts import prompt_interrupts\n"
        f"with prompt_interrupts():\n    print(file=sys.stderr); {wait}"
    )
    assert (status, errors) == (130, "") and seconds < 3


def test_ctrl_c_stays_an_exception_for_a_library_user():
    status, *_ = interrupted(
        "import deepmimic, gymnasium\n"
        "try: gymnasium.make('DeepMimicWalk-v0').reset()\n"
        "except KeyboardInterrupt: exit(7)"
    )
    assert status == 7


@pytest.mark.parametrize("moment", ["numba:llvm_lock", "numba:compiler_lock"])
def test_ctrl_c_in_one_of_the_compilers_callbacks_is_not_lost(compilations, moment):
    press = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))

    class Pressing(event.RecordingListener):
        def on_start(self, started):
            if not self.buffer:
                press()
            super().on_start(started)

    built = kernel(dot)
    with pytest.raises(KeyboardInterrupt), event.install_listener(moment, Pressing()):
        built((2.0,) * 3, (2.0,) * 3)
    assert not built.signatures  # It did not wait for the end.
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert built((2.0,) * 3, (2.0,) * 3) == 12


def test_workers_with_progress_bars_end_without_a_warning():
    code = (
        "from deepmimic.util.processes import in_workers\n"
        "from tqdm import tqdm\n"
        "with in_workers(lambda end: sum(tqdm(range(end), disable=True)), [(3,), (4,)], 2) as results:\n"
        "    print([result() for result in results])"
    )
    ended = subprocess.run([sys.executable, "-c", code], env=environment(), capture_output=True)
    assert (ended.stdout, ended.stderr) == (b"[3, 6]\n", b"")


def test_silence_survives_overlapping_blocks_and_closed_streams():
    code = (
        "import os, sys\n"
        "from deepmimic.util.quiet import silenced\n"
        "first, second = silenced(), silenced()\n"
        "first.__enter__(); second.__enter__(); first.__exit__(None, None, None)\n"
        "os.write(2, b'hidden'); second.__exit__(None, None, None)\n"
        "os.write(2, repr(sys.stdout).encode())"
    )
    command = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-c", code]
    assert subprocess.run(command, env=environment(), capture_output=True).stderr == b"None"


@pytest.mark.parametrize(("system", "flags"), [("darwin", "-O1 -Dfdopen=fdopen"), ("linux", "-O1")])
def test_macos_builds_pybullet_with_fdopen_defined(system, flags, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O1")
    monkeypatch.setattr(sys, "platform", system)
    assert run.build_environment()["CFLAGS"] == flags

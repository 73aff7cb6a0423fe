import os
import shutil
import signal
import subprocess
import sys

import pytest

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.util.resources import DATA

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def humanoid():
    return load_character(DATA / HUMANOID)


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def sendable_output():
    """`main` lets the streams carry any bytes, and pytest's workers can report only UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")


@pytest.fixture
def display(monkeypatch):
    """A virtual screen with the tools to type on it and photograph it."""
    if not all(map(shutil.which, ["Xvfb", "xdotool"])):
        pytest.skip("needs Xvfb and xdotool")
    reading, writing = os.pipe()
    # It would restart after each photograph, and refuse a program that connects just then.
    command = ["Xvfb", "-noreset", "-displayfd", str(writing), "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
        os.close(writing)
        with open(reading) as pipe:
            monkeypatch.setenv("DISPLAY", ":" + pipe.readline().strip())
        yield
        server.terminate()

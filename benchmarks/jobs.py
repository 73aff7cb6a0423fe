"""Running `deepmimic` as a user does, and watching what training takes. Linux only."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from deepmimic.training.logs import Row, read_rows


class Watched(NamedTuple):
    seconds: float
    rows: list[Row]
    # Megabytes, about once a second after start-up: in the largest process, and in the run's folder.
    memory: list[float]
    disk: list[float]


def deepmimic(*arguments) -> str:
    """What the command prints."""
    command = [sys.executable, "-m", "deepmimic", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def watched_training(
    folder: Path, skill: str | None = "walk", environment=None, source=None, **flags
) -> Watched:
    """`source` is a checkout to run in place of the installed package."""
    flags |= {"output_path": folder} | (
        {"arg_file": f"train_humanoid3d_{skill}_args.txt"} if skill else {}
    )
    command = [sys.executable, "-m", "deepmimic", "train"]
    command += [f"--{key}={value}" for key, value in flags.items()]
    started, memory, disk = time.monotonic(), [], []
    job = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment, cwd=source)
    while job.poll() is None:
        with contextlib.suppress(psutil.Error, OSError):
            if (folder / "progress.csv").exists():
                processes = [job, *job.children(recursive=True)]
                files = [path for path in folder.rglob("[!.]*") if path.is_file()]
                memory.append(max(process.memory_info().rss for process in processes) / 1e6)
                disk.append(sum(path.stat().st_size for path in files) / 1e6)
            job.wait(1)
    seconds = time.monotonic() - started
    if job.poll():
        raise SystemExit(f"the run failed with status {job.poll()}")
    return Watched(seconds, read_rows(folder / "progress.csv"), memory, disk)

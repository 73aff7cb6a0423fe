"""How the time and memory of `motion import` grow with the length of a capture. Linux only.

    python -m benchmarks.importing [--minutes 1 2.5 5 10]

The capture is the stock walk, repeated, at 120 frames a second. Each length runs in a process of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.editing import close_seam, poses_at
from deepmimic.util.resources import DATA, find


def cost(minutes: float, folder: str) -> np.ndarray:
    """Processor seconds and peak megabytes."""
    humanoid = load_character(DATA / HUMANOID)
    (walk,) = load_motions(find("humanoid3d_walk.txt", "motions"), humanoid)
    cycles, within = np.divmod(np.arange(round(minutes * 7200)) / 120, walk.length)
    poses = poses_at(humanoid, close_seam(humanoid, walk), within)
    poses[:, 0] += cycles * walk.poses[-1, 0]
    write_clip(
        humanoid,
        replace(walk, times=np.arange(len(poses)) / 120, poses=poses),
        Path(folder, "in.bvh"),
    )
    words = "motion", "import", Path(folder, "in.bvh"), "-o", Path(folder, "out.txt")
    job = subprocess.Popen([sys.executable, "-m", "deepmimic", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(job.pid, 0)
    assert status == 0
    return np.array([usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[2.5, 5, 10])
    with tempfile.TemporaryDirectory() as folder:
        cost(0.02, folder)  # Fills the cache of compiled code.
        start_up = cost(0.02, folder)
        print("start-up: {:.1f} s, {:.0f} MB".format(*start_up))
        for minutes in parser.parse_args().minutes:
            print(
                "{:g} minutes: {:.2f} s and {:.0f} MB more per minute".format(
                    minutes, *(cost(minutes, folder) - start_up) / minutes
                ),
                flush=True,
            )


if __name__ == "__main__":
    main()

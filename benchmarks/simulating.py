"""`deepmimic simulate`, timed from the command to its exit, with its results read by bvhio. Linux only.

python -m benchmarks.simulating takes FILE[#TAKE] ... [--max_time 200]
python -m benchmarks.simulating spoiled WALK.bvh ...
python -m benchmarks.simulating length
python -m benchmarks.simulating video
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, write_rig
from support import takes
from support.helpers import DEEPMIMIC
from support.motion_faults import bvh_places, faults, spoil


def simulate(*words: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and what it printed."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [*DEEPMIMIC, "simulate", *map(str, words)], stdout=subprocess.PIPE, text=True
    )
    said, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3), said
    return time.perf_counter() - started, usage.ru_maxrss / 1e3, said


def compare(source: Path, result: Path, skipped: int) -> tuple[float, float, float]:
    """The joints' gap about the centre over the height, the path's over its length, and the jerks' ratio."""
    wanted, own = (
        np.array([*bvh_places(file)[0].values()])[:, skipped:] for file in (source, result)
    )
    height = np.percentile(
        np.linalg.norm(wanted[:, None, ::5] - wanted[None, :, ::5], axis=3).max(axis=(0, 1)), 50
    )
    centres, gaps = wanted.mean(axis=0), own - wanted
    path = max(np.linalg.norm(np.diff(centres[::5], axis=0), axis=1).sum(), height)
    jerks = [np.linalg.norm(np.diff(places, 3, axis=1), axis=2).mean() for places in (own, wanted)]
    pose = np.linalg.norm(gaps - gaps.mean(axis=0), axis=2).mean()
    return (
        pose / height,
        np.linalg.norm(gaps.mean(axis=0), axis=1).max() / path,
        jerks[0] / jerks[1],
    )


def by_take(names: list[str], folder: Path, max_time: float) -> None:
    for name in names:
        file, _, take = name.partition("#")
        source, result = folder / "source.bvh", folder / "result.bvh"
        write_rig(rig := read_rig(Path(file), Choice(take or None)), source)
        flags = "-o", result, "--in_place", "--max_time", max_time, *["--take", take] * bool(take)
        seconds, _, said = simulate(file, *flags)
        pose, path, jerk = compare(Path(file) if file.endswith(".bvh") else source, result, 2)
        outcome = (
            "falls"
            if "The character falls" in said
            else "tuned"
            if "fine-tuned" in said
            else "general"
        )
        print(
            f"{Path(name).name}: {rig.frames * rig.frame_time:.1f} s in {seconds:.1f} s, {outcome}; "
            f"joints {pose:.1%} of the height, path {path:.0%}, {jerk:.2f} x the jerk",
            flush=True,
        )


def by_fault(names: list[str], folder: Path) -> None:
    for name in names:
        clean, step = bvh_places(name)
        metre = np.ptp([places[2, 1] for places in clean.values()]) / 1.6
        spoiled = spoil(name, folder / "spoiled.bvh", 0.05 * metre, 0.18 * metre * step, 1.5)
        simulate(spoiled, "-o", folder / "result.bvh", "--max_time", 0)
        before, after = (
            faults(bvh_places(file)[0], clean, step) for file in (spoiled, folder / "result.bvh")
        )
        print(
            Path(name).name,
            *(f"{fault} {after[fault] / before[fault]:.0%} left;" for fault in before),
            flush=True,
        )


def by_length(folder: Path) -> None:
    for minutes in (1 / 6, 2.5, 5, 10):
        path = takes.walk(60 * minutes).write(path=folder / "long.bvh")
        seconds, memory, said = simulate(path, "-o", folder / "out.bvh", "--max_time", 0)
        print(
            f"{60 * minutes:.0f} s: {seconds:.1f} s, {memory:.0f} MB"
            + ", falls" * ("falls" in said),
            flush=True,
        )


def video(folder: Path) -> None:
    words = (
        takes.walk(4).write(path=folder / "walk.bvh"),
        "-o",
        folder / "out.bvh",
        "--max_time",
        0,
    )
    plain, filmed = (
        min(simulate(*words, *more)[0] for _ in range(2))
        for more in ([], ["--video", folder / "a.mp4"])
    )
    print(
        f"{(filmed - plain) / 4:.1f} s for each second of 720p: {filmed / plain:.1f} x the command without it"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["takes", "spoiled", "length", "video"])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--max_time", type=float, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {
            "takes": lambda folder: by_take(options.files, folder, options.max_time),
            "spoiled": lambda folder: by_fault(options.files, folder),
            "length": by_length,
            "video": video,
        }[options.measure](Path(scratch))


if __name__ == "__main__":
    main()

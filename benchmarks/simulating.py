"""`deepmimic simulate`, timed from the command to its exit, with its results read by bvhio. Linux only.

python -m benchmarks.simulating skinned FILE.glb[#TAKE] ... --judge SCRIPT
python -m benchmarks.simulating captures TAKE.bvh ...
python -m benchmarks.simulating spoiled WALK.bvh ...
python -m benchmarks.simulating limbs TAKE.bvh ... --onto FILE.glb
python -m benchmarks.simulating length
python -m benchmarks.simulating video FILE.glb#TAKE

The judge is run with a source, its result and a take, and prints the figures of BARS as JSON.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path

import numpy as np

import deepmimic
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, take_names
from deepmimic.anim.formats.rig import Placement
from support import takes
from support.bodies import arms_inside
from support.helpers import DEEPMIMIC, run
from support.motion_faults import against_clean, bvh_places, spoil_like_a_tracker

BARS = {
    "pose": (0, 0.02),
    "level": (0, 0.04),
    "snap": (0.85, inf),
    "sink": (0, 0.006),
    "lift": (-0.03, inf),
    "seam": (-inf, 2),
}


def simulate(*words: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and what it printed."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [*DEEPMIMIC, "simulate", *map(str, words)], stdout=subprocess.PIPE, text=True
    )
    said, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3), said
    return time.perf_counter() - started, usage.ru_maxrss / 1e3, said


def _with_takes(names: list[str]) -> list[tuple[str, str]]:
    pairs = (name.partition("#")[::2] for name in names)
    return [
        (file, own) for file, take in pairs for own in ([take] if take else take_names(Path(file)))
    ]


def skinned(names: list[str], folder: Path, judge: str) -> None:
    times, passed = [], 0
    for file, take in _with_takes(names):
        seconds, _, said = simulate(file, "--take", take, "-o", result := folder / "result.glb")
        figures = json.loads(run(sys.executable, judge, file, result, take).stdout)
        # A loop is known by its name, or by ending where it began.
        places = Placement(rig := read_rig(Path(file), Choice(take))).positions(sorted(rig.skinned))
        loops = "loop" in take.lower() or np.ptp(places[-1] - places[0], axis=0).max() < 0.01
        missed = [
            name
            for name, (low, high) in BARS.items()
            if not low <= figures[name] <= high and (loops or name != "seam")
        ] + ["falls"] * ("character falls" in said)
        times.append(seconds)
        passed += not missed
        assist = said.partition("assist: ")[2].split()[0]
        print(f"{take}: {seconds:.1f} s, assist {assist}, {figures}", *missed, flush=True)
    print(
        f"{passed} of {len(times)} pass; {np.median(times):.1f} s, and at most {max(times):.1f} s"
    )


def captures(names: list[str], folder: Path) -> None:
    (sources := folder / "sources").mkdir()
    wanted, seconds = {}, 0.0
    for name in names:
        places, step = bvh_places(copy := Path(shutil.copy(name, sources)))
        wanted[copy.name] = np.array([*places.values()])
        seconds += step * wanted[copy.name].shape[1]
    for assist in (0, "auto"):
        started = time.perf_counter()
        results = deepmimic.simulate(sources, folder / "results", assist=assist)
        pace, errors = (time.perf_counter() - started) / seconds, []
        for result in (own for own in results if own.fell_at is None and not own.error):
            places, rig = wanted[result.source.name], read_rig(result.source)
            height = np.ptp(rig.rest_places()[:, 1])
            gaps = np.array([*bvh_places(result.output)[0].values()]) - places
            errors.append(np.linalg.norm(gaps - gaps.mean(axis=0), axis=2).mean() / height)
        print(
            f"assist {assist}: {len(errors)} of {len(results)} finish, with joints within {np.mean(errors):.4f} "
            f"of the height; {np.mean([own.assist for own in results]):.1%} of the weight; "
            f"{pace:.2f} s for each of {seconds:.0f} s",
            *(own.source.name for own in results if own.fell_at is not None or own.error),
            flush=True,
        )


def spoiled(names: list[str], folder: Path) -> None:
    for seed, name in enumerate(names):
        clean, step = bvh_places(name)
        metre = np.ptp([places[2, 1] for places in clean.values()]) / 1.6
        source = spoil_like_a_tracker(name, folder / "spoiled.bvh", 0.05 * metre, 0.2, 1, seed)
        simulate(source, "-o", folder / "result.bvh")
        before, after = (
            against_clean(bvh_places(file)[0], clean, step)
            for file in (source, folder / "result.bvh")
        )
        print(
            Path(name).name,
            *(f"{key} {before[key]:.3f} to {after[key]:.3f};" for key in before),
            flush=True,
        )


def limbs(names: list[str], folder: Path, onto: str) -> None:
    for label, body in (("its own body", None), ("the stock humanoid", "humanoid3d.txt")):
        shares = []
        for name in names:
            deepmimic.simulate(name, result := folder / "out.glb", onto=onto, character_files=body)
            shares.append(arms_inside(result, Path(name).stem))
        print(f"{label}: {np.mean(shares):.1%} of the lower arms' skin is in the trunk or the head")


def by_length(folder: Path) -> None:
    for minutes in (1, 10):
        # It ends in mid-stride, so that it is no loop.
        path = takes.walk(60 * minutes - 0.3).write(path=folder / "long.bvh")
        seconds, memory, said = simulate(path, "-o", folder / "out.bvh")
        print(
            f"{minutes} min: {seconds:.1f} s, {memory:.0f} MB" + ", falls" * ("falls" in said),
            flush=True,
        )


def video(names: list[str], folder: Path) -> None:
    ((file, take),) = _with_takes(names)
    words = file, "--take", take, "-o", folder / "out.glb"
    plain, filmed = (
        min(simulate(*words, *more)[0] for _ in range(2))
        for more in ([], ["--video", folder / "a.mp4"])
    )
    length = read_rig(Path(file), Choice(take)).length
    print(
        f"{(filmed - plain) / length:.1f} s for each second of 720p: {filmed / plain:.1f} x the command without it"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "measure", choices=["skinned", "captures", "spoiled", "limbs", "length", "video"]
    )
    parser.add_argument("files", nargs="*")
    parser.add_argument("--judge")
    parser.add_argument("--onto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {
            "skinned": lambda folder: skinned(options.files, folder, options.judge),
            "captures": lambda folder: captures(options.files, folder),
            "spoiled": lambda folder: spoiled(options.files, folder),
            "limbs": lambda folder: limbs(options.files, folder, options.onto),
            "length": by_length,
            "video": lambda folder: video(options.files, folder),
        }[options.measure](Path(scratch))


if __name__ == "__main__":
    main()

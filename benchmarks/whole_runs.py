"""The time from the command to a finished policy on two workers, and that policy's worth in PyBullet.

    python -m benchmarks.whole_runs [CASE ...] [--seeds 1] [--keep FOLDER]

The rate includes start-up and tests, and is also given against PyBullet's floor on one core, which is
measured just before each run. Scores are those of `deepmimic eval --seconds 10`.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import contenders
from benchmarks.jobs import deepmimic, watched_training
from benchmarks.speed import rate

QUICK = {"engine": "vector", "max_samples": 350_000}
CASES = {
    "quick_walk": ("walk", QUICK),
    "first_walk": ("walk", QUICK),  # With nothing compiled yet.
    "timed_walk": ("walk", {"engine": "vector", "max_time": 25}),
    "walk": ("walk", {"engine": "vector"}),
    "pybullet_walk": ("walk", {}),
    "backflip": ("backflip", {"engine": "vector"}),
}


def measure(case: str, seed: int, folder: Path, floor: float) -> str:
    (skill, flags), run = CASES[case], folder / f"{case}_{seed}"
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if case == "first_walk" else {})
        job = watched_training(run, skill, environment, num_workers=2, rand_seed=seed, **flags)
    flags = "--seconds", 10, "--pushes", "false", "--json"
    scores = json.loads(deepmimic("eval", "--model_files", run, *flags))
    samples = job.rows[-1]["Samples"]
    return (
        f"{case}, seed {seed}: {samples / 1e6:g} M samples in {job.seconds:.0f} s, "
        f"{samples / job.seconds / floor:.1f} x the floor of {floor:.0f}/s; {max(job.memory):.0f} MB; "
        f"return {scores['return']:.3f}, survival {scores['survival']:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        floor = contenders.floor()
        # So that only `first_walk` pays for compiling.
        watched_training(Path(scratch, "warm"), engine="vector", max_samples=5000)
        for case in options.cases:
            for seed in range(options.seeds):
                print(
                    measure(case, seed, options.keep or Path(scratch), rate(floor, 2)), flush=True
                )


if __name__ == "__main__":
    main()

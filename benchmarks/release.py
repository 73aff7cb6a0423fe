"""The time to an earlier commit's returns, against that commit's own time.

    python -m benchmarks.release [SKILL ...] [--against 00acd4b] [--seeds 10 11 12] [--equal]

The two take turns on two workers, and are timed from command to exit with full caches. Returns are
from today's `deepmimic eval --seconds 10` in PyBullet. With `--equal`, both get the same samples.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from zipfile import ZipFile

from benchmarks.jobs import deepmimic, watched_training

ROOT = Path(__file__).resolve().parents[1]
# Samples of the earlier commit, and of this one.
BUDGETS = {
    "walk": (350_000, 260_000),
    "spinkick": (1_000_000, 950_000),
    "backflip": (3_000_000, 2_800_000),
}


def unpack(commit: str, folder: Path) -> Path:
    archive = folder / "source.zip"
    subprocess.run(["git", "archive", "-o", archive, commit], cwd=ROOT, check=True)
    with ZipFile(archive) as files:
        files.extractall(folder / "source")
    return folder / "source"


def measure(source: Path, run: Path, skill: str, samples: int, seed: int) -> list[float]:
    """Seconds, return, survival and the largest process's megabytes."""
    flags = {"engine": "vector", "num_workers": 2, "max_samples": samples, "rand_seed": seed}
    job = watched_training(run, skill, source=source, **flags)
    scores = json.loads(
        deepmimic("eval", "--model_files", run, "--seconds", 10, "--pushes", "false", "--json")
    )
    return [job.seconds, scores["return"], scores["survival"], max(job.memory, default=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=list(BUDGETS))
    parser.add_argument("--against", default="00acd4b")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--equal", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {"earlier": unpack(options.against, folder), "today": ROOT}
        for name, source in sources.items():
            watched_training(folder / name, source=source, engine="vector", max_samples=5000)
        for skill in options.skills:
            rows = {name: [] for name in sources}
            budgets = BUDGETS[skill][:1] * 2 if options.equal else BUDGETS[skill]
            for seed in options.seeds:
                for (name, source), samples in zip(sources.items(), budgets, strict=True):
                    run = folder / f"{name}_{skill}_{seed}"
                    rows[name].append(row := measure(source, run, skill, samples, seed))
                    text = "{:.1f} s, return {:.3f}, survival {:.2f}, {:.0f} MB".format(*row)
                    print(f"{skill}, seed {seed}, {name}, {samples} samples: {text}", flush=True)
            earlier, today = (
                list(map(statistics.mean, zip(*own, strict=True))) for own in rows.values()
            )
            print(
                f"{skill}: {today[0] / earlier[0]:.2f} x the time, "
                f"for a return of {today[1]:.3f} against {earlier[1]:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""The memory that `deepmimic general` needs, with all its processes together. Linux only.

python -m benchmarks.general_memory TAKES [--workers 2] [--samples 2000000] [--output_path FOLDER]
"""

import argparse
import contextlib
import sys
from pathlib import Path

import numpy as np
import psutil

from deepmimic.general.folder import TAKES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--samples", type=int, default=2_000_000)
    parser.add_argument("--output_path", type=Path, default=Path("output_general_memory"))
    options = parser.parse_args()
    command = [
        sys.executable, "-m", "deepmimic", "general", options.takes, "--num_workers", options.workers,
        "--max_samples", options.samples, "--output_path", options.output_path,
    ]  # fmt: skip
    job, most = psutil.Popen(list(map(str, command))), 0
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            # A page that several processes share counts once in this sum.
            processes = [job, *job.children(recursive=True)]
            most = max(most, sum(process.memory_full_info().pss for process in processes))
            job.wait(0.5)
    if job.poll():
        raise SystemExit(f"the run failed with status {job.poll()}")
    seconds = sum(np.load(file, "r")[-1, 0] for file in (options.output_path / TAKES).glob("*.npy"))
    print(f"{seconds / 3600:.1f} hours of takes: at most {most / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

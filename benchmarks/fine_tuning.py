"""Fine-tuning the general policy on takes that it fails, against training from scratch for five times as long.

    python -m benchmarks.fine_tuning TAKE ... [--samples 100000] [--seed 0]

The samples are doubled until survival in PyBullet reaches 0.9. Times are on two workers, from command to exit.
"""

import argparse
import tempfile
from pathlib import Path

import deepmimic
from benchmarks.jobs import watched_training

WANTED, FACTOR, DOUBLINGS = 0.9, 5, 3


def survival(**policy) -> float:
    return deepmimic.evaluate(**policy, episodes=20, pushes=False, whole_clips=False)["survival"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", nargs="+", type=Path)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for take in options.takes:
        flags = {
            "motion_file": take.resolve(),
            "engine": "vector",
            "num_workers": 2,
            "rand_seed": options.seed,
        }
        print(f"{take.stem}: untuned, survival {survival(motion_file=take):.2f}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            for samples in (options.samples << doubling for doubling in range(DOUBLINGS + 1)):
                run = Path(scratch, str(samples))
                seconds = watched_training(
                    run, None, recipe="general", max_samples=samples, **flags
                ).seconds
                if (reached := survival(model_files=run)) >= WANTED:
                    break
            print(f"  fine-tuned, {samples} samples, {seconds:.0f} s: {reached:.2f}", flush=True)
            run = Path(scratch, "scratch")
            seconds = watched_training(run, None, max_time=FACTOR * seconds, **flags).seconds
            print(f"  from scratch, {seconds:.0f} s: {survival(model_files=run):.2f}", flush=True)


if __name__ == "__main__":
    main()

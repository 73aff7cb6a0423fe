"""Samples per second on one core, each as a ratio to PyBullet's floor in the same run.

    python -m benchmarks.speed [--rounds 3] [--only floor vector_physics ...]

Machines change speed from minute to minute, so the contenders take turns and medians are shown.
"""

import argparse
import contextlib
import importlib.util
import statistics
import time

from threadpoolctl import threadpool_limits

from benchmarks import contenders

CONTENDERS = {
    "floor": contenders.floor,
    "stock_loop": contenders.stock_loop,
    "pybullet_training": lambda: contenders.training("pybullet"),
    "mujoco_physics": contenders.mujoco_physics,
    "vector_physics": contenders.vector_physics,
    "vector_training": lambda: contenders.training("vector"),
}


def rate(work: contenders.Work, seconds: float) -> float:
    samples, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        samples += work()
    return samples / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    names = list(dict.fromkeys(["floor", *options.only]))
    if not importlib.util.find_spec("mujoco"):
        print("MuJoCo is left out: pip install '.[benchmark]'")
        with contextlib.suppress(ValueError):
            names.remove("mujoco_physics")
    with threadpool_limits(1):
        works = {name: CONTENDERS[name]() for name in names}
        for work in works.values():
            work()
        rates = [
            {name: rate(work, options.seconds) for name, work in works.items()}
            for _ in range(options.rounds)
        ]
    print(f"{'':<20}{'samples/s':>10}{'x floor':>10}")
    for name in names:
        ratio = statistics.median(row[name] / row["floor"] for row in rates)
        print(f"{name:<20}{statistics.median(row[name] for row in rates):>10.0f}{ratio:>10.2f}")


if __name__ == "__main__":
    main()

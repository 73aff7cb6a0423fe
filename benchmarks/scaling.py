"""How speed and memory change with workers and with the size of the batch. Linux only.

python -m benchmarks.scaling workers [--engine vector] [--counts 1 2 16] [--samples 40000]
python -m benchmarks.scaling pair [--engine vector] [--samples 40000]
python -m benchmarks.scaling batch
"""

import argparse
import statistics
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.contenders import vector_physics
from benchmarks.jobs import watched_training
from benchmarks.speed import rate
from deepmimic.training.logs import Row
from support.helpers import replay_problem


def steady_rate(rows: list[Row]) -> float:
    """Samples a second, without start-up and the tests at either end."""
    first, last = rows[1], rows[-2]
    return (last["Samples"] - first["Samples"]) / (last["Wall_Time"] - first["Wall_Time"]) / 3600


def against_separate_jobs(engine: str, samples: int) -> None:
    """Two workers, against two jobs side by side that take half the samples each."""

    def speed(workers: int, seed: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            flags = {
                "num_workers": workers,
                "max_samples": samples * workers // 2,
                "rand_seed": seed,
            }
            # A trained policy, so that all three see the same kind of episodes.
            flags |= {"engine": engine, "model_files": "humanoid3d_walk.npz", "agent_files": agent}
            return steady_rate(watched_training(Path(folder), **flags).rows)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        agent = Path(scratch, "agent.json")
        agent.write_text('{"Base": "ppo_fast.txt", "TestEpisodes": 0}')
        for seed in range(3):
            apart, together = sum(pool.map(speed, (1, 1), (seed, seed + 3))), speed(2, seed)
            print(
                f"{together:.0f} against {apart:.0f} samples/s: {together / apart:.2f}", flush=True
            )


def by_workers(engine: str, counts: list[int], samples: int) -> None:
    baseline = None
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            _, rows, memory, _ = watched_training(
                Path(folder), engine=engine, num_workers=count, max_samples=samples
            )
        speed = steady_rate(rows)
        baseline = baseline or speed
        early, late = memory[len(memory) // 4], memory[3 * len(memory) // 4]
        print(
            f"{count} workers: {speed:.0f} samples/s, {speed / baseline:.2f} x the first; a rank takes "
            f"{early:.0f} MB early, {late:.0f} MB late and {max(memory):.0f} MB at most; "
            f"episodes grew from {rows[1]['Train_Length']:.0f} to {rows[-2]['Train_Length']:.0f} steps"
        )


def by_batch() -> None:
    works = {size: vector_physics(size) for size in (256, 1024, 4096)}
    rates = [{size: rate(work, 1.0) for size, work in works.items()} for _ in range(3)]
    problem = replay_problem("run_humanoid3d_walk_args.txt")
    problem.env(1, "vector")

    def memory(size: int) -> int:
        tracemalloc.start()
        env = problem.env(size, "vector")
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        env.close()
        return used

    fixed = memory(1)
    for size in works:
        cost = statistics.median(row[256] / row[size] for row in rates)
        print(
            f"{size} environments: {cost:.2f} x the cost per sample of 256, "
            f"{(memory(size) - fixed) / (size - 1) / 1e3:.1f} kB each"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("across", choices=["workers", "pair", "batch"])
    parser.add_argument("--engine", default="pybullet")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--samples", type=int, default=40_000)
    options = parser.parse_args()
    if options.across == "workers":
        by_workers(options.engine, options.counts, options.samples)
    elif options.across == "pair":
        against_separate_jobs(options.engine, options.samples)
    else:
        by_batch()


if __name__ == "__main__":
    main()

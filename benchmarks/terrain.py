"""The shipped courses, the throw, and roaming over boxes.

    python -m benchmarks.terrain speed [COURSE ...] [--rounds 5]
    python -m benchmarks.terrain scores [SKILL ...] [--episodes 100] [--seed 1]
    python -m benchmarks.terrain roaming [--episodes 100] [--seed 1] [--model MODEL]
    python -m benchmarks.terrain stairs [--episodes 20] [--seed 1] [--model MODEL]

`speed` times whole training iterations on one core, each course against a plane with no heights, for the same
clip. `scores` is `deepmimic eval` in both engines. `roaming` crosses ramps and steps in plain PyBullet, and
`stairs` climbs and descends flights of eight steps there.
"""

import argparse
import tempfile
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import deepmimic
from benchmarks.contenders import iteration, midway_agent
from benchmarks.speed import rate
from deepmimic.gym_envs.registration import COURSES
from deepmimic.util.communicator import SerialCommunicator
from support.game_scene import crosses_ramp_and_steps, takes_stairs

FLAT_SAMPLES = 600_000  # After which the baseline, too, stays on its feet.


def _work(course: str, *words: object):
    file = f"train_humanoid3d_{course}_args.txt"
    return partial(iteration, midway_agent("vector", SerialCommunicator(), *words, arg_file=file))


def speed(courses: list[str], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for course in courses:
            own = course if course in COURSES else "beam"  # Whose policy walks on most ground.
            clip = "run" if own in ("obstacles", "gaps") else "walk"
            flat = deepmimic.train(
                f"train_humanoid3d_{own}_args.txt", terrain="plane", agent_files="terrain.txt", engine="vector",
                max_samples=FLAT_SAMPLES, output_path=f"{folder}/{clip}", resume=True,
            )  # fmt: skip
            plane, model = ("--terrain", "plane", "--model_files"), f"humanoid3d_{own}.npz"
            works = (
                _work(own, "--terrain", course, "--terrain_difficulty", 1, "--model_files", model),
                _work(own, *plane, flat.model_file, "--agent_files", "terrain.txt"),
                _work(own, *plane, f"humanoid3d_{clip}.npz"),
            )
            rates = np.array([[rate(work, 2) for work in works] for _ in range(rounds + 1)][1:])
            same, usual = np.median(rates[:, :1] / rates[:, 1:], axis=0)
            print(
                f"{course}: {np.median(rates[:, 0]):.0f} samples/s, {same:.2f} of the plane's "
                f"with the same agent, and {usual:.2f} with the plane's own", flush=True,
            )  # fmt: skip


def scores(skills: list[str], episodes: int, seed: int) -> None:
    for skill in skills:
        for engine in ("pybullet", "vector"):
            figures = deepmimic.evaluate(
                f"run_humanoid3d_{skill}_args.txt",
                engine=engine,
                episodes=episodes,
                rand_seed=seed,
                pushes=False,
            )
            print(skill, engine, figures, flush=True)


def stairs(episodes: int, seed: int, model: str | None) -> None:
    seeds = range(1000 * seed, 1000 * seed + episodes)
    up, down = np.array([[takes_stairs(own, way, model) for own in seeds] for way in (True, False)])
    print(f"Of {episodes} flights: {up.sum()} up, {down.sum()} down, {(up & down).sum()} both ways")


def roaming(episodes: int, seed: int, model: str | None) -> None:
    seeds = range(1000 * seed, 1000 * seed + episodes)
    for pace, sees in ((1.0, False), (1.0, True), (2.0, True)):
        crossed = sum(crosses_ramp_and_steps(own, pace, sees, model) for own in seeds)
        print(
            f"{pace} m/s, {'with' if sees else 'without'} `ground`: {crossed} of {episodes}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["speed", "scores", "roaming", "stairs"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--episodes", type=int)
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.measure == "speed":
        speed(options.names or [*COURSES, "bumps"], options.rounds)
    elif options.measure == "scores":
        scores(options.names or [*COURSES, "throw"], options.episodes or 100, options.seed)
    elif options.measure == "stairs":
        stairs(options.episodes or 20, options.seed, options.model)
    else:
        roaming(options.episodes or 100, options.seed, options.model)


if __name__ == "__main__":
    main()

"""Train the shipped G1 that walks by command, and write it to `data/policies`.

    python -m scripts.train_walking g1_mjlab.xml

The robot is mjlab's `g1.xml`. The model holds its own copy of the robot and of the gait.
"""

import argparse
from pathlib import Path

import deepmimic
from deepmimic.util.resources import DATA
from scripts.train_robot import ship


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", type=Path)
    parser.add_argument("--rand_seed", type=int, default=0)
    parser.add_argument("--output_path", type=Path, default=Path("output_g1_walk"))
    parser.add_argument("--policies", type=Path, default=DATA / "policies")
    options = parser.parse_args()
    run = deepmimic.train(
        character_files=options.robot, goal="velocity", rand_seed=options.rand_seed,
        output_path=options.output_path,
    )  # fmt: skip
    words = f"python -m scripts.train_walking {options.robot.name} --rand_seed {options.rand_seed}"
    ship(run.model_file, words, options.policies / "g1_walk.npz", terrain="plane", episodes=8)


if __name__ == "__main__":
    main()

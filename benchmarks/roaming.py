"""The roaming controller in scenes of plain PyBullet: random commands in a row, then throws at 5 m/s.

python -m benchmarks.roaming [SCENE ...] [--commands 35] [--throws 20] [--seed 1] [--model MODEL]
"""

import argparse
import contextlib
import math

import numpy as np

import deepmimic
from support.game_scene import GameScene

SCENES = {
    "flat": {}, "slope": {"slope": 5}, "bumps": {"bumps": 0.03},
    "slippery": {"friction": 0.5}, "sticky": {"friction": 1.2}, "120Hz": {"rate": 120}, "480Hz": {"rate": 480},
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SCENES))
    parser.add_argument("--commands", type=int, default=35)
    parser.add_argument("--throws", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model")
    options = parser.parse_args()
    for name in options.scenes:
        roamer = deepmimic.load_controller(
            "run_humanoid3d_roam_args.txt", options.model, up_axis="z"
        )
        random, met, falls, recovered = np.random.default_rng(options.seed), 0, 0, 0
        with contextlib.closing(GameScene(roamer, **SCENES[name])) as scene:
            for _ in range(options.commands):
                speed = random.uniform(0, 3) * (random.random() > 0.2)
                met += scene.meets(random.uniform(-math.pi, math.pi), speed)
            for _ in range(options.throws):
                scene.throw(random.uniform(-math.pi, math.pi))
                roamer.set_goal(heading=(heading := random.uniform(-math.pi, math.pi)), speed=1.0)
                seconds = len(scene.run(3, lambda own=roamer: own.fallen)) / 30
                fell, walks = roamer.fallen, scene.meets(heading, 1.0, after=11 - seconds)
                falls, recovered = falls + fell, recovered + (fell and walks)
        print(
            f"{name}: {met} of {options.commands} commands, up again after {recovered} of {falls} falls",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""A program that has nothing but bundles: it plays each on the states beside it, and names what it imported."""

import json
import sys

import numpy as np

import deepmimic

START_SECONDS = 0.2


class Hills:
    def height(self, x, z, ids):
        return 0.1 * np.sin(2 * x) + 0.05 * z


def play(name):
    """Each action's targets, and then its inputs."""
    states = np.load(f"{name}.npz")
    ground = Hills() if states["uneven"] else None
    player = deepmimic.Player(deepmimic.load_bundle(f"{name}.bundle"), ground)
    player.reset(START_SECONDS)
    rows = zip(states["poses"], states["velocities"], strict=True)
    return [[*player.act(*state).tolist(), *player.inputs[0].tolist()] for state in rows]


if __name__ == "__main__":
    targets = {name: play(name) for name in sys.argv[1:]}
    print(json.dumps({"targets": targets, "modules": list(sys.modules)}))

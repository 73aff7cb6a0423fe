"""Makes the humanoid's roll from its back onto its front, with which the stock face-down get-up can go on.

python -m scripts.roll_over data/motions

A search finds PD targets that turn bodies of several builds over. One clip holds those, and the other
what the stock body then does.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.bodies.random_bodies import random_body
from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.live.timeline import smoothstep
from deepmimic.anim.motion import Motion, read_clip, save_motion
from deepmimic.anim.pose_changes import axis_heights, changes, moved, turned, yaw_from
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.physics.world import World
from deepmimic.util.resources import BULLET_DATA

RATE, TRIED, KEPT, ROUNDS = 30, 96, 14, 50
KINDS = "adult", "adult", "adult", "child", "cartoon"
SETTLING, JOINING = 8, 10  # Frames before the clip begins, and over which it meets the get-up.
# The first guess, as rotation vectors at these seconds. At the last, the joints are as the get-up begins.
TIMES = (0.0, 0.35, 0.7, 1.05, 1.5)
GUESS = {
    "chest": [(0, 0, 0), (0, 0.3, -0.1), (0, 0.3, 0), (0, 0, 0.1)],
    "right_hip": [(0, 0, 0.1), (0.3, 0, 0.7), (0.6, 0, 0.8), (0.2, 0, 0.1)],
    "right_knee": [(-0.2,), (-1.2,), (-0.7,), (-0.3,)],
    "left_hip": [(0, 0, 0.1), (0, 0, 0), (0, 0, -0.2), (0, 0, -0.2)],
    "left_knee": [(-0.2,), (-0.2,), (-0.3,), (-0.2,)],
    "right_shoulder": [(-0.3, 0, 0), (0.2, 0.3, 0.8), (0.4, 0.4, 1.3), (-0.3, 0, 1.0)],
    "right_elbow": [(0.2,), (0.6,), (0.8,), (1.5,)],
    "left_shoulder": [(0.3, 0, 0), (0.1, 0, 0.3), (0, 0, 0.8), (0.1, -0.3, 1.0)],
    "left_elbow": [(0.2,), (0.8,), (1.5,), (1.8,)],
}


def with_targets(poses: np.ndarray, keys: np.ndarray) -> np.ndarray:
    stock, times = stock_humanoid(), np.minimum(np.arange(len(poses)) / RATE, TIMES[-1])
    targets = moved(stock, zero_pose(stock)[None], PchipInterpolator(TIMES, keys)(times))
    return np.hstack([poses[:, :7], targets[:, 7:]])


class Trial:
    """One body that tries many sets of keys at once."""

    def __init__(self, body: Character, first: np.ndarray, prone: np.ndarray) -> None:
        self.body, self._prone, self._zero = body, prone[None], zero_pose(body)[None]
        self._engine = VectorEngine(World(body, STOCK_PHYSICS), TRIED)
        start = moved(body, self._zero, first[None])
        start[0, :7] = 0, 0, 0, 0.5**0.5, 0, 0, 0.5**0.5
        self._start = lifted(body, start).repeat(TRIED, 0)

    def played(self, keys: np.ndarray) -> np.ndarray:
        """(tried, frames, pose size), for (tried, keys, velocity size)."""
        body, engine, ids, poses = self.body, self._engine, np.arange(TRIED), []
        times = np.arange(-SETTLING, TIMES[-1] * RATE + 4).clip(0, TIMES[-1] * RATE) / RATE
        engine.set_state(ids, self._start, np.zeros((TRIED, body.velocity_size)))
        for angles in PchipInterpolator(TIMES, keys, axis=1)(times).transpose(1, 0, 2):
            engine.step(moved(body, self._zero, angles.copy())[:, 7:].copy(), ids)
            poses.append(engine.pose.copy())
        return np.stack(poses[SETTLING:], axis=1)

    def cost(self, poses: np.ndarray) -> float:
        end = turned(poses[-1:], yaw_from(poses[-1], self._prone[0]))
        gap = changes(self.body, end, self._prone)[0, 3:]
        rates = RATE * changes(self.body, poses[:-1], poses[1:])
        hurry = np.square(rates).mean() + np.square(np.diff(rates, axis=0)).mean()
        return float(3 * np.linalg.norm(gap[:3]) + 0.5 * np.square(gap[3:]).sum() + 0.2 * hurry)


def searched_roll() -> tuple[np.ndarray, np.ndarray]:
    """The poses, and the same with the targets for joints."""
    stock, random = stock_humanoid(), np.random.default_rng(0)
    prone = read_clip(BULLET_DATA / "data/motions/humanoid3d_getup_facedown.txt", stock).poses[0]
    guess = np.zeros((len(TIMES), stock.velocity_size))
    for joint, values in GUESS.items():
        at = stock.skeleton.velocity_index[stock.body_id(joint)]
        guess[:-1, at : at + len(values[0])] = values
    guess[-1, 6:] = changes(stock, zero_pose(stock)[None], prone[None])[0, 6:]
    bodies = [stock, *(random_body(random, kind) for kind in KINDS)]
    trials = [Trial(body, guess[0], prone) for body in bodies]
    mean, spread = guess, np.zeros_like(guess)
    spread[1:-1, 6:] = 0.35
    for _ in range(ROUNDS):
        keys = mean + spread * random.normal(size=(TRIED, *guess.shape))
        costs = np.mean([list(map(trial.cost, trial.played(keys))) for trial in trials], axis=0)
        best = keys[np.argsort(costs + 0.1 * np.square(keys - guess).sum(axis=(1, 2)))[:KEPT]]
        # With some noise left, it finds keys that work with room to spare.
        mean, spread = best.mean(axis=0), 0.85 * spread + 0.15 * best.std(axis=0)
    results = [trial.played(mean[None].repeat(TRIED, 0))[0] for trial in trials]
    print("Bodies that end face down:", [bool(axis_heights(own[-1])[0] < -0.7) for own in results])
    poses = turned(results[0], yaw_from(results[0][-1], prone))
    poses[:, 0:3:2] += prone[0:3:2] - poses[-1, 0:3:2]
    shares = smoothstep(1 + np.arange(1 - len(poses), 1) / JOINING)
    poses = moved(stock, poses, shares[:, None] * changes(stock, poses[-1:], prone[None]))
    return lifted(stock, poses), with_targets(poses, mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, poses in zip(("roll_over", "roll_over_targets"), searched_roll(), strict=True):
        motion = Motion(name, np.arange(len(poses)) / RATE, poses, False)
        save_motion(motion, folder / f"humanoid3d_{name}.txt")

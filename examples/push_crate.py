"""The general policy learns to push a crate to a mark: python examples/push_crate.py [SAMPLES]"""

import sys

import numpy as np

import deepmimic

CRATE = "crate box size=0.8,0.7,1 mass=15 at=1.3,0 spread=0.15"
REACHED = 0.35  # Metres from the crate's centre to the mark.


def flat(vectors):
    return vectors * [1, 0, 1]


def lengths(vectors):
    return np.linalg.norm(vectors, axis=1)


def bearings(vectors):
    return np.arctan2(-vectors[:, 2], vectors[:, 0])


class PushCrate(deepmimic.Goal):
    size, trial_seconds = 7, 7.0

    def __init__(self, characters):
        super().__init__(characters)
        self.crate = characters.objects["crate"]
        self.marks, self.nearest = np.zeros((characters.count, 3)), np.ones(characters.count)

    def reset(self, ids):
        ahead = bearings(self.crate.position - self.characters.position)[ids]
        angles = ahead + self.characters.random.uniform(-0.4, 0.4, len(ids))
        away = 2.5 * np.column_stack([np.cos(angles), 0 * angles, -np.sin(angles)])
        self.marks[ids], self.nearest[ids] = flat(self.crate.position[ids]) + away, 2.5

    def to_mark(self):
        return self.marks - flat(self.crate.position)

    def advance(self, ids):
        self.nearest[ids] = np.minimum(self.nearest, lengths(self.to_mark()))[ids]

    def course(self):
        """Walk at the crate's side that is away from the mark."""
        to_crate = flat(self.crate.position - self.characters.position)
        wanted, now = bearings(self.to_mark()), bearings(to_crate)
        off_line = np.angle(np.exp(1j * (now - wanted))).clip(-0.5, 0.5)
        directions = np.where(self.success(), self.characters.clip_yaw, now + off_line)
        return directions, np.ones(self.characters.count)

    def observe(self):
        vectors = (
            self.crate.position - self.characters.position,
            self.to_mark(),
            self.crate.velocity,
        )
        seen = [self.characters.local(vector)[:, ::2].clip(-3, 3) for vector in vectors]
        return np.column_stack([*seen, self.success()])

    def reward(self):
        return np.where(self.success(), 1, 0.8 * (1 - self.nearest / 2.5))

    def success(self):
        return self.nearest < REACHED

    def marker(self):
        return self.marks


def success(model):
    return deepmimic.evaluate(model_files=model, episodes=64, pushes=False, **TASK)["success"]


TASK = {
    "motion_file": "humanoid3d_walk.txt",
    "goal": PushCrate,
    "objects": CRATE,
    "enable_char_contact_fall": True,
}

if __name__ == "__main__":
    run = deepmimic.train(
        **TASK,
        recipe="general",
        engine="vector",
        goal_weight=0.5,
        time_lim_min=5,
        time_lim_max=7,
        max_samples=int(sys.argv[1]) if sys.argv[1:] else 1_500_000,
        output_path="output_crate",
    )
    before, after = success("humanoid3d_general.npz"), success(run)
    print(
        f"In PyBullet the crate reached the mark in {before:.0%} of the trials, and now does in {after:.0%}."
    )
    deepmimic.play(model_files=run, goal=PushCrate, video="crate.mp4", seconds=7)

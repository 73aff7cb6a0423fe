"""Switching skills at random, and getting up after a shove, in PyBullet.

    python -m benchmarks.switching [--skills walk ...] [--switches 100] [--falls 100]

A switch succeeds if it happens within 6 s and nothing but the feet then touches the ground for 3 s, nor
before the skill has handed back. Runs last 60 s. A knock-down is a shove of 1200 N on the chest for
0.3 s; it is recovered if, within 20 s, the character has walked 2 m without another fall.
"""

import argparse

import numpy as np

import deepmimic
from deepmimic.anim.support import lifted
from deepmimic.env.batch_env import FIRST
from deepmimic.env.engines.bullet import BulletEngine
from deepmimic.env.goals.goal import along

RATE, FEET, CHEST = 30, [5, 11], 1
SKILLS = ["heading", "jump", "punch", "kick", "dance_b"]


class Trial:
    def __init__(self, switcher):
        self.switcher, self.engine = switcher, BulletEngine(switcher.character, 1)

    def begin(self, random):
        self.switcher.reset(random.uniform(0, 1))
        pose, velocity = self.switcher.reference_state()
        self.engine.set_state(FIRST, lifted(self.switcher.character, pose[None]), velocity[None])
        self.steps = 0

    def step(self):
        """Whether the character is still on its feet."""
        engine = self.engine
        engine.step(self.switcher.act(engine.pose[0], engine.velocity[0])[None], FIRST)
        self.steps += 1
        return not np.delete(engine.touched[0], FEET).any() and self.switcher.current != "fallen"

    def switch(self, name):
        """The seconds that it took, or None if it failed."""
        switcher, start = self.switcher, self.steps
        switcher.switch(name)
        while switcher.current != name:
            if not self.step() or self.steps - start > 6 * RATE:
                return None
        waited = (self.steps - start) / RATE
        start = self.steps
        while self.steps - start < 3 * RATE or switcher.pending or not switcher._skill.loops:
            if not self.step() or self.steps - start > 12 * RATE:
                return None
        return waited

    def recovers(self, random):
        self.engine.pushes[0, CHEST] = 1200 * along(np.array(random.uniform(-np.pi, np.pi)))
        for _ in range(9):
            self.step()
        self.engine.pushes[:] = 0
        down, origin = False, None
        for _ in range(20 * RATE):
            standing = self.step()
            down |= not standing
            if not standing or self.switcher.current != self.switcher.skills[0]:
                origin = None
            elif down and origin is None:
                origin = self.engine.pose[0, :3].copy()
            elif down and np.linalg.norm(self.engine.pose[0, :3] - origin) > 2:
                return True
        return False if down else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", nargs="+", default=SKILLS)
    parser.add_argument("--switches", type=int, default=100)
    parser.add_argument("--falls", type=int, default=100)
    options, random = parser.parse_args(), np.random.default_rng(0)
    trial, waits, failures = Trial(deepmimic.load_skills(options.skills)), [], []
    while len(waits) + len(failures) < options.switches:
        trial.begin(random)
        while trial.steps < 60 * RATE and len(waits) + len(failures) < options.switches:
            old = trial.switcher.current
            new = str(random.choice([name for name in options.skills if name != old]))
            if (wait := trial.switch(new)) is None:
                failures.append(f"{old} to {new} (in {trial.switcher.current})")
                break
            waits.append(wait)
    if options.switches:
        print(
            f"switches: {len(waits)} of {options.switches}, median wait {np.median(waits):.1f} s",
            *failures,
            sep="\n  failed: ",
            flush=True,
        )
    outcomes = []
    while len(outcomes) < options.falls:
        trial.begin(random)
        if (recovered := trial.recovers(random)) is not None:
            outcomes.append(recovered)
    print(f"recoveries: {sum(outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    main()

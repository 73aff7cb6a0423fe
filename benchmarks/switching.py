"""Switching skills at random, and getting up after a shove, in PyBullet.

    python -m benchmarks.switching [--skills walk ...] [--switches 100] [--falls 100]

A switch succeeds if it happens within 6 s and nothing but the feet then touches the ground for 3 s, nor
before the skill has handed back. Runs last 60 s. A knock-down is a shove of 1200 N on the chest for
0.3 s; it is recovered if, within 20 s, the character has walked 2 m without another fall.
"""

import argparse

import numpy as np

import deepmimic
from support.switch_trials import RATE, Trial

SKILLS = ["heading", "jump", "punch", "kick", "dance_b"]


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

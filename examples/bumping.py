"""A walker and a runner meet, and learn to keep their feet: python examples/bumping.py [SAMPLES]"""

import sys

import numpy as np

import deepmimic

# The second starts 3 m ahead and 0.3 m to the side, comes the other way, and plays the second clip.
MEETING = {
    "motion_file": "humanoid3d_clips_walk_run.txt",
    "partner": "at=3,0.3 turn=180 spread=0.15 clips=1,2",
}
TRIAL = {"episodes": 64, "seconds": 3, "pushes": False, "whole_clips": False}


def partner(step):
    """Where the other is and how it moves, in the character's own axes. It fades with distance."""
    own, other = step.character, step.partner
    away = own.local(other.position - own.position)[:, ::2]
    closing = own.local(other.velocity - own.velocity)[:, ::2]
    return np.hstack([away, closing]) * np.exp(-np.square(away).sum(axis=1, keepdims=True))


before = deepmimic.evaluate(**MEETING, **TRIAL)
run = deepmimic.train(
    **MEETING,
    observations={"partner": partner},
    recipe="general",
    engine="vector",
    time_lim_min=3,
    time_lim_max=3,
    max_samples=int(sys.argv[1]) if sys.argv[1:] else 1_000_000,
    output_path="output_bumping",
)
after = deepmimic.evaluate(model_files=run, observations={"partner": partner}, **TRIAL)
print(
    f"In PyBullet {before['survival']:.0%} kept their feet before, and {after['survival']:.0%} do now."
)
deepmimic.play(model_files=run, observations={"partner": partner}, video="bumping.mp4", seconds=3)

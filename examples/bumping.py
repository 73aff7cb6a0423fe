"""A runner jostles a walker, and they learn to keep their feet: python examples/bumping.py [SAMPLES]"""

import sys

import numpy as np

import deepmimic

# The second starts 2 m behind and a little to the right, and plays the list's second clip.
MEETING = {
    "motion_file": "humanoid3d_clips_walk_run.txt",
    "partner": "at=-2,0.4 spread=0.1 clips=1,2",
    "enable_char_contact_fall": True,
}
TRIAL = {"episodes": 128, "seconds": 3, "pushes": False, "whole_clips": False}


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
    time_lim_min=2.5,
    time_lim_max=2.5,
    max_samples=int(sys.argv[1]) if sys.argv[1:] else 1_000_000,
    output_path="output_bumping",
)
after = deepmimic.evaluate(model_files=run, observations={"partner": partner}, **TRIAL)
print(f"In PyBullet both kept their feet in {before['survival']:.0%} of the trials.")
print(f"Now they do in {after['survival']:.0%}.")
deepmimic.play(model_files=run, observations={"partner": partner}, video="bumping.mp4", seconds=3)

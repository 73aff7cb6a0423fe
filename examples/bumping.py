"""A walker bumps into a dancer, and they learn to keep their feet: python examples/bumping.py [SAMPLES]"""

import json
import sys
from pathlib import Path

import numpy as np

import deepmimic

clips = [{"File": "humanoid3d_walk.txt"}, {"File": "humanoid3d_dance_b.txt"}]
Path("output_bumping.json").write_text(json.dumps({"Motions": clips}))
# The dancer stands 1.5 m ahead and a little to the right, and faces the walker.
MEETING = {
    "motion_file": "output_bumping.json",
    "partner": "at=1.5,0.35 turn=180 spread=0.1 clips=1,2",
}
TRIAL = {"episodes": 128, "seconds": 4, "pushes": False, "whole_clips": False}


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
    time_lim_min=4,
    time_lim_max=4,
    max_samples=int(sys.argv[1]) if sys.argv[1:] else 1_000_000,
    output_path="output_bumping",
)
after = deepmimic.evaluate(model_files=run, observations={"partner": partner}, **TRIAL)
print(
    f"In PyBullet both kept their feet in {before['survival']:.0%} of the trials, and now in {after['survival']:.0%}."
)
deepmimic.play(model_files=run, observations={"partner": partner}, video="bumping.mp4", seconds=4)

"""Bodies drawn at random, for a policy that is to drive any of them."""

import numpy as np

from deepmimic.anim.bodies.builder import build_body
from deepmimic.anim.bodies.measures import Measures, workable
from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array

# How often each kind is drawn, and its least and greatest height in metres.
KINDS = {
    "adult": (0.56, 1.5, 2.0),
    "child": (0.14, 1.0, 1.5),
    "giant": (0.1, 2.0, 2.6),
    "cartoon": (0.2, 1.0, 2.6),
}
SHORTEST_LEG = 0.2  # Metres.
# In leg lengths, for a grown-up, a four-year-old and a figure that is two and a half heads tall.
# Last comes the feature with which the measure varies.
_PROPORTIONS = {
    "thigh": (0.5, 0.51, 0.54, "legs"),
    "shin": (0.5, 0.49, 0.46, "legs"),
    "ankle_height": (0.1, 0.115, 0.3, "feet"),
    "foot_length": (0.27, 0.34, 0.85, "feet"),
    "heel": (0.07, 0.09, 0.25, "feet"),
    "foot_width": (0.115, 0.16, 0.48, "feet"),
    "hip_width": (0.22, 0.29, 0.75, "frame"),
    "shoulder_width": (0.42, 0.54, 1.15, "frame"),
    "shoulder_height": (0.6, 0.74, 1.35, "trunk"),
    "neck_height": (0.69, 0.83, 1.55, "trunk"),
    "head": (0.21, 0.3, 1.1, "head"),
    "upper_arm": (0.335, 0.37, 0.6, "arms"),
    "forearm": (0.3, 0.33, 0.58, "arms"),
    "pelvis_radius": (0.15, 0.2, 0.7, "girth"),
    "chest_radius": (0.16, 0.21, 0.7, "girth"),
    "head_radius": (0.125, 0.21, 1.05, "head"),
    "thigh_radius": (0.085, 0.105, 0.26, "girth"),
    "shin_radius": (0.062, 0.08, 0.24, "girth"),
    "upper_arm_radius": (0.056, 0.068, 0.23, "girth"),
    "forearm_radius": (0.046, 0.06, 0.22, "girth"),
    "hand_radius": (0.052, 0.068, 0.25, "hands"),
}
# The deviation of each feature's logarithm among people. Cartoons have twice that.
_SPREADS = {
    "legs": 0.0, "feet": 0.08, "frame": 0.07, "trunk": 0.08, "head": 0.08, "arms": 0.07, "girth": 0.13,
    "hands": 0.12,
}  # fmt: skip
_FURTHEST = 1.7  # No proportion is over this many times the cartoon's.
# Riggers put these joints in different places within the same flesh.
_JOINT_SPREADS = {"hip_width": 0.11, "shoulder_width": 0.14, "upper_arm": 0.08, "forearm": 0.06}
_OWN_SPREAD = 0.055  # The deviation of each measure by itself.


def _typical(kind: str, height: float, random: np.random.Generator) -> Array:
    """The logarithms of the proportions."""
    adult, child, cartoon = np.log([row[:3] for row in _PROPORTIONS.values()]).T
    stock = np.log([getattr(Measures(), name) / Measures().leg for name in _PROPORTIONS])
    if kind == "cartoon":
        # A few go the other way, and are all legs.
        lanky = random.random() < 0.1
        degree = random.uniform(-0.2, 0) if lanky else random.triangular(0.15, 1.1, 1.25)
        return adult + degree * (cartoon - adult)
    # The stock humanoid is thinner than any skin, and has smaller feet.
    grown = adult + random.triangular(-0.4, 0.0, 1.3) * (stock - adult)
    youth = np.interp(height, KINDS["child"][1:], (1.0, 0.2)) if kind == "child" else 0.0
    return grown + youth * random.uniform(0.3, 1.2) * (child - adult)


def random_measures(random: np.random.Generator, kind: str | None = None) -> Measures:
    """Of one of `KINDS`, which is drawn unless it is given."""
    kind = kind or str(random.choice(list(KINDS), p=[share for share, *_ in KINDS.values()]))
    height, variety = random.uniform(*KINDS[kind][1:]), 2.0 if kind == "cartoon" else 1.0
    features = {name: random.normal(0, spread) for name, spread in _SPREADS.items()}
    features["frame"] += 0.5 * features["girth"]
    noise = random.normal([features[row[3]] for row in _PROPORTIONS.values()], _OWN_SPREAD)
    placing = random.normal(0, [_JOINT_SPREADS.get(name, 0.0) for name in _PROPORTIONS])
    values = np.exp(_typical(kind, height, random) + variety * noise + placing)
    values = np.minimum(values, [_FURTHEST * row[2] for row in _PROPORTIONS.values()]).tolist()
    drawn = Measures(**dict(zip(_PROPORTIONS, values, strict=True)))
    drawn = workable(drawn._replace(hand=drawn.hand_radius * random.uniform(-0.3, 1.8)))
    return drawn.scaled(max(height / drawn.height, SHORTEST_LEG / drawn.leg))


def random_body(random: np.random.Generator, kind: str | None = None) -> Character:
    return build_body(random_measures(random, kind), "random body")

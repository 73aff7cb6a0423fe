"""Working out a capture's world: which way is up, where it faces, and a posed first frame."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import UP, leg_length, middle
from deepmimic.anim.retarget.limb_search import Roles
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

AXES = {
    f"{sign}{name}": float(f"{sign}1") * axis
    for sign in "+-"
    for name, axis in zip("xyz", np.eye(3), strict=True)
}
_UNITS = {
    "metres": 1.0,
    "decimetres": 0.1,
    "inches": 0.0254,
    "centimetres": 0.01,
    "millimetres": 0.001,
}
ADULT_LEG = 0.83  # Metres from hip to ankle.


def unit_name(leg: float) -> str:
    return next(
        (name for name, size in _UNITS.items() if 0.7 < leg * size / ADULT_LEG < 1.3),
        "units of its own",
    )


def up_axis(placed: Placement, roles: Roles) -> str:
    """The axis along which the figure stands, and along which its lowest point stays near zero."""
    points = np.stack([placed.position(joint) for joint in roles.values()], axis=1) / leg_length(
        placed, roles
    )
    posture = unit(middle(placed, roles, "shoulder") - middle(placed, roles, "ankle")).mean(axis=0)
    ratings = {}
    for name, axis in AXES.items():
        low, usual = np.percentile((points @ axis).min(axis=1), [10, 60])
        custom = {"+y": 0.3, "+z": 0.1}.get(name, -0.5)
        ratings[name] = (
            1.5 * max(posture @ axis, 0)
            + (-0.1 < low < 0.25)
            + np.exp(-(usual - low) / 0.1)
            + custom
        )
    best, second, *_ = sorted(ratings, key=ratings.__getitem__, reverse=True)
    if ratings[best] - ratings[second] < 0.4 and posture @ AXES[best] < 0.7:
        raise InputError(
            f"{placed.rig.source}: cannot tell whether {best} or {second} is up. Give --up_axis."
        )
    return best


def starts_posed(rig: Rig, roles: Roles) -> bool:
    """Whether the motion jumps away from its first frame, as it does from an added T-pose."""
    placed = Placement(rig.select(slice(8)))
    points = np.stack([placed.position(joint) for joint in roles.values()], axis=1)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=2).max(axis=1)
    return len(steps) > 1 and bool(
        steps[0] > max(5 * steps[1:].max(), 0.1 * leg_length(placed, roles))
    )


def facing(pelvis: Rotation, hips: Array) -> Array:
    """The way that a figure travels if it goes forwards, or else the way it first faces. Y is up."""
    forwards = np.cross(UP, pelvis.apply([0, 0, 1]))
    travel = (hips[-1] - hips[0]) * [1, 0, 1]
    ahead = np.linalg.norm(travel) > 0.5 and unit(travel) @ forwards.mean(axis=0) > 0.8
    return unit(travel if ahead else forwards[0])

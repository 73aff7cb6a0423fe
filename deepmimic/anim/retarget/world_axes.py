"""Working out a capture's world: its units, which way is up and where it faces."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import AXES, Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import UP, leg_length, middle, standing_frame
from deepmimic.anim.retarget.floor_tilt import Tilt, floor_tilt
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.overrides import Overrides, UnclearCapture
from deepmimic.anim.retarget.roles import Roles
from deepmimic.util.arrays import Array

_UNITS = {
    "metres": 1.0,
    "decimetres": 0.1,
    "inches": 0.0254,
    "centimetres": 0.01,
    "millimetres": 0.001,
}
_CUSTOMARY = {"+y": 0.3, "+z": 0.1}  # The axes that files have up, and how much that counts.
STEEPEST = 68  # Degrees from an axis. Any further, and the figure is lying, not standing on a tilt.
PROPPED_RATING = 3.2
ADULT_LEG = 0.83  # Metres from hip to ankle.


def unit_name(leg: float) -> str:
    """The unit in which an adult's leg has that length."""
    return next(
        (name for name, size in _UNITS.items() if 0.7 < leg * size / ADULT_LEG < 1.3),
        "units of its own",
    )


def unit_size(leg: float) -> float | None:
    """The metres of that unit, if it has a name."""
    return _UNITS.get(unit_name(leg))


class _Reading(NamedTuple):
    """What the figure does if one axis is up."""

    rating: float
    axis: str
    stands: bool
    lies: bool
    steady: bool  # Its lowest point stays at one height...
    on_zero: bool  # ...which is that of the origin.
    propped: bool  # It lies on its hands and feet.


class Up(NamedTuple):
    """Which way is up, in a file's axes."""

    axis: str  # The nearest one.
    normal: Array  # The floor's unit normal, which is not that axis if the floor is tilted.
    rival: str | None = None  # An axis that has a lying figure stand, or a standing one lie.
    lean: float = 0.0  # Degrees by which it is off balance, which a tilt might explain.


def _readings(placed: Placement, roles: Roles) -> list[_Reading]:
    """One for each axis, the likeliest first."""
    leg = leg_length(placed, roles)
    points = placed.positions(roles.values()) / leg
    hips, ankles, shoulders, wrists = (
        middle(placed, roles, part) / leg for part in ("hip", "ankle", "shoulder", "wrist")
    )
    posture = unit(shoulders - ankles).mean(axis=0)
    ends = np.array([role.endswith(("wrist", "ankle")) for role in roles])
    hands_still = np.linalg.norm(wrists.std(axis=0)) < 0.2
    upper = np.array([not role.endswith(("knee", "ankle")) for role in roles])
    lower = np.array([role.endswith(("hip", "knee", "ankle")) for role in roles])
    hips_move, feet_move = (np.linalg.norm(rows.std(axis=0)) for rows in (hips, ankles))
    # What bears the weight moves least: the feet when standing, and the trunk when lying.
    lying_rating = 1.2 + 0.5 * np.clip((feet_move - hips_move) / (hips_move + 0.02), -1, 1)
    readings = []
    for name, axis in AXES.items():
        heights = points @ axis
        lowest = heights.min(axis=1)
        low, usual = np.percentile(lowest, [10, 60])
        down = heights < lowest[:, None] + 0.2
        lying = np.mean(down[:, upper].any(axis=1) & down[:, lower].any(axis=1)) > 0.8
        lying = lying and hips_move < 0.3 and name in _CUSTOMARY and abs(posture @ axis) < 0.5
        # On straight arms the trunk is far from level, but hands and feet share the floor.
        propped = lying and hands_still and np.mean(down[:, ends].all(axis=1)) > 0.8
        propped = propped and np.mean((shoulders - wrists) @ axis) > 0.25
        # Hips at zero are those of a figure that stands on the origin. Lying, they are above it.
        at_zero = np.interp(low, [-0.15, -0.05, 0.13, 0.25], [0, 1, 1, 0])
        at_zero *= np.median(hips @ axis) > 0.04
        steady = np.exp(-(usual - low) / 0.1)
        rating = (
            max(1.5 * posture @ axis, PROPPED_RATING if propped else lying_rating if lying else 0)
            + 1.2 * at_zero
            + steady
            + _CUSTOMARY.get(name, -0.3)
        )
        facts = posture @ axis > 0.7, bool(lying), steady > 0.2, at_zero * steady > 0.3
        readings.append(_Reading(rating, name, *facts, bool(propped)))
    return sorted(readings, reverse=True)


def _stated_up(rig: Rig, roles: Roles, readings: list[_Reading]) -> tuple[str | None, str | None]:
    """The format's axis and a rival, unless a scene was exported with its figure along another."""
    standing = standing_frame(Placement(rig.zero_pose()), roles) if rig.binding else None
    if standing is None:
        return rig.up, None
    by_axis = {reading.axis: reading for reading in readings}
    stated = by_axis[str(rig.up)]
    own = by_axis[max(AXES, key=lambda name: AXES[name] @ standing.apply(UP))]
    if own is stated or not (own.stands and own.steady):
        return rig.up, None
    # Many skins are bound in other axes than their takes have, and such a take may really lie.
    if stated.lies and (stated.on_zero or not own.on_zero):
        return rig.up, own.axis
    return own.axis, None


def _likely_up(rig: Rig, readings: list[_Reading]) -> tuple[str | None, str | None]:
    """The axis that the format favours and a rival, unless the figure is on all fours over another."""
    if not rig.likely_up:
        return None, None
    likely = next(reading for reading in readings if reading.axis == rig.likely_up)
    if propped := next((reading for reading in readings if reading.propped), None):
        return propped.axis, None
    lying = (one.axis for one in readings if one.lies and one.on_zero and not likely.on_zero)
    return likely.axis, next(lying, None) if likely.axis != "+y" else None


def up_direction(rig: Rig, roles: Roles, given: Overrides) -> Up:
    """By the figure's posture, by where its lowest point stays, and by the axes that files favour."""
    tilt = Tilt(None, None, False) if given.tilt == "keep" else floor_tilt(Placement(rig), roles)
    normal = tilt.suspected if given.tilt == "level" else tilt.normal
    known, rival = given.up_axis, None
    if not known:
        readings = _readings(sampled(rig), roles)
        known, rival = _stated_up(rig, roles, readings) if rig.up else _likely_up(rig, readings)
    if known:
        up, settled = Up(known, AXES[known], rival), True
    else:
        best = readings[0]
        up = Up(best.axis, AXES[best.axis])
        # A figure that lies, or stands on its hands, would pass for one that stands on a steep floor.
        usual = best.lies or best.axis == "+y" or (best.axis == "+z" and best.steady)
        settled = usual and not tilt.walked
    if normal is not None and (not settled or degrees_between(normal, up.normal) < STEEPEST):
        up = Up(known or max(AXES, key=lambda name: AXES[name] @ normal), normal)
    elif not known:
        up = up._replace(rival=_rival(*readings))
    lean = 0.0 if tilt.suspected is None else degrees_between(tilt.suspected, up.normal)
    return up._replace(lean=lean if lean < STEEPEST else 0.0)


def degrees_between(first: Array, second: Array) -> float:
    """For two unit vectors."""
    return float(np.degrees(np.arccos(np.clip(first @ second, -1, 1))))


def _rival(best: _Reading, *others: _Reading) -> str | None:
    """An axis that is worth a mention beside the best. One that is as likely is an error."""
    for other in others:
        close = best.rating - other.rating < 0.4 and (other.lies or not best.stands)
        # To stand along +y is so common that no floor's height outweighs it.
        if close or (other.stands and other.axis == "+y"):
            options = (f"{one.axis} (it {_posture(one)})" for one in (best, other))
            cause = "cannot tell whether {} or {} is up".format(*options)
            raise UnclearCapture(cause, "up_axis", best.axis, other.axis)
    rivals = [
        other.axis
        for other in others
        if (best.lies and other.stands) or (other.lies and other.on_zero and not best.lies)
    ]
    plain = best.axis == "+y" and not best.lies
    return rivals[0] if rivals and not plain else None


def _posture(reading: _Reading) -> str:
    return "stands" if reading.stands else "lies" if reading.lies else "does not stand"


def facing(pelvis: Rotation, hips: Array) -> Array:
    """The unit vector along which a figure travels if it goes forwards, or else first faces.

    `hips` is (frames, 3), in metres with Y up.
    """
    forwards = np.cross(UP, pelvis.apply([0, 0, 1]))
    travel = (hips[-1] - hips[0]) * [1, 0, 1]
    ahead = np.linalg.norm(travel) > 0.5 and unit(travel) @ forwards.mean(axis=0) > 0.8
    return unit(travel if ahead else forwards[0])

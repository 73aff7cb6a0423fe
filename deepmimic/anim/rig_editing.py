"""Editing a capture on its own rig, so that every joint keeps what it does. Each function returns a new one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deepmimic.anim.formats.choice import check_extent
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import leg_length, standing_frame
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.roles import Roles
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import continuous, to_quaternions
from deepmimic.util.smoothing import blurred, interpolated

NOISE_BLUR = 0.055  # Seconds.
# Second differences from which noise is worth removing: of a quaternion, and of a place in leg lengths.
NOISY_TURN, NOISY_PLACE = 0.003, 0.003
NOISY_SHARE = 0.4  # Of the joints.
# Between one second difference and the next. White noise has -2/3, and motion is above zero.
NOISE_CORRELATION = -0.3


def _changed(rig: Rig, change: Callable[[Array], Array]) -> Rig:
    """With `change` applied to every table that has several frames."""
    return replace(
        rig,
        translations=[change(rows) if len(rows) > 1 else rows for rows in rig.translations],
        quaternions=[
            unit(change(continuous(rows))) if len(rows) > 1 else rows for rows in rig.quaternions
        ],
    )


def at_times(rig: Rig, times: Array) -> Rig:
    """Interpolated at evenly spaced seconds."""
    check_extent(rig.source, len(times), len(rig.names))
    own = rig.times
    rig = _changed(rig, lambda rows: interpolated(times, own, rows))
    return replace(rig, frame_time=float(times[1] - times[0]), start=rig.start + float(times[0]))


def trimmed(rig: Rig, start: float, end: float) -> Rig:
    """The frames from the nearest to `start` to the nearest to `end`, which are seconds."""
    length = rig.length
    first, last = (round(min(time, length) / rig.frame_time) for time in (start, end))
    if last <= first:
        raise InputError(
            f"{rig.source}: nothing lies from {start:g} s to {min(end, length):g} s. It lasts {length:g} s."
        )
    return rig.select(slice(first, last + 1))


def resampled(rig: Rig, rate: float) -> Rig:
    """Both ends stay, so the rate is the nearest that divides the length."""
    check_extent(rig.source, count := max(round(rig.length * rate), 1) + 1, len(rig.names))
    return at_times(rig, np.linspace(0, rig.length, count))


def closed(rig: Rig) -> Rig:
    """With what each joint's last rotation differs from its first spread over the whole take."""
    shares = np.linspace(0, 1, rig.frames)[:, None]
    turns = map(continuous, rig.quaternions)
    return replace(rig, quaternions=[unit(rows + shares * (rows[0] - rows[-1])) for rows in turns])


def spliced(whole: Rig, part: Rig, start: int) -> Rig:
    """`part`, between the frames of `whole` that come before and after it. It begins at the frame `start`."""

    def join(outer: Array, inner: Array) -> Array:
        if len(outer) == len(inner) == 1:
            return inner
        rows = np.broadcast_to(outer, (whole.frames, outer.shape[1])).copy()
        rows[start : start + part.frames] = inner
        return rows

    return replace(
        part,
        start=whole.start,
        translations=list(map(join, whole.translations, part.translations)),
        quaternions=list(map(join, whole.quaternions, part.quaternions)),
    )


def _is_noisy(rows: Array, least: float) -> bool:
    """By medians, as a glitch or a landing is no noise."""
    bends = np.diff(rows, 2, axis=0)
    if len(bends) < 8 or np.median(sizes := np.linalg.norm(bends, axis=1)) < least:
        return False
    cosines = np.sum(bends[1:] * bends[:-1], axis=1) / (sizes[1:] * sizes[:-1] + 1e-30)
    return bool(np.median(cosines) < NOISE_CORRELATION)


def denoised(rig: Rig, roles: Roles) -> Rig | None:
    """With the trunk and the limbs smoothed, or None if they do not jitter.

    It is all of them or none, as one joint's noise is often undone by the next.
    """
    placed, frames = Placement(rig), NOISE_BLUR / rig.frame_time
    turns = [continuous(to_quaternions(placed.rotation(joint))) for joint in roles.values()]
    shakes = _is_noisy(
        placed.position(roles["pelvis"]), NOISY_PLACE * leg_length(sampled(rig), roles)
    )
    if not shakes and np.mean([_is_noisy(rows, NOISY_TURN) for rows in turns]) < NOISY_SHARE:
        return None
    smooth = _changed(rig, lambda rows: blurred(rows, frames))
    translations, quaternions = list(rig.translations), list(rig.quaternions)
    for joint in {link for end in roles.values() for link in rig.ancestry(end)}:
        translations[joint] = smooth.translations[joint]
        quaternions[joint] = smooth.quaternions[joint]
    return replace(rig, translations=translations, quaternions=quaternions)


def _twins(rig: Rig, rest: Placement, reflection: Array, reach: float) -> list[int]:
    """Each joint's mirror image: the one whose branch lies where its own is reflected to. Else itself."""
    places = rest.positions(range(len(rig.names)))[0]
    # From the parent, the joint and the middle of its branch. The second tells joints of no length apart.
    marks = np.array(
        [
            [places[joint], places[rig.below(joint)].mean(axis=0)] - places[max(parent, 0)]
            for joint, parent in enumerate(rig.parents)
        ]
    )
    twins = [0]
    for joint, parent in enumerate(rig.parents[1:], 1):
        others = rig.children[twins[parent]]
        gaps = np.linalg.norm(marks[others] - marks[joint] @ reflection, axis=2).sum(axis=1)
        twins.append(others[gaps.argmin()] if gaps.min(initial=np.inf) < reach else joint)
    return twins


def mirrored(rig: Rig, roles: Roles) -> Rig | None:
    """Left for right, or None if the rest pose does not show which joints are each other's images."""
    rest = Placement(rig.zero_pose())
    if (standing := standing_frame(rest, roles)) is None:
        return None
    across = standing.apply([0, 0, 1])
    # A rest pose that is nearly along an axis is meant to be, and the floor must stay level.
    across = np.round(across) if np.abs(across).max() > 0.99 else across
    reflection = np.eye(3) - 2 * np.outer(across, across)
    twins = _twins(rig, rest, reflection, 0.3 * leg_length(rest, roles))
    if any(
        twins[joint] != roles[role.replace("right", "left")]
        for role, joint in roles.items()
        if "right" in role
    ):
        return None
    return replace(
        rig,
        translations=[
            rig.translations[twin] @ reflection
            if joint == 0 or np.ptp(rig.translations[twin], axis=0).any()
            else own
            for joint, (twin, own) in enumerate(zip(twins, rig.translations, strict=True))
        ],
        quaternions=[
            np.hstack([rig.quaternions[twin][:, :1], -rig.quaternions[twin][:, 1:] @ reflection])
            for twin in twins
        ],
    )

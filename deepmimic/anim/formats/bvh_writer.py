"""Writing BVH files. A rig that was read from one keeps its offsets and its channels."""

import re
from pathlib import Path

import numpy as np

from deepmimic.anim.formats.bvh import BvhLayout
from deepmimic.anim.formats.rig import Rig
from deepmimic.util.arrays import Array
from deepmimic.util.files import replacing
from deepmimic.util.quaternions import euler_angles, to_rotations

_POSITIONS = ["xposition", "yposition", "zposition"]
_ROTATIONS = ["zrotation", "xrotation", "yrotation"]
LEAST_DEGREES = 1.0  # A smaller turn about an axis that a joint has no channel for is left out.


def _layout(rig: Rig) -> BvhLayout:
    """With the channels added that a joint needs for its motion and lacks."""
    if isinstance(rig.layout, BvhLayout):
        layout = rig.layout
    else:
        firsts = [np.zeros(3), *(rows[0] for rows in rig.translations[1:])]
        channels = [_ROTATIONS if name else [] for name in rig.names]
        channels[0] = _POSITIONS + _ROTATIONS
        layout = BvhLayout(list(rig.binding.offsets) if rig.binding else firsts, channels, False)
    tolerance = 1e-4 * max(np.abs(offset).max() for offset in layout.offsets[1:] or layout.offsets)
    channels = []
    for joint, (own, offset) in enumerate(zip(layout.channels, layout.offsets, strict=True)):
        moves = np.abs(rig.translations[joint] - offset).max() > tolerance
        places = [name for name in _POSITIONS if moves and name not in own]
        turns = _lacking_rotations(rig.quaternions[joint], own) if rig.names[joint] else []
        channels.append(places + own + turns)
    return layout._replace(channels=channels)


def _lacking_rotations(quaternions: Array, channels: list[str]) -> list[str]:
    axes = "".join(name[0].upper() for name in channels if name in _ROTATIONS)
    if len(axes) == 3 or np.abs(_angles(quaternions, axes)[:, len(axes) :]).max() < LEAST_DEGREES:
        return []
    return [f"{axis.lower()}rotation" for axis in "XYZ" if axis not in axes]


def _describe(rig: Rig, layout: BvhLayout, joint: int, order: list[int]) -> list[str]:
    """A joint's lines. Appends the joints to `order` as they are written."""
    name, channels = rig.names[joint], layout.channels[joint]
    if not isinstance(rig.layout, BvhLayout):
        name = re.sub(r"[\s{}#,]", "_", name)
    inner = ["OFFSET " + " ".join(f"{value:.6f}" for value in layout.offsets[joint])]
    order.append(joint)
    if name:
        inner.append(" ".join(["CHANNELS", str(len(channels)), *map(str.capitalize, channels)]))
    for child in rig.children[joint]:
        inner += _describe(rig, layout, child, order)
    if name and not rig.children[joint]:  # Many programs need an end to every chain.
        inner += ["End Site", "{", "\tOFFSET 0 0 0", "}"]
    title = f"{'JOINT' if joint else 'ROOT'} {name}" if name else "End Site"
    return [title, "{", *("\t" + line for line in inner), "}"]


def _angles(quaternions: Array, axes: str) -> Array:
    """(frames, 3) degrees about `axes`, and then about those that are missing, which stay small."""
    order = axes + "".join(axis for axis in "XYZ" if axis not in axes)
    angles = euler_angles(to_rotations(quaternions), order)
    flipped = (np.abs(angles[:, 2]) > np.pi / 2) & (len(axes) < 3)
    angles[flipped] = np.pi + angles[flipped] * [1, -1, 1]
    # Without jumps of 360°, which an editor would show between frames.
    return np.degrees(np.unwrap(angles, axis=0))


def _columns(rig: Rig, layout: BvhLayout, joint: int) -> list[Array]:
    channels = layout.channels[joint]
    turns = [name for name in channels if name in _ROTATIONS]
    places = rig.translations[joint] - (layout.offsets[joint] if layout.adds else 0)
    values = dict(zip(_POSITIONS, places.T, strict=True))
    if turns:
        angles = _angles(rig.quaternions[joint], "".join(name[0].upper() for name in turns))
        values.update(zip(turns, angles.T, strict=False))
    times = rig.start + rig.times
    values |= {name: layout.scales[joint, name](times) for name in channels if name not in values}
    return [np.broadcast_to(values[name], rig.frames) for name in channels]


def write_bvh(rig: Rig, path: Path) -> None:
    layout, order = _layout(rig), list[int]()
    lines = ["HIERARCHY", *_describe(rig, layout, 0, order), "MOTION"]
    lines += [f"Frames: {rig.frames}", f"Frame Time: {rig.frame_time:.9f}"]
    table = np.column_stack([column for joint in order for column in _columns(rig, layout, joint)])
    with replacing(path) as scratch:
        np.savetxt(scratch, table, "%.6f", header="\n".join(lines), comments="", encoding="utf-8")

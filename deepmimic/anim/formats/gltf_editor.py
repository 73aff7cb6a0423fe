"""Writing takes into the glTF file that their rig came from, with all else as it was."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.bind_pose import turn_of
from deepmimic.anim.formats.gltf import GltfLayout
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_take import SAME_TIME, Take, WorldMatrices
from deepmimic.anim.formats.rig import Binding, Rig
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.quaternions import continuous, to_rotations

Tracks = dict[tuple[int, str], Array]  # By node and part: a row for each frame, or one for all.
UNCHANGED = 1e-6  # Of a quaternion, or of the skeleton's longest bone.


def node_rows(
    rig: Rig, binding: Binding, joint: int, translations: Array, quaternions: Array
) -> dict[str, Array]:
    """A joint's rows in the axes and scale of its parent's node, and glTF's order."""
    parent = rig.parents[joint]
    unturn = binding.rotations[parent].inv()
    turns = unturn * to_rotations(quaternions) * binding.rotations[joint] * binding.flips[joint]
    origin = binding.origin if parent < 0 else 0
    return {
        "translation": unturn.apply(translations - origin) / binding.scales[parent],
        "rotation": continuous(turns.as_quat()),
    }


def add_frames(file: GltfFile, take: dict[str, Any], times: Array, tracks: Tracks) -> None:
    """Give `take` a channel for each track, in place of any that it has for that node and part."""
    if not tracks:
        return
    keys = file.add_array(times[:, None], bounds=True)
    take["channels"] = [
        channel
        for channel in take["channels"]
        if (channel["target"].get("node"), channel["target"]["path"]) not in tracks
    ]
    for (node, part), rows in tracks.items():
        output = file.add_array(np.broadcast_to(rows, (len(times), rows.shape[1])))
        target = {"node": node, "path": part}
        take["channels"].append({"sampler": len(take["samplers"]), "target": target})
        take["samplers"].append({"input": keys, "output": output})
    used = {
        old: new for new, old in enumerate(sorted({one["sampler"] for one in take["channels"]}))
    }
    take["samplers"] = [take["samplers"][old] for old in used]
    for channel in take["channels"]:
        channel["sampler"] = used[channel["sampler"]]


def names_of_takes(rigs: Sequence[Rig], path: Path) -> list[str]:
    """A take without a name gets the file's, and its number if there are several."""
    return [
        rig.take or (f"{path.stem}_{number}" if len(rigs) > 1 else path.stem)
        for number, rig in enumerate(rigs)
    ]


def _cut(take: Take, start: float, end: float) -> None:
    """Keep that part of every channel, whatever it moves, and begin it at zero."""
    file = take.file
    curves = {channel["sampler"]: take.curve(channel) for channel in take.content["channels"]}
    inputs: dict[bytes, int] = {}
    for index, whole in curves.items():
        sampler, curve = take.content["samplers"][index], whole.cut(start, end)
        width = file.array(sampler["output"]).shape[1]
        if (keys := curve.keys.tobytes()) not in inputs:
            inputs[keys] = file.add_array(curve.keys[:, None], bounds=True)
        sampler.update(input=inputs[keys], output=file.add_array(curve.values.reshape(-1, width)))


def _changed_tracks(rig: Rig, layout: GltfLayout) -> Tracks:
    """Those that differ from the file's. At another rate, that is all that it has."""
    before, binding = layout.rig, rig.binding
    assert binding
    keyed, first = Take(layout.file, layout.take).channels, round(rig.start / before.frame_time)
    same_frames = np.allclose(
        [rig.frame_time, rig.start], [before.frame_time, first * before.frame_time], 0, 1e-9
    )
    if same_frames:
        before = before.select(np.arange(first, first + rig.frames).clip(0, before.frames - 1))
    size, tracks = np.linalg.norm(binding.offsets, axis=1).max(), {}
    for joint, node in enumerate(binding.nodes):
        rows = node_rows(rig, binding, joint, rig.translations[joint], rig.quaternions[joint])
        for part, old, new in (
            ("translation", before.translations[joint], rig.translations[joint]),
            ("rotation", before.quaternions[joint], rig.quaternions[joint]),
        ):
            if not same_frames and (node, part) in keyed:
                tracks[node, part] = rows[part]
                continue
            old = old if same_frames else old[:1]
            gaps = np.abs(old - new).max(axis=1)
            if part == "rotation":
                gaps = np.minimum(gaps, np.abs(old + new).max(axis=1))
            if gaps.max() > UNCHANGED * (size if part == "translation" else 1):
                tracks[node, part] = rows[part]
    return tracks


def _copied_tracks(layout: GltfLayout, take: Take, times: Array) -> Tracks:
    """What keeps the copies of the skeleton on it, now that `take` moves it otherwise."""
    scene, tracks = layout.scene, {}
    first = WorldMatrices(scene, Take(layout.file, layout.take), np.array([layout.start]))
    world = WorldMatrices(scene, take, times)
    for node, twin in layout.copies.items():
        world[node] = world[twin] @ np.linalg.pinv(first[twin]) @ first[node]
        local = np.linalg.pinv(world[scene.nodes[node].parent]) @ world[node]
        own = take.local(scene, node, times)
        gaps = np.abs(local - own.matrices())
        if gaps[:, :3, 3].max() > 10 * UNCHANGED * np.abs(local[:, :3, 3]).max():
            tracks[node, "translation"] = local[:, :3, 3]
        if gaps[:, :3, :3].max() > 10 * UNCHANGED * np.abs(own.scale).max():
            unscaled = local[:, :3, :3] * np.sign(own.scale)[:, None]
            tracks[node, "rotation"] = continuous(turn_of(unscaled).as_quat())
    return tracks


def _new_tracks(rig: Rig, layout: GltfLayout) -> Tracks:
    """Every rotation, as the nodes may rest in any pose, and the translations that are not the nodes' own."""
    binding, tracks = rig.binding, {}
    assert binding
    size = np.linalg.norm(binding.offsets, axis=1).max()
    for joint, node in enumerate(binding.nodes):
        rows = node_rows(rig, binding, joint, rig.translations[joint], rig.quaternions[joint])
        tracks[node, "rotation"] = rows["rotation"]
        gaps = rows["translation"] - layout.scene.nodes[node].rest.translation
        if np.abs(gaps * binding.scales[rig.parents[joint]]).max() > UNCHANGED * size:
            tracks[node, "translation"] = rows["translation"]
    return tracks


def _take_for(file: GltfFile, rig: Rig, layout: GltfLayout, name: str) -> int:
    """The rig's own. Under another name it is a copy of that, in place of any take of the name."""
    source = Take(layout.file, layout.take)
    is_own = layout.take is not None and rig.take in (None, source.name)
    take = copy.deepcopy(source.content) | ({} if is_own else {"name": name})
    takes = file.content.setdefault("animations", [])
    namesakes = (at for at, other in enumerate(takes) if other.get("name") == take["name"])
    number = layout.take if is_own else next(namesakes, None)
    if number is None:
        return file.append("animations", take)
    takes[number] = take
    return number


def _edit(file: GltfFile, number: int, rig: Rig, layout: GltfLayout) -> None:
    """Where the rig is a part of its take or runs on past it, all channels are cut or held to match."""
    start = layout.start
    if rig.start > SAME_TIME or abs(rig.length - layout.rig.length) > SAME_TIME:
        _cut(Take(file, number), start + rig.start, start + rig.start + rig.length)
        start = 0.0
    times, take = start + rig.times, file.content["animations"][number]
    tracks = (_new_tracks if layout.take is None else _changed_tracks)(rig, layout)
    add_frames(file, take, times, tracks)
    if tracks:
        copied = _copied_tracks(layout, Take(file, number), times)
        add_frames(file, take, times, copied)
        tracks |= copied
    for node, _ in tracks:  # An animated node cannot have a matrix.
        if file.content["nodes"][node].pop("matrix", None) is not None:
            translation, rotation, scale = (rows[0] for rows in layout.scene.nodes[node].rest)
            file.content["nodes"][node] |= {
                "translation": translation.tolist(),
                "rotation": np.roll(rotation, -1).tolist(),
                "scale": scale.tolist(),
            }


def edited_source(rigs: Sequence[Rig], layouts: Sequence[GltfLayout], path: Path) -> GltfFile:
    """The file that all the rigs came from, with their takes in it, to be written as `path`."""
    file, numbers = layouts[0].file.packed(path.parent), set()
    for rig, layout, name in zip(rigs, layouts, names_of_takes(rigs, path), strict=True):
        if (number := _take_for(file, rig, layout, name)) in numbers:
            raise InputError(f"{path}: would get the take {brief(name)} twice")
        numbers.add(number)
        _edit(file, number, rig, layout)
    return file

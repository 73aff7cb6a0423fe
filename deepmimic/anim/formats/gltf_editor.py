"""Writing a take back into the glTF file that it came from, with all else as it was."""

from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.bind_pose import turn_of
from deepmimic.anim.formats.gltf import GltfLayout
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_take import SAME_TIME, Take, WorldMatrices
from deepmimic.anim.formats.rig import Binding, Rig
from deepmimic.util.arrays import Array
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


def edited_source(rig: Rig, layout: GltfLayout, folder: Path) -> GltfFile:
    """To be written into `folder`. Where the rig is a part of the take, all channels are cut to that part."""
    file, start = layout.file.packed(folder), layout.start
    if rig.start > SAME_TIME or abs(rig.length - layout.rig.length) > SAME_TIME:
        _cut(Take(file, layout.take), start + rig.start, start + rig.start + rig.length)
        start = 0.0
    times = start + rig.times
    take = file.content["animations"][layout.take]
    add_frames(file, take, times, tracks := _changed_tracks(rig, layout))
    if tracks:
        copied = _copied_tracks(layout, Take(file, layout.take), times)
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
    return file

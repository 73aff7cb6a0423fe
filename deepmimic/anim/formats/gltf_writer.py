"""Writing GLB files: a take back into the file that it came from, or a new file with a stick figure."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.gltf import GltfLayout, well_formed
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.rig import AXES, Binding, Rig, continuous, to_rotations
from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array

VERTICES, UNSIGNED_SHORT = 34962, 5123
# An octahedron from a joint (0) to its child (1), with a waist of four points.
_FACES = [
    face
    for at in range(4)
    for face in ([0, 2 + (at + 1) % 4, 2 + at], [1, 2 + at, 2 + (at + 1) % 4])
]


def _local(
    rig: Rig, binding: Binding, joint: int, translations: Array, quaternions: Array
) -> dict[str, Array]:
    """A joint's rows in the axes and scale of its parent's node, and glTF's order."""
    parent = rig.parents[joint]
    unturn = binding.rotations[parent].inv()
    turns = unturn * to_rotations(quaternions) * binding.rotations[joint] * binding.flips[joint]
    return {
        "translation": unturn.apply(translations - binding.origin * (parent < 0))
        / binding.scales[parent],
        "rotation": continuous(turns.as_quat()),
    }


def _animate(
    file: GltfFile,
    take: dict[str, Any],
    rig: Rig,
    binding: Binding,
    start: float,
    parts: set[tuple[int, str]],
) -> None:
    """Add a channel to `take` for each of the joints' `parts`."""
    times = file.add_array(start + rig.frame_time * np.arange(rig.frames)[:, None], bounds=True)
    for joint, part in sorted(parts):
        rows = _local(rig, binding, joint, rig.translations[joint], rig.quaternions[joint])[part]
        output = file.add_array(np.broadcast_to(rows, (rig.frames, rows.shape[1])))
        take["channels"].append(
            {
                "sampler": len(take["samplers"]),
                "target": {"node": binding.nodes[joint], "path": part},
            }
        )
        take["samplers"].append({"input": times, "output": output})


def _into_source(rig: Rig, layout: GltfLayout) -> GltfFile:
    """Only channels that changed are replaced. With other timing, all are, and those of other nodes go."""
    file, before, binding = layout.file.packed(), layout.rig, rig.binding
    assert binding
    retimed = rig.frames != before.frames or rig.frame_time != before.frame_time
    parts = {
        (joint, part)
        for part, column in (("translation", "translations"), ("rotation", "quaternions"))
        for joint, (old, new) in enumerate(
            zip(getattr(before, column), getattr(rig, column), strict=True)
        )
        if retimed or np.abs(old - new).max() > 1e-7
    }
    replaced, take = (
        {(binding.nodes[joint], part) for joint, part in parts},
        file.content["animations"][layout.take],
    )
    kept = [
        channel
        for channel in take["channels"] * (not retimed)
        if (channel["target"].get("node"), channel["target"]["path"]) not in replaced
    ]
    take["samplers"] = [take["samplers"][channel["sampler"]] for channel in kept]
    take["channels"] = [channel | {"sampler": index} for index, channel in enumerate(kept)]
    for node, _ in replaced:  # An animated node cannot have a matrix.
        if (matrix := file.content["nodes"][node].pop("matrix", None)) is not None:
            joint = binding.nodes.index(node)
            file.content["nodes"][node] |= _at_rest(rig, binding, joint)
            file.content["nodes"][node]["scale"] = np.linalg.norm(
                np.reshape(matrix, (4, 4))[:3], axis=1
            ).tolist()
    _animate(file, take, rig, binding, layout.start * (not retimed), parts)
    return file


def _at_rest(rig: Rig, binding: Binding, joint: int) -> dict[str, Any]:
    parts = _local(rig, binding, joint, binding.offsets[joint][None], np.array([[1.0, 0, 0, 0]]))
    return {part: rows[0].tolist() for part, rows in parts.items()}


def _add_sticks(file: GltfFile, rig: Rig, places: Array, skinned: list[int]) -> int:
    """A mesh with a spike for each bone, so that viewers have something to show. `places` are at rest."""
    corners, owners = [], []
    for joint, parent in enumerate(rig.parents[1:], 1):
        bone = places[joint] - places[parent]
        side = 0.1 * np.cross(bone, np.eye(3)[np.abs(bone).argmin()])
        other = np.cross(unit(bone), side)
        points = np.array(
            [0 * bone, bone, *(0.2 * bone + way for way in (side, other, -side, -other))]
        )
        # A joint that travels from its parent hangs on no bone.
        if bone.any() and np.ptp(rig.translations[joint], axis=0).max() < 0.1 * np.linalg.norm(
            bone
        ):
            corners.append(places[parent] + points[np.ravel(_FACES)])
            owners += [skinned.index(parent)] * len(corners[-1])
    attributes = {
        "POSITION": file.add_array(
            np.concatenate(corners or [np.zeros((3, 3))]), bounds=True, target=VERTICES
        ),
        "JOINTS_0": file.add_array(
            np.outer(owners or [0] * 3, [1, 0, 0, 0]), UNSIGNED_SHORT, target=VERTICES
        ),
        "WEIGHTS_0": file.add_array(np.tile([1, 0, 0, 0], (len(owners) or 3, 1)), target=VERTICES),
    }
    return file.append("meshes", {"primitives": [{"attributes": attributes}]})


def _new_file(rig: Rig, path: Path) -> GltfFile:
    """Joints keep their units and axes, under a node that makes those metres with Y up."""
    file = GltfFile(path, {"asset": {"version": "2.0", "generator": "deepmimic"}, "scene": 0})
    count, named = len(rig.names), [joint for joint, name in enumerate(rig.names) if name]
    offsets = (
        rig.binding.offsets if rig.binding else np.array([rows[0] for rows in rig.translations])
    )
    turns = rig.binding.rotations[:count] if rig.binding else Rotation.identity(count)
    numbers = [named.index(joint) if name else -1 for joint, name in enumerate(rig.names)]
    binding = Binding(
        numbers,
        offsets,
        Rotation.concatenate([turns, Rotation.identity()]),
        np.ones(count + 1),
        np.zeros(3),
        Rotation.identity(count),
    )
    for joint in named:
        children = [numbers[child] for child in rig.children[joint] if rig.names[child]]
        node = {"name": rig.names[joint], **_at_rest(rig, binding, joint)}
        file.append("nodes", node | ({"children": children} if children else {}))
    upright, scale = Rotation.align_vectors(AXES["+y"], AXES[rig.up or "+y"])[0], rig.metres or 1.0
    top = {
        "name": "Armature",
        "children": [0],
        "rotation": upright.as_quat().tolist(),
        "scale": [scale] * 3,
    }

    places = scale * upright.apply(
        [offsets[rig.ancestry(joint)].sum(axis=0) for joint in range(count)]
    )
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = scale * (upright * turns).as_matrix(), places
    inverses = np.linalg.inv(matrices[named]).transpose(0, 2, 1).reshape(-1, 16)
    inverses[:, 3::4] = 0, 0, 0, 1
    skin = file.append(
        "skins",
        {"joints": list(range(len(named))), "inverseBindMatrices": file.add_array(inverses)},
    )
    figure = {"name": "Figure", "mesh": _add_sticks(file, rig, places, named), "skin": skin}
    file.append("scenes", {"nodes": [file.append("nodes", top), file.append("nodes", figure)]})

    parts = {(joint, "rotation") for joint in named}
    parts |= {
        (joint, "translation")
        for joint in named
        if (rig.translations[joint] != offsets[joint]).any()
    }
    take = {"name": rig.take or path.stem, "channels": [], "samplers": []}
    file.append("animations", take)
    _animate(file, take, rig, binding, 0.0, parts)
    return file


def write_glb(rig: Rig, path: Path) -> None:
    if isinstance(rig.layout, GltfLayout):
        with well_formed(rig.layout.file.path):
            file = _into_source(rig, rig.layout)
    else:
        file = _new_file(rig, path)
    file.write(path)

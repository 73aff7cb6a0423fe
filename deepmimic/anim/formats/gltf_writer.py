"""Writing rigs as a new GLB file, with an FBX's meshes or else a stick figure."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.fbx_meshes import FbxLayout, fbx_meshes
from deepmimic.anim.formats.gltf import GltfLayout, well_formed
from deepmimic.anim.formats.gltf_editor import (
    Tracks,
    add_frames,
    edited_source,
    names_of_takes,
    node_rows,
)
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_meshes import VERTICES, Mesh, MeshWriter, skin_attributes
from deepmimic.anim.formats.gltf_take import empty_take
from deepmimic.anim.formats.rig import AXES, Binding, Rig
from deepmimic.anim.formats.vrm import ANIMATION
from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# An octahedron from a joint (0) to its child (1), with a waist of four points.
_FACES = [
    face
    for at in range(4)
    for face in ([0, 2 + (at + 1) % 4, 2 + at], [1, 2 + at, 2 + (at + 1) % 4])
]


def _at_rest(rig: Rig, binding: Binding, joint: int) -> dict[str, Any]:
    parts = node_rows(rig, binding, joint, binding.offsets[joint][None], np.array([[1.0, 0, 0, 0]]))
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
        travel = np.ptp(rig.translations[joint], axis=0).max()
        if bone.any() and travel < 0.1 * np.linalg.norm(bone):
            corners.append(places[parent] + points[np.ravel(_FACES)])
            owners += [skinned.index(parent)] * len(corners[-1])
    attributes = {
        "POSITION": file.add_array(
            np.concatenate(corners or [np.zeros((3, 3))]), bounds=True, target=VERTICES
        ),
        **skin_attributes(file, np.c_[owners or [0] * 3], np.ones((len(owners) or 3, 1))),
    }
    return file.append("meshes", {"primitives": [{"attributes": attributes}]})


def _add_meshes(file: GltfFile, meshes: Sequence[Mesh], inverses: Array) -> dict[int, str]:
    """Returns those that need the skin, with their names. Joints are nodes, with these `inverses` at rest."""
    writer, skinned = MeshWriter(file), {}
    # Without a skinned mesh, importers make no skeleton.
    has_skin = not all(mesh.parts[0].surface.rigid for mesh in meshes)
    for name, parts in meshes:
        hangs, joint = has_skin and parts[0].surface.rigid, parts[0].surface.joints[0, 0]
        primitives = [
            writer.primitive(part, inverses[joint] if hangs else np.eye(4)) for part in parts
        ]
        mesh = file.append("meshes", {"name": name, "primitives": primitives})
        if hangs:
            children = file.content["nodes"][joint].setdefault("children", [])
            children.append(file.append("nodes", {"name": name, "mesh": mesh}))
            continue
        for primitive, (surface, *_) in zip(primitives, parts, strict=True):
            primitive["attributes"] |= skin_attributes(file, surface.joints, surface.weights)
        skinned[mesh] = name
    return skinned


def _to_gltf_axes(rig: Rig) -> Rotation:
    """glTF has Y up, and an asset's front towards +Z."""
    up = AXES[rig.up or "+y"]
    if rig.facing:
        return Rotation.align_vectors([AXES["+y"], AXES["+z"]], [up, AXES[rig.facing]])[0]
    return Rotation.align_vectors(AXES["+y"], up)[0]


def _unscaled_binding(rig: Rig) -> Binding:
    """Named joints are the first nodes of a new file. They keep their units and axes."""
    count, named = len(rig.names), np.array([bool(name) for name in rig.names])
    turns = rig.binding.rotations[:count] if rig.binding else Rotation.identity(count)
    return Binding(
        np.where(named, named.cumsum() - 1, -1).tolist(),
        np.array([rows[0] for rows in (rig.zero_pose() if rig.binding else rig).translations]),
        Rotation.concatenate([turns, Rotation.identity()]),
        np.ones(count + 1),
        np.zeros(3),
        Rotation.identity(count),
    )


def _joints_in(whole: Rig, rig: Rig) -> list[int]:
    """The joint of `whole` for each of the rig's. A scene's take leaves out the still joints above its root."""
    own, theirs = (
        list(zip(one.names, (one.binding and one.binding.nodes) or itertools.count(), strict=False))
        for one in (rig, whole)
    )
    if not {*own} <= {*theirs}:
        raise InputError(
            f"{rig.source}: its takes move different figures, so each needs a file of its own"
        )
    return [theirs.index(joint) for joint in own]


def _tracks(rig: Rig, whole: Rig, skeleton: Binding) -> Tracks:
    """For the nodes of `whole`, which rest as `skeleton` says."""
    joints, binding, tracks = _joints_in(whole, rig), _unscaled_binding(rig), {}
    above = whole.ancestry(joints[0])[:-1]
    binding = binding._replace(
        rotations=Rotation.concatenate(
            [binding.rotations[:-1], skeleton.rotations[whole.parents[joints[0]]]]
        ),
        origin=skeleton.offsets[above].sum(axis=0),
    )
    for joint, same in enumerate(joints):
        if (node := skeleton.nodes[same]) >= 0:
            rows = node_rows(rig, binding, joint, rig.translations[joint], rig.quaternions[joint])
            tracks[node, "rotation"] = rows["rotation"]
            rest = _at_rest(whole, skeleton, same)["translation"]
            if not np.allclose(rows["translation"], rest, 0, 1e-6 * np.abs(rest).max() + 1e-9):
                tracks[node, "translation"] = rows["translation"]
    return tracks


def _new_file(rigs: Sequence[Rig], path: Path, with_mesh: bool = True) -> GltfFile:
    """The joints hang under a node that gives them glTF's units and axes."""
    file = GltfFile(path, {"asset": {"version": "2.0", "generator": "deepmimic"}, "scene": 0})
    rig = fullest(rigs)
    count, named = len(rig.names), [joint for joint, name in enumerate(rig.names) if name]
    binding = _unscaled_binding(rig)
    numbers, offsets, turns = binding.nodes, binding.offsets, binding.rotations[:count]
    for joint in named:
        children = [numbers[child] for child in rig.children[joint] if rig.names[child]]
        node = {"name": rig.names[joint], **_at_rest(rig, binding, joint)}
        file.append("nodes", node | ({"children": children} if children else {}))
    upright, scale = _to_gltf_axes(rig), rig.metres or 1.0
    top = {
        "name": "Armature",
        "children": [0],
        "rotation": upright.as_quat().tolist(),
        "scale": [scale] * 3,
    }

    tops = [file.append("nodes", top)]
    if with_mesh:
        places = scale * upright.apply(
            [offsets[rig.ancestry(joint)].sum(axis=0) for joint in range(count)]
        )
        matrices = np.tile(np.eye(4), (count, 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = scale * (upright * turns).as_matrix(), places
        inverses = np.linalg.inv(matrices[named])
        inverses[:, 3] = 0, 0, 0, 1
        columns = file.add_array(inverses.transpose(0, 2, 1).reshape(-1, 16))
        skin = file.append(
            "skins", {"joints": list(range(len(named))), "inverseBindMatrices": columns}
        )
        meshes = fbx_meshes(rig, rig.layout).meshes if isinstance(rig.layout, FbxLayout) else []
        skinned = _add_meshes(file, meshes, inverses) or {
            _add_sticks(file, rig, places, named): "Figure"
        }
        tops += [
            file.append("nodes", {"name": name, "mesh": mesh, "skin": skin})
            for mesh, name in skinned.items()
        ]
    file.append("scenes", {"nodes": tops})
    for own, name in zip(rigs, names_of_takes(rigs, path), strict=True):
        file.append("animations", take := empty_take(name))
        add_frames(file, take, own.times, _tracks(own, rig, binding))
    return file


def fullest(rigs: Sequence[Rig]) -> Rig:
    """The one whose skeleton a new file of them all gets."""
    return max(rigs, key=lambda rig: len(rig.names))


def write_glb(rigs: Sequence[Rig], path: Path) -> None:
    """Into a copy of the file that the rigs came from, if that is a glTF."""
    if layouts := [rig.layout for rig in rigs if isinstance(rig.layout, GltfLayout)]:
        with well_formed(layouts[0].file.path):
            file = edited_source(rigs, layouts, path)
    else:
        file = _new_file(rigs, path)
    file.write(path)


def write_vrma(rig: Rig, path: Path) -> None:
    """The rig is read from such a file, or has only VRM's bones and rests in its T-pose."""
    if is_vrm_animation(rig):
        write_glb([rig], path)
        return
    file = _new_file([rig], path, with_mesh=False)
    bones = {name: {"node": joint} for name, joint in rig.humanoid.items()}
    file.content["extensionsUsed"] = [ANIMATION]
    file.content["extensions"] = {
        ANIMATION: {"specVersion": "1.0", "humanoid": {"humanBones": bones}}
    }
    file.write(path)


def is_vrm_animation(rig: Rig) -> bool:
    layout = rig.layout
    return isinstance(layout, GltfLayout) and ANIMATION in layout.file.content.get("extensions", {})


def is_stick_figure(rig: Rig) -> bool:
    """Whether the rig's only mesh is the spikes that we wrote, which say nothing of its soles."""
    if not isinstance(rig.layout, GltfLayout):
        return False
    content = rig.layout.file.content
    parts = [part for mesh in content.get("meshes", []) for part in mesh.get("primitives", [])]
    return content["asset"].get("generator") == "deepmimic" and all(
        "indices" not in part for part in parts
    )

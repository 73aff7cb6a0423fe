"""The meshes of an FBX's figure, in the terms of its rig."""

import base64
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from deepmimic.anim.formats.fbx_materials import FbxMaterials
from deepmimic.anim.formats.fbx_process import fbx_worker, matrix_of
from deepmimic.anim.formats.gltf_meshes import SLOTS, Material, Mesh, Part
from deepmimic.anim.formats.images import linear
from deepmimic.anim.formats.polygons import triangulated
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_meshes import LOOSE, carriers_of, resting_surface
from deepmimic.anim.formats.scene_nodes import Scene
from deepmimic.anim.formats.surface import Surface
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

NOTABLE_WEIGHT = 0.01  # Of a vertex, on joints for which it has no slot.


class FbxLayout:
    """Where a rig came from. Its meshes are read when first asked for, as most commands need none."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def __getstate__(self) -> dict[str, Any]:
        """Another process reads the meshes for itself."""
        return {"scene": self.scene}

    @cached_property
    def content(self) -> tuple[list[dict[str, Any]], FbxMaterials] | None:
        """The worker's meshes, and their materials. None if they are damaged, which the takes need not be."""
        try:
            with fbx_worker(self.scene.path, "meshes") as ask:
                answer = ask()
        except InputError:
            return None
        if answer["nodes"] != len(self.scene.nodes):
            return None
        return answer["meshes"], FbxMaterials(self.scene.path, answer["textures"])


class FbxMeshes(NamedTuple):
    meshes: list[Mesh]
    lacking: list[str]  # What the file's meshes have, and these do not.


def _numbers(text: str, width: int = 1) -> Array:
    values = np.frombuffer(base64.b64decode(text)).reshape(-1, width)
    if not (np.abs(values) < 1e12).all():
        raise ValueError("a mesh holds a value that is not a finite number")
    return values


def _whole(text: str) -> Array:
    return _numbers(text)[:, 0].astype(int)


def _at_corners(table: list[str], width: int) -> Array:
    values, indices = table
    # ufbx marks a corner that has no value with an index past the end.
    rows = np.vstack([_numbers(values, width), np.zeros(width)])
    return rows[np.minimum(_whole(indices), len(rows) - 1)]


def _weights(mesh: dict[str, Any], count: int) -> csr_array:
    """(vertices, clusters), each row summing to 1. The first, the mesh's own node, takes unweighted vertices."""
    clusters = mesh["clusters"]
    vertices = [_whole(cluster["vertices"]) for cluster in clusters]
    columns = np.repeat(np.arange(len(clusters)), list(map(len, vertices)))
    rows = np.concatenate(vertices)
    values = np.concatenate([_numbers(cluster["weights"])[:, 0] for cluster in clusters])
    kept = (values > 0) & (rows < count)
    free = np.setdiff1d(np.arange(count), rows[kept])
    rows, columns = np.r_[rows[kept], free], np.r_[columns[kept], 0 * free]
    values = np.r_[values[kept], np.ones(len(free))]
    values /= np.bincount(rows, values)[rows]
    return csr_array((values, (rows, columns)), shape=(count, len(clusters)))


def _strongest(weights: coo_array, joints: Array) -> tuple[Array, Array]:
    """Each vertex's joints and weights, as (vertices, `SLOTS`). `joints` has one for each cluster."""
    merged = csr_array((weights.data, (weights.row, joints.clip(0)[weights.col]))).tocoo()
    order = np.lexsort((-merged.data, merged.row))
    rows = merged.row[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    places, kept = (rows[ranks < SLOTS], ranks[ranks < SLOTS]), order[ranks < SLOTS]
    slots, shares = np.zeros((merged.shape[0], SLOTS), int), np.zeros((merged.shape[0], SLOTS))
    slots[places], shares[places] = merged.col[kept], merged.data[kept]
    return slots, shares


def _texture_places(mesh: dict[str, Any], texture: dict[str, Any] | None) -> Array | None:
    """For each corner. An FBX counts from the picture's lower edge."""
    if not (sets := dict(mesh["uv_sets"])):
        return None
    places = _at_corners(sets.get(texture and texture["uv_set"], mesh["uv_sets"][0][1]), 2)
    if texture:
        matrix = np.nan_to_num(matrix_of(texture["matrix"]))
        places = places @ matrix[:2, :2].T + matrix[:2, 3]
    return places * [1, -1] + [0, 1]


def _is_plain(material: Material | None) -> bool:
    """Whether vertex colours are meant to be seen. Beside a colour or a texture, they are mostly masks."""
    return not material or (not material.picture and np.ptp(material.color[:3]) < 0.01)


def _part(
    whole: Surface,
    vertices: Array,
    corners: Array,
    tables: list[Array | None],
    material: Material | None,
) -> Part:
    """Of some triangles' `corners`. glTF needs a vertex for each set of the values that its corners have."""
    corners = corners.ravel()
    rows = np.hstack([vertices[:, None], *(table for table in tables if table is not None)])
    _, firsts, indices = np.unique(rows[corners], return_index=True, return_inverse=True, axis=0)
    kept = corners[firsts]
    own = vertices[kept]
    surface = whole._replace(
        positions=whole.positions[own],
        joints=whole.joints[own],
        weights=whole.weights[own],
        triangles=indices.reshape(-1, 3),
        colors=whole.colors[own],
    )
    normals, places, tints = (None if table is None else table[kept] for table in tables)
    assert normals is not None
    return Part(surface, normals, places, tints, material)


def _normals(mesh: dict[str, Any], matrices: Array) -> Array:
    """For each corner, after its (4, 4) matrix."""
    axes, own = matrices[:, :3, :3].transpose(0, 2, 1), _at_corners(mesh["normals"], 3)
    # The cofactors are the inverse's transpose but for a factor, and a flat matrix has them too.
    cofactors = np.cross(np.roll(axes, -1, axis=1), np.roll(axes, -2, axis=1))
    normals = np.einsum("ca,cab->cb", own, cofactors) * np.sign(np.linalg.det(axes))[:, None]
    normals[~normals.any(axis=1), 1] = 1
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


class _Reader:
    def __init__(self, rig: Rig, scene: Scene, materials: FbxMaterials, colored: bool) -> None:
        self._materials, self._colored, self.lacking = materials, colored, list[str]()
        nodes = scene.nodes
        self._joints, self._matrices = carriers_of(
            rig, scene, lambda node: (nodes[node].parent, nodes[node].rest.matrices()[0])
        )

    def _material(self, entry: dict[str, Any] | None) -> Material | None:
        if not (entry and self._colored):
            return None
        self.lacking += self._materials.lacking(entry)
        return self._materials.material(entry)

    def parts(self, mesh: dict[str, Any]) -> Iterator[Part]:
        """One for each material. There are none if the mesh follows no joint."""
        places, clusters = _numbers(mesh["places"], 3), mesh["clusters"]
        nodes, weights = [cluster["node"] for cluster in clusters], _weights(mesh, len(places))
        if not mesh["is_visible"] or (self._joints[nodes][weights.indices] == LOOSE).all():
            return
        binds = self._matrices[nodes] @ [matrix_of(cluster["matrix"]) for cluster in clusters]
        if not (np.abs(binds) < 1e12).all():
            raise ValueError("a skin holds a value that is not a finite number")
        matrices, vertices = (
            (weights @ binds.reshape(-1, 16)).reshape(-1, 4, 4),
            _whole(mesh["corners"]),
        )
        triangles, faces = triangulated(places[vertices], *_whole(mesh["faces"]).reshape(-1, 2).T)
        joints, shares = _strongest(weights.tocoo(), self._joints[nodes])
        kept = shares.sum(axis=1, keepdims=True)
        whole = resting_surface(places, matrices, joints, shares / kept, triangles, len(nodes) == 1)
        self.lacking += [f"weights beyond {SLOTS} to a vertex"] * bool(
            kept.min() < 1 - NOTABLE_WEIGHT
        )
        self.lacking += ["blend shapes"] * mesh["has_shapes"]
        normals = _normals(mesh, matrices[vertices])
        tints = linear(_at_corners(mesh["colors"], 4)[:, :3].clip(0, 1)) if mesh["colors"] else None
        numbers = _whole(mesh["face_materials"])[faces] if mesh["face_materials"] else 0 * faces
        for number in np.unique(numbers).tolist():
            entry = dict(enumerate(mesh["materials"])).get(number)
            material = self._material(entry)
            texture = self._materials.textures.get(entry["texture"]) if entry else None
            texture_places = _texture_places(mesh, texture)
            if material and material.picture and texture_places is None:
                material = material._replace(picture=None, cut_out=False)
            if tints is not None and tints.min() < 0.99 and not _is_plain(material):
                self.lacking.append("vertex colours")
            # Tints split vertices even where they are not kept, so that colours change no surface.
            tables = [normals, texture_places, tints]
            part = _part(whole, vertices, whole.triangles[numbers == number], tables, material)
            yield part if _is_plain(material) else part._replace(tints=None)


def fbx_meshes(rig: Rig, layout: FbxLayout, colored: bool = True) -> FbxMeshes:
    """Those that follow the rig's joints. Unless `colored`, they have no materials."""
    damaged = "meshes that could not be read"
    if not any(node.has_mesh for node in layout.scene.nodes):
        return FbxMeshes([], [])
    if not layout.content:
        return FbxMeshes([], [damaged])
    listed, materials = layout.content
    reader, meshes = _Reader(rig, layout.scene, materials, colored), []
    for mesh in listed:
        try:
            if parts := list(reader.parts(mesh)):
                meshes.append(Mesh(mesh["name"], parts))
            else:
                reader.lacking.append("meshes that are hidden or do not follow the figure")
        except (ValueError, IndexError):
            reader.lacking.append(damaged)
    return FbxMeshes(meshes, list(dict.fromkeys(reader.lacking)))

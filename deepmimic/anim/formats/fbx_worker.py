"""A script that evaluates an FBX file with ufbx, in a process of its own because that library can crash.

It writes JSON lines: the nodes and takes, and then each node's frames of the take whose number it is sent.
Asked for the meshes, it writes one line with those and their materials.
It imports nothing of this package, so that it starts at once.
"""

import array
import base64
import itertools
import json
import os
import sys
from collections.abc import Iterable
from typing import Any

import ufbx

_KEPT: list[Any] = []  # ufbx 0.0.5 can crash when Python frees its objects.


MAX_CORNERS = 2**23  # Of the faces of all meshes.
_ALPHA_PROPERTIES = ("transparen", "opacity", "alpha")


def _kept(value: Any) -> Any:
    _KEPT.append(value)
    return value


def _listed(values: Any) -> list[Any]:
    return _kept(list(_kept(values)))


def _flat(transform: Any) -> tuple[float, ...]:
    translation, (x, y, z, w), scale = transform
    return *translation, w, x, y, z, *scale


def _curves(stack: Any) -> dict[int, list[Any]]:
    """Those that have keys, by their element's id."""
    curves: dict[int, list[Any]] = {}
    for layer in _listed(stack.layers):
        for prop in _listed(layer.anim_props):
            for curve in _listed(_kept(prop.anim_value).curves):
                if curve and len(_kept(curve.keyframes)):
                    curves.setdefault(_kept(prop.element).element_id, []).append(curve)
    return curves


def _helper_of(node: Any) -> Any:
    """The node that ufbx put above this one to hold its true parent's scale, or None."""
    return None if node.is_root or not _kept(node.parent).is_scale_helper else _kept(node.parent)


def _with_helper(transform: Any, helper: Any) -> tuple[float, ...]:
    """A node's transform in its true parent, given its helper's."""
    flat, scale = list(_flat(transform)), _flat(helper)[7:]
    for axis in range(3):
        flat[axis] *= scale[axis]
        flat[7 + axis] *= scale[axis]
    return tuple(flat)


def _take(stack: Any, nodes: list[Any]) -> dict[str, Any]:
    curves, span = _curves(stack), [stack.time_begin, stack.time_end]
    if span[1] <= span[0] and curves:  # It states none.
        every = [curve for own in curves.values() for curve in own]
        span = [min(curve.min_time for curve in every), max(curve.max_time for curve in every)]

    def is_animated(node: Any) -> bool:
        # A parent's scale moves the children that do not inherit it, too.
        scaler = (
            None if node.is_root else _helper_of(node) or _kept(_kept(node.parent).scale_helper)
        )
        return any(own and own.element_id in curves for own in (node, scaler))

    animated = [number for number, node in enumerate(nodes) if is_animated(node)]
    return {"name": stack.name, "span": span, "animated": animated}


def _send(content: Any) -> None:
    print(json.dumps(content), flush=True)


def _packed(numbers: Iterable[float]) -> str:
    return base64.b64encode(array.array("d", numbers)).decode()


def _packed_rows(rows: Any) -> str:
    return _packed(itertools.chain.from_iterable(_kept(rows)))


def _table(attribute: Any) -> list[str] | None:
    """Values, and the index of each corner's."""
    if not _kept(attribute).exists:
        return None
    return [_packed_rows(attribute.values), _packed(_kept(attribute.indices))]


def _true_node(node: Any) -> Any:
    """ufbx hands a node's skin and mesh to the helper that holds its scale."""
    return _kept(node.parent) if node and node.is_scale_helper else node


def _material(material: Any, textures: dict[str, Any]) -> dict[str, Any]:
    """Adds its base colour's texture to `textures`."""
    maps = _kept(material.pbr)

    def value(name: str, usual: float) -> Any:
        return own.value_vec4 if (own := _kept(getattr(maps, name))).has_value else [usual] * 3

    top = _kept(_kept(maps.base_color).texture)
    files = _listed(top.file_textures) if top else []
    for texture in files[:1]:
        textures[str(texture.element_id)] = {
            "file": texture.relative_filename or texture.absolute_filename,
            "content": base64.b64encode(texture.content).decode(),
            "uv_set": texture.uv_set,
            "matrix": texture.uv_to_texture,
            "clamped": [mode == ufbx.WrapMode.CLAMP for mode in (texture.wrap_u, texture.wrap_v)],
        }
    uses = [(use.material_prop.lower(), _kept(use.texture)) for use in _listed(material.textures)]
    names = {own.relative_filename for own in (top, *files[:1]) if own}
    return {
        "name": material.name,
        "values": [
            *value("base_color", 0.8)[:3],
            value("opacity", 1)[0],
            value("metalness", 0)[0],
            value("roughness", 1)[0],
        ],
        "texture": str(files[0].element_id) if files else None,
        "cut_out": any(word in name for name, _ in uses for word in _ALPHA_PROPERTIES),
        "has_other_textures": len(files) > 1
        or any(own.relative_filename not in names for _, own in uses),
    }


def _cluster(node: Any, matrix: Any, numbers: dict[int, int], cluster: Any) -> dict[str, Any]:
    """Vertices that follow a node. `matrix` takes them into its axes."""
    scale = _flat(node.local_transform)[7:] if node.is_scale_helper else (1, 1, 1)
    return {
        "node": numbers[_true_node(node).element_id],
        "matrix": [[own * scale[axis] for axis, own in enumerate(column)] for column in matrix],
        "vertices": _packed(_kept(cluster.vertices) if cluster else ()),
        "weights": _packed(_kept(cluster.weights) if cluster else ()),
    }


def _mesh(node: Any, numbers: dict[int, int], textures: dict[str, Any]) -> dict[str, Any]:
    mesh = _kept(node.mesh)
    clusters = [own for skin in _listed(mesh.skin_deformers)[:1] for own in _listed(skin.clusters)]
    return {
        "name": _true_node(node).name,
        "is_visible": _true_node(node).visible,
        "has_shapes": bool(_listed(mesh.blend_deformers)),
        "places": _packed_rows(mesh.vertices),
        "corners": _packed(_kept(mesh.vertex_indices)),
        "faces": _packed_rows(mesh.faces),
        "face_materials": _packed(_kept(mesh.face_material)),
        "normals": _table(mesh.vertex_normal),
        "colors": _table(mesh.vertex_color),
        "uv_sets": [
            [own.name, table] for own in _listed(mesh.uv_sets) if (table := _table(own.vertex_uv))
        ],
        "materials": [_material(material, textures) for material in _listed(node.materials)],
        "clusters": [
            _cluster(node, node.geometry_to_node, numbers, None),
            *(
                _cluster(bone, own.geometry_to_bone, numbers, own)
                for own in clusters
                if (bone := _kept(own.bone_node))
            ),
        ],
    }


def _meshes(scene: Any, numbers: dict[int, int]) -> dict[str, Any]:
    holders = [node for node in _listed(scene.nodes) if _kept(node.mesh)]
    if sum(_kept(node.mesh).num_indices for node in holders) > MAX_CORNERS:
        raise ValueError("its meshes are too large")
    textures: dict[str, Any] = {}
    meshes = [_mesh(node, numbers, textures) for node in holders if _kept(node.mesh).num_triangles]
    return {"nodes": len(numbers), "meshes": meshes, "textures": textures}


def _serve(path: str, subject: str) -> None:
    bare = subject != "meshes"
    scene = _kept(
        ufbx.load_file(
            path, file_format=ufbx.FileFormat.FBX, ignore_geometry=bare, ignore_embedded=bare,
            generate_missing_normals=not bare, target_axes=ufbx.axes_right_handed_y_up,
            target_unit_meters=1, inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        )
    )  # fmt: skip
    nodes = [node for node in _listed(scene.nodes) if not node.is_scale_helper]
    stacks, clusters = _listed(scene.anim_stacks), _listed(scene.skin_clusters)
    numbers = {node.element_id: number for number, node in enumerate(nodes)}
    if not bare:
        _send(_meshes(scene, numbers))
        return

    def bound(entries: list[Any], matrix: str) -> dict[int, Any]:
        pairs = ((_true_node(_kept(entry.bone_node)), getattr(entry, matrix)) for entry in entries)
        return {
            numbers[node.element_id]: own
            for node, own in pairs
            if node and node.element_id in numbers
        }

    def described(node: Any) -> dict[str, Any]:
        helper = _helper_of(node)
        own = node.local_transform
        return {
            "name": node.name,
            "parent": -1 if node.is_root else numbers[_kept((helper or node).parent).element_id],
            "rest": _with_helper(own, helper.local_transform) if helper else _flat(own),
            "is_bone": node.attrib_type == ufbx.ElementType.BONE,
            "has_mesh": any(
                part and part.attrib_type == ufbx.ElementType.MESH
                for part in (node, _kept(node.scale_helper))
            ),
        }

    poses = [_listed(pose.bone_poses) for pose in _listed(scene.poses) if pose.is_bind_pose]
    _send(
        {
            "rate": _kept(scene.settings).frames_per_second,
            "nodes": [described(node) for node in nodes],
            "bind_pose": bound([entry for pose in poses for entry in pose], "bone_to_world"),
            "clusters": bound(clusters, "bind_to_world"),
            "takes": [_take(stack, nodes) for stack in stacks],
        }
    )
    for line in sys.stdin:
        take, number, start, step, frames = json.loads(line)
        animation, values = _kept(stacks[take].anim), array.array("d")
        helper = _helper_of(node := nodes[number])
        for time in (start + frame * step for frame in range(frames)):
            own = ufbx.evaluate_transform(animation, node, time)
            above = helper and ufbx.evaluate_transform(animation, helper, time)
            values.extend(_with_helper(own, above) if helper else _flat(own))
        _send(_packed(values))


if __name__ == "__main__":
    try:
        _serve(*sys.argv[1:])
    except Exception as error:
        _send({"error": str(error) or type(error).__name__})
    os._exit(0)

"""A script that evaluates an FBX file with ufbx, in a process of its own because that library can crash.

It writes JSON lines: the nodes and takes, and then each node's frames of the take whose number it is sent.
It imports nothing of this package, so that it starts at once.
"""

import array
import base64
import json
import os
import sys
from typing import Any

import ufbx

_KEPT: list[Any] = []  # ufbx 0.0.5 can crash when Python frees its objects.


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


def _serve(path: str) -> None:
    scene = _kept(
        ufbx.load_file(
            path, file_format=ufbx.FileFormat.FBX, ignore_geometry=True, ignore_embedded=True,
            target_axes=ufbx.axes_right_handed_y_up, target_unit_meters=1,
            inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        )
    )  # fmt: skip
    nodes = [node for node in _listed(scene.nodes) if not node.is_scale_helper]
    stacks, clusters = _listed(scene.anim_stacks), _listed(scene.skin_clusters)
    numbers = {node.element_id: number for number, node in enumerate(nodes)}

    def bound(entries: list[Any], matrix: str) -> dict[int, Any]:
        pairs = ((_kept(entry.bone_node), getattr(entry, matrix)) for entry in entries)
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
            "has_mesh": node.attrib_type == ufbx.ElementType.MESH,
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
        _send(base64.b64encode(values).decode())


if __name__ == "__main__":
    try:
        _serve(sys.argv[1])
    except Exception as error:
        _send({"error": str(error) or type(error).__name__})
    os._exit(0)

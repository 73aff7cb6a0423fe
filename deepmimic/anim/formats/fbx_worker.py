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


def _animated(stack: Any) -> list[int]:
    """The element ids that have a curve with keys."""
    return [
        _kept(prop.element).element_id
        for layer in _listed(stack.layers)
        for prop in _listed(layer.anim_props)
        if any(
            curve and len(_kept(curve.keyframes))
            for curve in _listed(_kept(prop.anim_value).curves)
        )
    ]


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
    nodes, stacks = _listed(scene.nodes), _listed(scene.anim_stacks)
    numbers = {node.element_id: number for number, node in enumerate(nodes)}
    bound = {
        _kept(bone.bone_node).element_id: bone.bone_to_world
        for pose in _listed(scene.poses)
        if pose.is_bind_pose
        for bone in _listed(pose.bone_poses)
    }
    _send(
        {
            "rate": _kept(scene.settings).frames_per_second,
            "nodes": [
                {
                    "name": node.name,
                    "parent": -1 if node.is_root else numbers[_kept(node.parent).element_id],
                    "is_bone": node.attrib_type == ufbx.ElementType.BONE,
                    "rest": _flat(node.local_transform),
                    "bound": bound.get(node.element_id),
                }
                for node in nodes
            ],
            "takes": [
                {
                    "name": stack.name,
                    "span": [stack.time_begin, stack.time_end],
                    "animated": [
                        numbers[element] for element in _animated(stack) if element in numbers
                    ],
                }
                for stack in stacks
            ],
        }
    )
    for line in sys.stdin:
        take, node, start, step, frames = json.loads(line)
        animation, values = _kept(stacks[take].anim), array.array("d")
        for frame in range(frames):
            values.extend(
                _flat(ufbx.evaluate_transform(animation, nodes[node], start + frame * step))
            )
        _send(base64.b64encode(values).decode())


if __name__ == "__main__":
    try:
        _serve(sys.argv[1])
    except Exception as error:
        _send({"error": str(error) or type(error).__name__})
    os._exit(0)

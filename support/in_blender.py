"""Run by a Python that has `bpy`: opens files, and prints each one's seconds and joints as JSON."""

import json
import sys

import bpy


def opened(path, take):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if path.endswith(".bvh"):
        bpy.ops.import_anim.bvh(filepath=path, update_scene_fps=True)
    elif path.endswith(".fbx"):
        bpy.ops.import_scene.fbx(filepath=path)
    else:
        bpy.ops.import_scene.gltf(filepath=path)
    scene = bpy.context.scene
    rig = max(
        (one for one in scene.objects if one.type == "ARMATURE"),
        key=lambda one: len(one.pose.bones),
    )
    if take:
        rig.animation_data.action = bpy.data.actions[take]
    first, last = rig.animation_data.action.frame_range
    places = {bone.name: [] for bone in rig.pose.bones}
    for share in (0, 0.25, 0.5, 0.75, 1):
        whole, part = divmod(first + share * (last - first), 1)
        scene.frame_set(int(whole), subframe=part)
        for bone in rig.pose.bones:
            x, y, z = rig.matrix_world @ bone.head
            places[bone.name].append([x, z, -y])
    return {"seconds": (last - first) * scene.render.fps_base / scene.render.fps, "places": places}


print("\n" + json.dumps([opened(*name.partition("#")[::2]) for name in sys.argv[1:]]))

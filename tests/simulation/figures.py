"""Skinned figures to simulate, and their results as a player that shares no code with ours sees them."""

from dataclasses import replace

import numpy as np

from support.animation_files import Figure
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.rigs import Y

SOLE = 0.03  # Metres of mesh under the lowest joint.


def skinned(path="in.glb", size=1.0, **named_takes):
    """With a root bone, and blocks for a mesh. At rest, those of the feet reach the floor."""
    scene = SceneBuilder()
    root = scene.node("root", scene.node("Armature", scale=[size] * 3))
    figures = {name: Figure(take) for name, take in named_takes.items()}
    joints = scene.skeleton(next(iter(figures.values())), root)
    heights = np.array([scene.world(joint)[1, 3] for joint in joints]) / size
    heights -= heights.min() - SOLE
    halves = [(0.04, min(height, 0.06), 0.04) for height in heights]
    scene.blocks(joints, size * np.array(halves), [root])
    for name, figure in figures.items():
        scene.animate(figure, joints, take=name)
    return scene.write(path)


def on_soles(take):
    return replace(take, root=take.root + SOLE * Y)


def on_the_spot(take):
    return replace(take, root=take.root * [0, 1, 1])


def seen(path, times, take=0):
    """Each joint's (times, 3) places by its short name, and the mesh's lowest point."""
    player = ScenePlayer(path)
    places = {name.removeprefix("rig:"): rows for name, rows in player.places(times, take).items()}
    (mesh,) = player.vertices(times, take).values()
    return places, mesh[0][..., 1].min(axis=1)

"""From the figure of an FBX or glTF scene to a `Rig`, whose joints are unturned and unscaled at rest."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.bind_pose import Skin, bind_pose, size_of, turn_of
from deepmimic.anim.formats.choice import check_extent
from deepmimic.anim.formats.rig import Binding, Rig
from deepmimic.anim.formats.scene_nodes import Figure, Scene, Transform, checked
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

MESHES = "meshes"  # Among a rig's extras.


def _split_scale(scale: Array) -> tuple[float, Rotation]:
    """A uniform scale, which is negative for a mirror, and the half turn that makes up the signs."""
    signs = np.where(scale < 0, -1.0, 1.0)
    return float(np.cbrt(scale.prod())), Rotation.from_matrix(np.diag(signs * signs.prod()))


def _skinned(scene: Scene, members: Sequence[int]) -> frozenset[int]:
    """The joints that a skin or a rigid part follows."""
    return frozenset(
        joint
        for joint, node in enumerate(members)
        if scene.nodes[node].is_weighted
        or any(scene.nodes[own].has_mesh for own in (node, *scene.children[node]))
    )


def rig_of_scene(
    scene: Scene,
    figure: Figure,
    skins: Sequence[Skin],
    animated: Collection[int],
    sample: Callable[[int], Transform],
    frames: int,
    frame_time: float,
) -> Rig:
    """In metres with Y up, as the scene must be. `sample` gives an animated node's frames."""
    path, nodes, (above, members, _) = scene.path, scene.nodes, figure
    check_extent(path, frames, len(members))
    bound = bind_pose(scene, figure, skins)
    # Each node's rotation, scale and place in the world at rest. A scale counts as uniform and steady.
    rests = {-1: (Rotation.identity(), 1.0, np.zeros(3))}
    offsets, translations, quaternions, flips = [], [], [], []
    for node in above + members:
        name, parent, rest = nodes[node][:3]
        moving = checked(path, name, sample(node) if node in animated else rest)
        turn, scale, place = rests[parent]
        size, flip = _split_scale(np.median(moving.scale, axis=0))
        size = math.copysign(np.clip(abs(scale * size), 1e-9, 1e9), scale * size)
        own = turn * to_rotations(rest.rotation)[0] * flip
        offset = turn.apply(scale * rest.translation[0])
        if node in bound and size * size_of(bound[node]) > 0:
            own = turn_of(bound[node])
            # A take may key other units than the nodes rest in.
            offset = bound[node][:3, 3] * size / size_of(bound[node]) - place
            if parent in bound:
                offset = bound[node][:3, 3] - bound[parent][:3, 3]
                offset = offset * scale / size_of(bound[parent])
        rests[node] = own, size, place + offset
        if node in above:
            continue
        shift = place if node == members[0] else np.zeros(3)
        offsets.append(shift + offset)
        translations.append(shift + turn.apply(scale * moving.translation))
        quaternions.append(to_quaternions(turn * to_rotations(moving.rotation) * flip * own.inv()))
        flips.append(flip)
    translations[0] = np.broadcast_to(translations[0], (frames, 3)).copy()
    holder = nodes[members[0]].parent
    turns, scales, _ = zip(*(rests[node] for node in [*members, holder]), strict=True)
    joints = {node: joint for joint, node in enumerate(members)}
    return Rig(
        str(path),
        [nodes[node].name or f"node{node}" for node in members],
        [joints.get(nodes[node].parent, -1) for node in members],
        frame_time,
        translations,
        quaternions,
        up="+y",
        metres=1.0,
        skinned=_skinned(scene, members),
        extras=_extras(scene, figure, animated),
        binding=Binding(
            members,
            np.array(offsets),
            Rotation.concatenate(turns),
            np.array(scales),
            rests[holder][2],
            Rotation.concatenate(flips),
        ),
    )


def resting_rig(scene: Scene, figure: Figure, skins: Sequence[Skin]) -> Rig:
    """The figure in the pose in which its skin was bound."""
    rig = rig_of_scene(scene, figure, skins, (), lambda node: scene.nodes[node].rest, 2, 1 / 30)
    return rig.at_rest()


def _extras(scene: Scene, figure: Figure, animated: Collection[int]) -> tuple[str, ...]:
    found = {
        MESHES: any(node.has_mesh for node in scene.nodes),
        "other moving objects": bool(set(animated) - set(figure.members)),
    }
    return tuple(name for name, present in found.items() if present)


def other_figures_note(scene: Scene, figure: Figure, others: Sequence[int]) -> list[str]:
    """A line about the figures that move apart from the one that is read."""
    if not others:
        return []
    own, *rest = (scene.nodes[node].name or f"node{node}" for node in (figure.members[0], *others))
    return [
        f"figures: the take moves {len(others) + 1}. Only the one at {own} is followed, "
        f"and not {', '.join(rest[:5])}"
    ]

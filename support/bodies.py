"""Measures for tests, and skinned figures that have them."""

import itertools
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, read_surfaces
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import joint_roles
from deepmimic.anim.skin import skinned_places
from support.gltf_scenes import SceneBuilder
from support.rigs import X, Y, Z

# Two and a half heads tall, with its shoulders inside its trunk.
CARTOON = Measures(
    thigh=0.17, shin=0.14, ankle_height=0.1, foot_length=0.28, heel=0.08, foot_width=0.16,
    hip_width=0.25, shoulder_width=0.36, shoulder_height=0.45, neck_height=0.52, head=0.38,
    upper_arm=0.19, forearm=0.18, hand=0.08, pelvis_radius=0.25, chest_radius=0.24, head_radius=0.37,
    thigh_radius=0.085, shin_radius=0.08, upper_arm_radius=0.07, forearm_radius=0.07, hand_radius=0.08,
)  # fmt: skip


def _tube(start, end, radius):
    bone, angles = end - start, np.linspace(0, 2 * np.pi, 16, endpoint=False)
    across = np.cross(bone, Z) / np.linalg.norm(bone)
    ring = radius * (np.outer(np.cos(angles), across) + np.outer(np.sin(angles), Z))
    return np.vstack([start + ring, end + ring])


def _ball(middle, radius):
    points = np.random.default_rng(0).normal(size=(150, 3))
    return middle + radius * points / np.linalg.norm(points, axis=1, keepdims=True)


def _box(low, high):
    return np.array([*itertools.product(*zip(low, high, strict=True))])


def mannequin(own, path="hero.glb", unit=1.0, dressed=False):
    """A GLB with no take: tubes and balls in a T, facing +Z, with `unit` to a metre.

    If `dressed`, it has a sword and a tall hat that hang from joints, and a cape on a bone of its own.
    """
    scene, places, skins = SceneBuilder(), {None: np.zeros(3)}, []

    def joint(name, parent, place, *solids):
        node = scene.node(name, parent, translation=unit * (place - places[parent]))
        places[node] = place
        skins.extend((node, points) for points in solids)
        return node

    def mesh(solids, **attributes):
        starts = np.cumsum([0, *map(len, solids)])
        faces = [
            ConvexHull(points).simplices + at for points, at in zip(solids, starts, strict=False)
        ]
        attributes["POSITION"] = scene.array(unit * np.vstack(solids))
        indices = scene.array(np.vstack(faces).reshape(-1, 1), 5123)
        return {"primitives": [{"attributes": attributes, "indices": indices}]}

    low = (own.ankle_height + own.leg) * Y
    waist, top, neck = (
        low + rise * Y for rise in (own.shoulder_height / 2, own.shoulder_height, own.neck_height)
    )
    hips = joint("Hips", None, low, _tube(low, waist, own.pelvis_radius))
    chest = joint("Spine", hips, waist, _tube(waist, top, own.chest_radius))
    head = joint("Head", chest, neck, _ball(neck + own.head * Y, own.head_radius))
    for side, out in (("Left", X), ("Right", -X)):
        shoulder = top + own.shoulder_width / 2 * out
        elbow = shoulder + own.upper_arm * out
        wrist = elbow + own.forearm * out
        at = joint(f"{side}Arm", chest, shoulder, _tube(shoulder, elbow, own.upper_arm_radius))
        at = joint(f"{side}ForeArm", at, elbow, _tube(elbow, wrist, own.forearm_radius))
        hand = joint(f"{side}Hand", at, wrist, _ball(wrist + own.hand * out, own.hand_radius))
        hip = low + own.hip_width / 2 * out
        knee, ankle = hip - own.thigh * Y, hip - own.leg * Y
        at = joint(f"{side}UpLeg", hips, hip, _tube(hip, knee, own.thigh_radius))
        at = joint(f"{side}Leg", at, knee, _tube(knee, ankle, own.shin_radius))
        corner = ankle - (own.foot_width / 2, own.ankle_height, own.heel)
        sides = own.foot_width, own.ankle_height, own.foot_length
        at = joint(f"{side}Foot", at, ankle, _box(corner, corner + sides))
        joint(f"{side}ToeBase", at, ankle - 0.8 * own.ankle_height * Y + own.foot_length / 2 * Z)
    if dressed:
        back = top - 2 * own.chest_radius * Z
        joint("Cape", chest, back, _box(back - (0.5, top[1], 0.02), back + 0.5 * X))
        for holder, far in ((hand, (0.05, 0.05, 1.2)), (head, (0.3, 1.5, 0.3))):
            scene.node("prop", holder, mesh=scene.add("meshes", mesh([_box((0, 0, 0), far)])))
    joints = [node for node in places if node is not None]
    slots = np.concatenate([np.full(len(points), joints.index(node)) for node, points in skins])
    skin = scene.content["nodes"][scene.skin(joints)]["mesh"]
    scene.content["meshes"][skin] = mesh(
        [points for _, points in skins],
        JOINTS_0=scene.array(np.outer(slots, [1, 0, 0, 0]), 5123),
        WEIGHTS_0=scene.array(np.tile([1, 0, 0, 0], (len(slots), 1))),
    )
    return scene.write(path)


def arms_inside(path, take):
    """The share of the forearms' and hands' vertices within the hull of the trunk's skin or the head's."""
    rig = read_rig(Path(path), Choice(take))
    roles, skins = (
        joint_roles(rig, Overrides()),
        [own for own in read_surfaces(rig) if not own.rigid],
    )
    placed = Placement(rig.select(slice(None, None, round(0.1 / rig.frame_time))))
    places = np.hstack([skinned_places(own, placed) for own in skins])
    owners = np.hstack(
        [own.joints[range(len(own.joints)), own.weights.argmax(axis=1)] for own in skins]
    )
    arms = np.isin(owners, rig.below(roles["left_elbow"]) + rig.below(roles["right_elbow"]))
    inside = np.zeros((len(places), arms.sum()), bool)
    for part in (rig.ancestry(roles["chest"]), rig.below(roles["head"])):
        for row, frame in zip(inside, places, strict=True):
            faces = ConvexHull(frame[np.isin(owners, part)]).equations
            row |= (frame[arms] @ faces[:, :3].T + faces[:, 3]).max(axis=1) < 0
    return inside.mean()

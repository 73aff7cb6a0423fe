"""Write the sample character, a wooden mannequin with takes: `python -m scripts.make_mannequin`.

It is built facing +X as characters do, with +Z to its right, and is turned to glTF's +Z as it is written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.builder import build_body
from deepmimic.anim.bodies.layout import rest_joints, stock_humanoid
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.editing import close_seam, ground, resample
from deepmimic.anim.formats.gltf_editor import add_frames
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_meshes import Material, MeshWriter, Part, skin_attributes
from deepmimic.anim.formats.gltf_take import empty_take
from deepmimic.anim.formats.surface import Surface
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.anim.poses import joint_rotations
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import continuous
from deepmimic.util.resources import DATA, find

RATE, AROUND = 30, 16
MEASURES = Measures(
    ankle_height=0.07, foot_length=0.23, heel=0.06, hip_width=0.18, shoulder_width=0.4,
    shoulder_height=0.49, neck_height=0.56, head=0.13, hand=0.06, pelvis_radius=0.12,
    chest_radius=0.13, thigh_radius=0.065,
)  # fmt: skip
BODY = build_body(MEASURES)
_LIMBS = ("UpperLeg", "LowerLeg", "Foot", "UpperArm", "LowerArm", "Hand")
# In the order of the character's bodies. The root bone comes after them.
BONES = ["Hips", "Chest", "Head", *(side + limb for side in ("Right", "Left") for limb in _LIMBS)]
JOINTS = rest_joints(BODY) - rest_joints(BODY)[0] + (0, MEASURES.leg + MEASURES.ankle_height, 0)
TO_GLTF = Rotation.from_euler("y", -90, degrees=True)
WOOD = Material("Wood", [0.72, 0.43, 0.2, 1.0], 0.0, 0.6)
DARK = Material("Joints", [0.05, 0.09, 0.16, 1.0], 0.0, 0.4)

# A piece is a stack of rings. Each is a height above the bone's joint, how far forward its middle is,
# and its half depth and half width.
Rings = Sequence[tuple[float, float, float, float]]
WOODEN: dict[str, Rings] = {
    "Hips": [
        (-0.07, 0, 0.04, 0.03),
        (0, -0.01, 0.095, 0.11),
        (0.07, -0.01, 0.1, 0.145),
        (0.16, 0, 0.08, 0.11),
    ],
    "Chest": [
        (-0.01, 0, 0.08, 0.105),
        (0.1, 0, 0.11, 0.14),
        (0.2, -0.01, 0.11, 0.165),
        (0.28, -0.02, 0.06, 0.13),
    ],
    "Head": [
        (0.02, 0.04, 0.03, 0.03),
        (0.07, 0.02, 0.08, 0.065),
        (0.15, 0.005, 0.1, 0.085),
        (0.21, 0, 0.075, 0.065),
        (0.235, 0, 0.03, 0.028),
    ],
    "UpperLeg": [
        (-0.39, 0, 0.047, 0.045),
        (-0.25, 0.005, 0.066, 0.06),
        (-0.1, 0, 0.078, 0.07),
        (-0.03, 0, 0.062, 0.058),
    ],
    "LowerLeg": [
        (-0.385, 0, 0.032, 0.03),
        (-0.28, -0.003, 0.038, 0.036),
        (-0.12, -0.01, 0.056, 0.05),
        (-0.03, 0, 0.045, 0.043),
    ],
    "Foot": [
        (-0.07, 0.055, 0.115, 0.045),
        (-0.045, 0.052, 0.113, 0.046),
        (-0.025, 0.02, 0.075, 0.04),
        (-0.005, 0, 0.04, 0.032),
    ],
    "UpperArm": [(-0.25, 0, 0.034, 0.033), (-0.12, 0, 0.047, 0.043), (-0.035, 0, 0.044, 0.042)],
    "LowerArm": [(-0.245, 0, 0.025, 0.022), (-0.09, 0, 0.04, 0.037), (-0.025, 0, 0.034, 0.033)],
    "Hand": [
        (-0.13, 0.003, 0.02, 0.01),
        (-0.1, 0.003, 0.038, 0.018),
        (-0.05, 0.005, 0.043, 0.022),
        (-0.012, 0, 0.024, 0.018),
    ],
}
BALLS = {
    "UpperLeg": 0.062,
    "LowerLeg": 0.048,
    "Foot": 0.034,
    "UpperArm": 0.055,
    "LowerArm": 0.036,
    "Hand": 0.024,
}
WAIST: Rings = [(-0.1, 0, 0.07, 0.095), (0.01, 0, 0.07, 0.095)]
NECK: Rings = [(-0.06, -0.015, 0.04, 0.04), (0.06, 0, 0.036, 0.036)]
VISOR: Rings = [(0.12, 0.045, 0.06, 0.06), (0.138, 0.045, 0.068, 0.072), (0.156, 0.045, 0.06, 0.06)]


def _lofted(rings: Rings) -> trimesh.Trimesh:
    """A smooth, closed surface through the rings."""
    given = np.array(rings, float)
    steps = np.linspace(0, len(given) - 1, max(len(given), 10))
    rows = PchipInterpolator(np.arange(len(given)), given)(steps)
    ends = rows[[0, -1]] * (1, 1, 0, 0)
    height, forward, depth, width = np.r_[ends[:1], rows, ends[1:]].T[..., None]
    angles = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)
    points = [forward + depth * np.cos(angles), height + 0 * angles, width * np.sin(angles)]
    low = np.arange((len(height) - 1) * AROUND).reshape(-1, AROUND)
    beside = np.roll(low, -1, axis=1)
    faces = [(low, low + AROUND, beside), (beside, low + AROUND, beside + AROUND)]
    mesh = trimesh.Trimesh(
        np.stack(points, -1).reshape(-1, 3), np.moveaxis(faces, 1, -1).reshape(-1, 3)
    )
    mesh.update_faces(mesh.nondegenerate_faces())
    return mesh


def _pieces() -> Iterator[tuple[Material, int, trimesh.Trimesh]]:
    """Each with the bone that carries it, about that bone's joint."""
    for bone, name in enumerate(BONES):
        limb = name.removeprefix("Right").removeprefix("Left")
        yield WOOD, bone, _lofted(WOODEN[limb])
        if limb in BALLS:
            yield DARK, bone, trimesh.creation.icosphere(2, BALLS[limb])
    for name, rings in (("Chest", WAIST), ("Head", NECK), ("Head", VISOR)):
        yield DARK, BONES.index(name), _lofted(rings)


def _primitive(file: GltfFile, material: Material) -> dict[str, object]:
    own = [(bone, mesh) for kind, bone, mesh in _pieces() if kind is material]
    whole = trimesh.util.concatenate([mesh.apply_translation(JOINTS[bone]) for bone, mesh in own])
    bones = np.concatenate([np.full((len(mesh.vertices), 1), bone) for bone, mesh in own])
    places, normals = (
        TO_GLTF.apply(np.array(rows)) for rows in (whole.vertices, whole.vertex_normals)
    )
    surface = Surface(places, bones, np.ones(bones.shape), whole.faces, 0 * places, False)
    primitive = MeshWriter(file).primitive(Part(surface, normals, None, None, material), np.eye(4))
    primitive["attributes"] |= skin_attributes(file, surface.joints, surface.weights)
    return primitive


def _stock_take(name: str) -> Motion:
    stock = stock_humanoid()
    clip = read_clip(find(f"humanoid3d_{name}.txt", "motions"), stock)
    clip = resample(stock, close_seam(stock, clip) if clip.loops else clip, RATE)
    return ground(BODY, on_body(BODY, clip))


def _turn(poses: Array, bone: str, turns: Array) -> None:
    """Add (frames, 3) rotation vectors to a ball joint."""
    start = BODY.quaternion_starts[BONES.index(bone)]
    own = Rotation.from_quat(poses[:, start : start + 4], scalar_first=True)
    poses[:, start : start + 4] = (own * Rotation.from_rotvec(turns)).as_quat(scalar_first=True)


def _standing(seconds: float) -> Motion:
    stand, times = _stock_take("stand"), np.arange(seconds * RATE + 1) / RATE
    return replace(stand, times=times, poses=np.tile(stand.poses[0], (len(times), 1)))


def _idle() -> Motion:
    """One breath, and a look to either side."""
    take = _standing(3)
    sway = np.sin(2 * np.pi * take.times / take.length)[:, None]
    for bone, axis in {
        "Chest": (0, 0, 0.025),
        "Head": (0, 0.15, -0.02),
        "RightUpperArm": (-0.03, 0, -0.03),
        "LeftUpperArm": (0.03, 0, -0.03),
    }.items():
        _turn(take.poses, bone, sway * axis)
    return take


def _wave() -> Motion:
    take = _standing(4)
    raised = PchipInterpolator([0, 0.1, 1.1, 2.9, 3.9, 4], [0, 0, 1, 1, 0, 0])(take.times)
    for bone, axis in {
        "Chest": (-0.05, -0.1, 0),
        "Head": (0.08, 0.1, 0),
        "RightUpperArm": (-0.65, -0.75, 1.2),
    }.items():
        _turn(take.poses, bone, raised[:, None] * axis)
    elbow = BODY.quaternion_starts[BONES.index("RightUpperArm")] + 4
    take.poses[:, elbow] += raised * (1.0 + 0.35 * raised * np.sin(8 * take.times))
    return take


def _in_place(cycle: Motion) -> Motion:
    poses, stride = cycle.poses.copy(), (cycle.poses[-1, :3] - cycle.poses[0, :3]) * (1, 0, 1)
    poses[:, :3] -= np.outer(cycle.times / cycle.length, stride)
    return replace(cycle, poses=poses)


def _repeated(cycle: Motion, count: float) -> Motion:
    stride = np.zeros(BODY.pose_size)
    stride[[0, 2]] = (cycle.poses[-1] - cycle.poses[0])[[0, 2]]
    laps, frames = np.divmod(np.arange(round(count * RATE * cycle.length)), len(cycle.times) - 1)
    poses = cycle.poses[frames] + laps[:, None] * stride
    return replace(cycle, times=np.arange(len(poses)) / RATE, poses=poses)


def _rough(take: Motion) -> Motion:
    """With a cheap tracker's faults: shaking joints, and a root that wanders above the floor."""
    random, poses = np.random.default_rng(0), take.poses.copy()
    for bone in BODY.quaternion_starts:
        _turn(poses, BONES[bone], random.normal(0, 0.03, (len(poses), 3)))
    poses[:, 1] += 0.06 + 0.015 * np.sin(2 * take.times)
    poses[:, 2] += 0.02 * np.sin(3 * take.times)
    return replace(take, poses=poses)


def _takes() -> dict[str, Motion]:
    walk = _stock_take("walk")
    return {
        "Idle": _idle(),
        "Walk": walk,
        "Walk_In_Place": _in_place(walk),
        "Rough_Walk": _rough(_repeated(walk, 2.5)),
        "Run": _stock_take("run"),
        "Punch": _stock_take("punch"),
        "Dance": _stock_take("dance_a"),
        "Wave": _wave(),
    }


def _add_take(file: GltfFile, name: str, motion: Motion) -> None:
    tracks = {
        (bone, "rotation"): continuous((TO_GLTF * turns * TO_GLTF.inv()).as_quat())
        for bone, turns in enumerate(joint_rotations(BODY, motion.poses))
        if not BONES[bone].endswith("Hand")
    }
    hips = TO_GLTF.apply(motion.poses[:, :3] - motion.poses[0, :3] * (1, 0, 1))
    file.append("animations", take := empty_take(name))
    add_frames(file, take, motion.times, {(0, "translation"): hips, **tracks})


def write_mannequin(path: Path) -> None:
    asset = {"version": "2.0", "generator": "scripts/make_mannequin.py of deepmimic"}
    file, parents = (
        GltfFile(path, {"asset": asset, "scene": 0}),
        [own.parent for own in BODY.bodies],
    )
    places = TO_GLTF.apply(JOINTS).round(6)
    for bone, name in enumerate(BONES):
        offset = places[bone] - (places[parents[bone]] if bone else 0)
        node = {"name": name, "translation": offset.round(6).tolist()}
        children = [child for child in range(1, len(BONES)) if parents[child] == bone]
        file.append("nodes", node | ({"children": children} if children else {}))
    root = file.append("nodes", {"name": "Root", "children": [0]})
    inverses = np.tile(np.eye(4), (root + 1, 1, 1))
    inverses[:root, 3, :3] = -places  # glTF stores a matrix by columns.
    matrices = file.add_array(inverses.reshape(-1, 16))
    skin = file.append("skins", {"joints": list(range(root + 1)), "inverseBindMatrices": matrices})
    mesh = file.append("meshes", {"primitives": [_primitive(file, own) for own in (WOOD, DARK)]})
    figure = file.append("nodes", {"name": "Mannequin", "mesh": mesh, "skin": skin})
    file.append("scenes", {"nodes": [root, figure]})
    for name, motion in _takes().items():
        _add_take(file, name, motion)
    file.write(path)


if __name__ == "__main__":
    write_mannequin(DATA / "samples/mannequin.glb")

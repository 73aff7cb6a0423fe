"""Writing a known motion as glTF, FBX, ASF/AMC and arrays, with none of our code."""

import base64
import json
import struct
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from support.rigs import Kind, X, Y, rig_joints

FACES_Z = Rotation.from_rotvec(-np.pi / 2 * Y)
FBX_SECOND = 46186158000


class Figure:
    """A take on a rig that rests in a T, in metres, facing +Z with Y up. Its joints have axes of their own."""

    def __init__(self, take, kind=None):
        joints, links = rig_joints(kind or Kind(fingers=2)), take.links()
        rests = [FACES_Z * joint[4] for joint in joints]
        self.rate, self.frames = take.rate, len(take.root)
        self.names = [f"rig:{joint[0] or f'end{index}'}" for index, joint in enumerate(joints)]
        self.parents = [joint[1] for joint in joints]
        self.offsets = np.array([rests[joint[1]].apply(joint[2]) for joint in joints])
        self.offsets[0] = 0.88 * Y
        self.turns = [
            FACES_Z * links[joint[3]] * rest.inv()
            for joint, rest in zip(joints, rests, strict=True)
        ]
        self.axes = Rotation.random(len(joints), random_state=0)
        self.places = [FACES_Z.apply(take.root)]
        for parent, offset in zip(self.parents[1:], self.offsets[1:], strict=True):
            self.places.append(self.places[parent] + self.turns[parent].apply(offset))

    def local(self, joint, top):
        """Offset, rest rotation, translations and rotations, in the parent's own axes. `top` is above the root."""
        parent = self.parents[joint]
        axes = self.axes[parent] if joint else top
        above = self.turns[parent] * axes if joint else top
        offset = axes.inv().apply(self.offsets[joint])
        moves = np.tile(offset, (self.frames, 1)) if joint else top.inv().apply(self.places[0])
        return (
            offset,
            axes.inv() * self.axes[joint],
            moves,
            above.inv() * self.turns[joint] * self.axes[joint],
        )


def gltf_content(figure, method="LINEAR"):
    """JSON and buffer, in centimetres with Z up under an armature. The takes are Pose, Walk and Spin."""
    content = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "nodes": []}
    binary, top, count = bytearray(), Rotation.from_rotvec(-np.pi / 2 * X), len(figure.names)

    def array(values):
        values = np.array(values, "<f4").reshape(len(values), -1)
        content["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(binary), "byteLength": values.nbytes}
        )
        binary.extend(values.tobytes())
        content["accessors"].append(
            {
                "bufferView": len(content["accessors"]), "componentType": 5126, "count": len(values),
                "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]],
                "min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist(),
            }
        )  # fmt: skip
        return len(content["accessors"]) - 1

    def take(name, times, tracks):
        keys, samplers = array(times), []
        for values in tracks.values():
            if method == "CUBICSPLINE":
                values = np.stack([0 * values, values, 0 * values], axis=1).reshape(
                    3 * len(times), -1
                )
            samplers.append({"input": keys, "output": array(values), "interpolation": method})
        channels = [
            {"sampler": at, "target": {"node": node, "path": part}}
            for at, (node, part) in enumerate(tracks)
        ]
        return {"name": name, "channels": channels, "samplers": samplers}

    tracks = {}
    for joint, name in enumerate(figure.names):
        offset, rest, moves, turns = figure.local(joint, top)
        children = [child for child, parent in enumerate(figure.parents) if parent == joint]
        node = {
            "name": name,
            "translation": (100 * offset).tolist(),
            "rotation": rest.as_quat().tolist(),
        }
        content["nodes"].append(node | ({"children": children} if children else {}))
        tracks |= {(joint, "rotation"): turns.as_quat()} | (
            {} if joint else {(0, "translation"): 100 * moves}
        )
    matrix = np.eye(4)
    matrix[:3, :3] = 0.01 * top.as_matrix()
    content["nodes"] += [
        {"name": "Armature", "children": [0], "matrix": matrix.T.ravel().tolist()},
        {"mesh": 0},
    ]
    content |= {
        "scenes": [{"nodes": [count, count + 1]}],
        "skins": [{"joints": list(range(count))}],
        "meshes": [
            {
                "primitives": [{"attributes": {"POSITION": array(np.eye(3))}}],
                "extras": {"kept": "é"},
            }
        ],
        "animations": [
            take("Pose", [0, 1], {(0, "rotation"): np.array([[0.0, 0, 0, 1]] * 2)}),
            take("Walk", 0.5 + np.arange(figure.frames) / figure.rate, tracks),
            take("Spin", [0, 1], {(0, "rotation"): np.array([[0.0, 0, 0, 1], [0, 1, 0, 0]])}),
        ],
    }
    return content | {"buffers": [{"byteLength": len(binary)}]}, bytes(binary)


def write_gltf(path, content, binary):
    """As the suffix says. A .gltf has its buffer inside it, unless that has a uri."""
    if Path(path).suffix == ".gltf":
        content["buffers"][0].setdefault(
            "uri", "data:application/octet-stream;base64," + base64.b64encode(binary).decode()
        )
        Path(path).write_text(json.dumps(content))
    else:
        text = json.dumps(content).encode()
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
        Path(path).write_bytes(head + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary)
    return Path(path)


def read_glb(path):
    whole = Path(path).read_bytes()
    end = 20 + struct.unpack("<I", whole[12:16])[0]
    return json.loads(whole[20:end]), whole[end + 8 :]


def glb_places(path, take):
    """The keys' times, and each named node's (frames, 3) place, for a take whose channels have the same keys."""
    content, binary = read_glb(path)

    def array(index):
        accessor = content["accessors"][index]
        view = content["bufferViews"][accessor["bufferView"]]
        return np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"]).reshape(
            accessor["count"], -1
        )

    (take,), places = (own for own in content["animations"] if own["name"] == take), {}
    tracks = {}
    for channel in take["channels"]:
        sampler = take["samplers"][channel["sampler"]]
        points = slice(1, None, 3) if sampler.get("interpolation") == "CUBICSPLINE" else slice(None)
        tracks[tuple(channel["target"].values())] = array(sampler["output"])[points]
    times = array(take["samplers"][0]["input"])[:, 0]

    def visit(index, above):
        node, local = content["nodes"][index], np.tile(np.eye(4), (len(times), 1, 1))
        turns = Rotation.from_quat(
            np.array(tracks.get((index, "rotation"), node.get("rotation", [0, 0, 0, 1])))
        )
        local[:, :3, :3] = turns.as_matrix() * node.get("scale", 1)
        local[:, :3, 3] = tracks.get((index, "translation"), node.get("translation", 0))
        world = above @ (np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else local)
        places[node.get("name")] = world[..., :3, 3]
        for child in node.get("children", []):
            visit(child, world)

    for index in content["scenes"][0]["nodes"]:
        visit(index, np.eye(4))
    return times, places


def write_fbx(path, figure, span=True, scales=None, dress=None):
    """As text, in centimetres with Z up, and each joint's axes as its PreRotation. An empty take comes first.

    `scales` has (frames, 3) for some joints, by name. Their children then keep their own size, as in Maya.
    `dress` adds more objects. It is given the functions that write them, and each joint's id.
    """
    objects, links, upright = [], [], Rotation.from_rotvec(-np.pi / 2 * X)
    ticks = ",".join(str(round(frame / figure.rate * FBX_SECOND)) for frame in range(figure.frames))

    def add(kind, name, body, subtype=""):
        objects.append(
            f'{kind}: {1000 + len(objects)}, "{kind}::{name}", "{subtype}" {{\n{body}\n}}'
        )
        return 999 + len(objects)

    def link(child, parent, prop=None):
        links.append(f'C: "OP",{child},{parent}, "{prop}"' if prop else f'C: "OO",{child},{parent}')

    def properties(**values):
        rows = (
            f'P: "{key.replace("_", " ")}", "", "", "",{",".join(map(str, np.ravel(value)))}'
            for key, value in values.items()
        )
        return "Properties70: {\n" + "\n".join(rows) + "\n}"

    for name in ("Take 001", "Armature|Walk"):
        stack = add(
            "AnimationStack",
            name,
            properties(LocalStart=0, LocalStop=int(ticks.rpartition(",")[2])) if span else "",
        )
        link(layer := add("AnimationLayer", "Base", ""), stack)
    models = {-1: 0}
    for joint, name in enumerate(figure.names):
        offset, rest, moves, turns = figure.local(joint, upright)
        body = properties(
            RotationActive=1,
            InheritType=2 if scales else 1,
            PreRotation=rest.as_euler("xyz", degrees=True),
            Lcl_Translation=100 * offset,
        )
        models[joint] = add("Model", name, body, "LimbNode")
        link(models[joint], models[figure.parents[joint]])
        link(add("NodeAttribute", "", 'TypeFlags: "Skeleton"', "LimbNode"), models[joint])
        tracks = {"Lcl Rotation": (rest.inv() * turns).as_euler("xyz", degrees=True)}
        if name in (scales or {}):
            tracks["Lcl Scaling"] = scales[name]
        for prop, rows in (tracks | ({} if joint else {"Lcl Translation": 100 * moves})).items():
            link(
                node := add(
                    "AnimationCurveNode",
                    prop[4],
                    properties(**dict.fromkeys(["d|X", "d|Y", "d|Z"], 0)),
                ),
                layer,
            )
            link(node, models[joint], prop)
            for axis, column in zip("XYZ", rows.T, strict=True):
                arrays = {
                    "KeyTime": ticks, "KeyValueFloat": ",".join(f"{value:.5f}" for value in column),
                    "KeyAttrFlags": "4", "KeyAttrDataFloat": "0,0,0,0", "KeyAttrRefCount": str(figure.frames),
                }  # fmt: skip
                body = "\n".join(
                    f"{key}: *{text.count(',') + 1} {{\na: {text}\n}}"
                    for key, text in arrays.items()
                )
                link(add("AnimationCurve", "", body), node, f"d|{axis}")
    if dress:
        dress(add, link, properties, models)
    settings = properties(
        UpAxis=2, UpAxisSign=1, FrontAxis=1, FrontAxisSign=-1, CoordAxis=0, CoordAxisSign=1, UnitScaleFactor=1,
        TimeMode=14, CustomFrameRate=figure.rate,
    )  # fmt: skip
    parts = {
        "FBXHeaderExtension": ["FBXVersion: 7400"],
        "GlobalSettings": [settings],
        "Objects": objects,
        "Connections": links,
    }
    text = "".join(f"{name}: {{\n" + "\n".join(rows) + "\n}\n" for name, rows in parts.items())
    Path(path).write_text("; FBX 7.4.0 project file\n" + text)
    return Path(path)


def write_amc(path, figure):
    """And its skeleton, as `subject.asf`. Each bone ends at a joint, and turns with that joint's parent."""
    scale, names = 0.45 / 0.0254, ["root", *(name[4:] for name in figure.names[1:])]
    skeleton = [
        ":units\nlength 0.45\nangle deg\n:root\norder TX TY TZ RX RY RZ\naxis XYZ\norientation 0 0 0\n:bonedata"
    ]
    rows = {
        "root": np.hstack([scale * figure.places[0], figure.turns[0].as_euler("xyz", degrees=True)])
    }
    for joint, parent in enumerate(figure.parents[1:], 1):
        axes, length = figure.axes[joint], np.linalg.norm(figure.offsets[joint])
        direction, angles = (
            " ".join(map(str, row))
            for row in (figure.offsets[joint] / (length or 1), axes.as_euler("xyz", degrees=True))
        )
        skeleton.append(
            f"begin\nname {names[joint]}\ndirection {direction}\nlength {scale * length}\naxis {angles} XYZ"
        )
        skeleton.append("dof rx ry rz\nlimits (-180 180)\n(-180 180)\n(-180 180)\nend")
        local = figure.turns[max(figure.parents[parent], 0)].inv() * figure.turns[parent]
        rows[names[joint]] = (axes.inv() * local * axes).as_euler("xyz", degrees=True)
    skeleton += [
        ":hierarchy\nbegin",
        *(
            f"{names[parent]} {name}"
            for parent, name in zip(figure.parents[1:], names[1:], strict=True)
        ),
        "end",
    ]
    Path(path).with_name("subject.asf").write_text("\n".join(skeleton))
    frames = (
        f"{frame + 1}\n"
        + "".join(f"{name} {' '.join(map(str, table[frame]))}\n" for name, table in rows.items())
        for frame in range(figure.frames)
    )
    Path(path).write_text(":FULLY-SPECIFIED\n:DEGREES\n" + "".join(frames))
    return Path(path)


_SMPL_NAMES = """Hips LeftUpLeg RightUpLeg Spine0 LeftLeg RightLeg Spine1 LeftFoot RightFoot Spine2
LeftToeBase RightToeBase
Neck LeftShoulder RightShoulder Head LeftArm RightArm LeftForeArm RightForeArm LeftHand RightHand"""
_SMPL_PARENTS = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19]


def smpl_arrays(take):
    """(frames, 22, 3) positions with Y up, and AMASS's arrays with Z up."""
    figure, z_up = Figure(take, Kind(spine=3)), Rotation.from_rotvec(np.pi / 2 * X)
    joints = [figure.names.index(f"rig:{name}") for name in _SMPL_NAMES.split()]
    turns = [z_up * figure.turns[joint] for joint in joints]
    vectors = [
        (turns[parent].inv() * turn if parent >= 0 else turn).as_rotvec()
        for parent, turn in zip(_SMPL_PARENTS, turns, strict=True)
    ]
    poses = np.pad(np.hstack(vectors), [(0, 0), (0, 90)])
    arrays = {"poses": poses, "trans": z_up.apply(figure.places[0]), "mocap_framerate": take.rate}
    return np.stack([figure.places[joint] for joint in joints], axis=1), arrays


def text_features(positions, yaws):
    """HumanML3D's 263 columns, of which the first 67 are filled. `yaws` are the headings that it takes out."""
    unturn, ground = Rotation.from_rotvec(np.outer(-yaws, Y)), positions[:, 0] * [1, 0, 1]
    features = np.zeros((len(positions), 263))
    features[:-1, 0], features[:, 3] = -np.diff(yaws) / 2, positions[:, 0, 1]
    features[:-1, 1:3] = unturn[1:].apply(np.diff(ground, axis=0))[:, ::2]
    features[:, 4:67] = np.hstack(
        [unturn.apply(positions[:, joint] - ground) for joint in range(1, 22)]
    )
    return features

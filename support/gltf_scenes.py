"""Building whole glTF scenes, and playing any by the specification, with none of our code."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation, Slerp

from support.animation_files import read_glb, write_gltf

RESTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_COMPONENTS = {5126: "<f4", 5123: "<u2", 5125: "<u4"}


def matrix_of(node):
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix, parts = np.eye(4), RESTS | node
    matrix[:3, :3] = Rotation.from_quat(parts["rotation"]).as_matrix() * parts["scale"]
    matrix[:3, 3] = parts["translation"]
    return matrix


class SceneBuilder:
    def __init__(self):
        self.content = {
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}], "nodes": [], "accessors": [],
            "bufferViews": [], "animations": [],
        }  # fmt: skip
        self.binary, self.parents = bytearray(), {}

    def add(self, kind, entry):
        self.content.setdefault(kind, []).append(entry)
        return len(self.content[kind]) - 1

    def view(self, content):
        start = len(self.binary)
        self.binary += content + bytes(-len(content) % 4)
        return self.add(
            "bufferViews", {"buffer": 0, "byteOffset": start, "byteLength": len(content)}
        )

    def array(self, values, component=5126):
        values = np.array(values, _COMPONENTS[component]).reshape(len(values), -1)
        accessor = {
            "bufferView": self.view(values.tobytes()), "componentType": component, "count": len(values),
            "type": _TYPES[values.shape[1]],
            "min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist(),
        }  # fmt: skip
        return self.add("accessors", accessor)

    def node(self, name, parent=None, **fields):
        fields = {key: np.asarray(value).tolist() for key, value in fields.items()}
        self.parents[index := self.add("nodes", {"name": name, **fields})] = parent
        holder = self.content["scenes"][0] if parent is None else self.content["nodes"][parent]
        holder.setdefault("nodes" if parent is None else "children", []).append(index)
        return index

    def world(self, node):
        if node is None:
            return np.eye(4)
        return self.world(self.parents[node]) @ matrix_of(self.content["nodes"][node])

    def channel(self, node, path, times, values, method="LINEAR", take="Walk"):
        """A cubic one has three rows for each key. `node` may be a whole target."""
        takes = self.content["animations"]
        if take not in [own["name"] for own in takes]:
            takes.append({"name": take, "channels": [], "samplers": []})
        own = next(own for own in takes if own["name"] == take)
        target = node if isinstance(node, dict) else {"node": node}
        own["channels"].append({"sampler": len(own["samplers"]), "target": target | {"path": path}})
        output = self.array(np.ravel(values) if path == "weights" else values)
        own["samplers"].append(
            {"input": self.array(times), "output": output, "interpolation": method}
        )

    def skin(self, joints, weighted=None):
        """Bound as the nodes now are, with a vertex on each of the `weighted` joints."""
        worlds = np.array([self.world(joint) for joint in joints])
        inverses = np.linalg.inv(worlds).transpose(0, 2, 1).reshape(-1, 16)
        slots = [joints.index(joint) for joint in weighted or joints]
        attributes = {
            "POSITION": self.array(worlds[slots, :3, 3]),
            "JOINTS_0": self.array(np.outer(slots, [1, 0, 0, 0]), 5123),
            "WEIGHTS_0": self.array(np.tile([1, 0, 0, 0], (len(slots), 1))),
        }
        mesh = self.add("meshes", {"primitives": [{"attributes": attributes, "mode": 0}]})
        skin = self.add("skins", {"joints": joints, "inverseBindMatrices": self.array(inverses)})
        return self.node(f"skin{skin}", mesh=mesh, skin=skin)

    def blocks(self, joints, halves, bare=()):
        """A skin with a block round each joint, of those (joints, 3) half sizes, and none on the `bare` ones."""
        node = self.skin([*joints, *bare])
        corners = np.array([*itertools.product((-1, 1), repeat=3)])
        middles = np.array([self.world(joint)[:3, 3] for joint in joints])
        places = (middles[:, None] + corners * np.array(halves)[:, None]).reshape(-1, 3)
        faces = ConvexHull(corners).simplices + 8 * np.arange(len(joints))[:, None, None]
        attributes = {
            "POSITION": self.array(places),
            "JOINTS_0": self.array(np.outer(np.arange(len(places)) // 8, [1, 0, 0, 0]), 5123),
            "WEIGHTS_0": self.array(np.tile([1, 0, 0, 0], (len(places), 1))),
        }
        primitive = {"attributes": attributes, "indices": self.array(faces.reshape(-1, 1), 5123)}
        self.content["meshes"][self.content["nodes"][node]["mesh"]]["primitives"] = [primitive]

    def skeleton(self, figure, parent=None, prefix="", unit=1.0, top=None):
        """The nodes of a `Figure` at rest, with `unit` of them to a metre. `top` is the parent's rotation."""
        joints = []
        for joint, name in enumerate(figure.names):
            offset, rest, *_ = figure.local(joint, top or Rotation.identity())
            above = joints[figure.parents[joint]] if joint else parent
            joints.append(
                self.node(prefix + name, above, translation=unit * offset, rotation=rest.as_quat())
            )
        return joints

    def animate(self, figure, joints, unit=1.0, top=None, start=0.0, only=None, take="Walk"):
        times = start + np.arange(figure.frames) / figure.rate
        for joint, node in enumerate(joints):
            *_, moves, turns = figure.local(joint, top or Rotation.identity())
            if only is None or figure.names[joint] in only:
                self.channel(node, "rotation", times, turns.as_quat(), take=take)
                if not joint:
                    self.channel(node, "translation", times, unit * moves, take=take)

    def figure(self, figure, parent=None, prefix=""):
        joints = self.skeleton(figure, parent, prefix)
        self.animate(figure, joints)
        self.skin(joints)
        return joints

    def write(self, path="in.glb"):
        content = self.content | {"buffers": [{"byteLength": len(self.binary)}]}
        return write_gltf(path, content, bytes(self.binary))


class ScenePlayer:
    def __init__(self, path):
        self.content, self.binary = read_glb(path)
        self.names = [node.get("name") for node in self.content["nodes"]]

    def view(self, index):
        view = self.content["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def array(self, index):
        accessor = self.content["accessors"][index]
        values = np.frombuffer(
            self.view(accessor["bufferView"]), _COMPONENTS[accessor["componentType"]]
        )
        return values.reshape(accessor["count"], -1).astype(float)

    def samplers(self, take=0):
        """By node and path. A channel without a node has None."""
        own = self.content["animations"][take]
        return {
            (channel["target"].get("node"), channel["target"]["path"]): own["samplers"][
                channel["sampler"]
            ]
            for channel in own["channels"]
        }

    def keys(self, target, take=0):
        return self.array(self.samplers(take)[target]["input"])[:, 0]

    def values(self, target, times, take=0):
        sampler, keys = self.samplers(take)[target], self.keys(target, take)
        method, values = sampler.get("interpolation", "LINEAR"), self.array(sampler["output"])
        times = np.clip(times, keys[0], keys[-1])
        before = (np.searchsorted(keys, times, "right") - 1).clip(0, max(len(keys) - 2, 0))
        if method == "CUBICSPLINE":
            arriving, points, leaving = values.reshape(len(keys), 3, -1).transpose(1, 0, 2)
            span = (keys[before + 1] - keys[before])[:, None]
            t = (times - keys[before])[:, None] / span
            return (
                (2 * t**3 - 3 * t**2 + 1) * points[before]
                + span * (t**3 - 2 * t**2 + t) * leaving[before]
                + (3 * t**2 - 2 * t**3) * points[before + 1]
                + span * (t**3 - t**2) * arriving[before + 1]
            )
        values = values.reshape(len(keys), -1)
        if method == "STEP" or len(keys) == 1:
            return values[np.searchsorted(keys, times, "right") - 1]
        if target[1] == "rotation":
            return Slerp(keys, Rotation.from_quat(values))(times).as_quat()
        return np.transpose([np.interp(times, keys, column) for column in values.T])

    def worlds(self, times, take=0):
        """Each node's (times, 4, 4) matrices, by name. With the take None, at rest."""
        samplers, found = {} if take is None else self.samplers(take), {}

        def visit(index, above):
            node = self.content["nodes"][index]
            tracks = {
                part: self.values((index, part), times, take)
                for part in RESTS
                if (index, part) in samplers
            }
            assert not (tracks and "matrix" in node)
            local = [
                matrix_of(node | {part: rows[frame] for part, rows in tracks.items()})
                for frame in range(len(times))
            ]
            found[node.get("name")] = world = above @ np.array(local)
            for child in node.get("children", []):
                visit(child, world)

        for index in self.content["scenes"][0]["nodes"]:
            visit(index, np.eye(4))
        return found

    def places(self, times, take=0):
        return {name: world[:, :3, 3] for name, world in self.worlds(times, take).items()}

    def vertices(self, times, take=0):
        """The (times, vertices, 3) places of each mesh's primitives, by its node's name."""
        worlds, found = self.worlds(times, take), {}
        for node in (node for node in self.content["nodes"] if "mesh" in node):
            for primitive in self.content["meshes"][node["mesh"]]["primitives"]:
                tables = {name: self.array(at) for name, at in primitive["attributes"].items()}
                matrices = worlds[node["name"]][:, None]
                if "skin" in node:
                    skin = self.content["skins"][node["skin"]]
                    inverses = self.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT
                    joints = np.stack([worlds[self.names[at]] for at in skin["joints"]], axis=1)
                    each = (joints @ inverses)[:, tables["JOINTS_0"].astype(int)]
                    matrices = (each * tables["WEIGHTS_0"][..., None, None]).sum(axis=2)
                places = np.pad(tables["POSITION"], [(0, 0), (0, 1)], constant_values=1)
                found.setdefault(node["name"], []).append(
                    (matrices @ places[..., None])[..., :3, 0]
                )
        return found

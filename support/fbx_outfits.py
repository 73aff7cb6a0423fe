"""Meshes, skins and materials for `write_fbx`, and where their vertices must be, with none of our code."""

import base64

import numpy as np
from scipy.spatial.transform import Rotation

from support.rigs import X

TO_FILE = np.diag([100.0, 100, 100, 1])
TO_FILE[:3, :3] @= Rotation.from_rotvec(np.pi / 2 * X).as_matrix()
# An arrowhead of area 1, over whose edge a fan from the first corner would fold, and a triangle.
FLAT = np.array([[0, 0], [1, 1], [2, 0], [1, 2], [3, 0], [4, 0], [3, 1]])
FACES = [[0, 1, 2, 3], [4, 5, 6]]
PAINT = [0.8, 0.1, 0.3]


def _array(name, values):
    return f"{name}: *{np.size(values)} {{\na: {','.join(map(str, np.ravel(values)))}\n}}\n"


def _layer(kind, mapping, reference, body):
    head = f'MappingInformationType: "{mapping}"\nReferenceInformationType: "{reference}"\n'
    return f"LayerElement{kind}: 0 {{\n{head}{body}}}\n"


def _geometry(places, normal):
    """The arrowhead has the first material and the triangle the second."""
    corners = [corner for *face, last in FACES for corner in (*face, ~last)]
    return (
        _array("Vertices", places)
        + _array("PolygonVertexIndex", corners)
        + _layer("Normal", "ByPolygonVertex", "Direct", _array("Normals", np.tile(normal, 7)))
        + _layer("UV", "ByPolygonVertex", "Direct", _array("UV", (FLAT + 0.5) / [5, 3]))
        + _layer("Material", "ByPolygon", "IndexToDirect", _array("Materials", [0, 1]))
    )


class Outfit:
    """A `dress` of a body that faces +Z and was bound in the take's last frame, and a sword in the right hand.

    The body's first material has a `texture` file, which is embedded if there is `content`.
    """

    def __init__(self, figure, texture="skin.png", content=b"", influences=3, has_rock=False):
        random = np.random.default_rng(0)
        self.figure, self.texture, self.content, self.has_rock = figure, texture, content, has_rock
        self.places = np.c_[0.2 * FLAT, np.zeros(7)] + [0, 0.5, 0.1]
        self.weights = np.zeros((7, len(figure.names)))
        for row in self.weights:
            row[random.choice(len(row), influences, replace=False)] = random.uniform(
                1, 2, influences
            )
        self.hand = figure.names.index("rig:RightHand")
        self.worlds = np.tile(np.eye(4), (len(figure.names), figure.frames, 1, 1))
        for joint, world in enumerate(self.worlds):
            world[:, :3, :3] = (figure.turns[joint] * figure.axes[joint]).as_matrix()
            world[:, :3, 3] = figure.places[joint]

    def body(self):
        """(frames, 7, 3), in metres with Y up."""
        moves = self.worlds @ np.linalg.inv(self.worlds[:, -1:])
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        return np.einsum("vj,jfab,vb->fva", shares, moves, np.c_[self.places, np.ones(7)])[..., :3]

    def sword(self):
        places = np.c_[self.places + np.array([0.1, 0, 0]), np.ones(7)]
        return np.einsum("fab,vb->fva", self.worlds[self.hand], places)[..., :3]

    def __call__(self, add, link, properties, models):
        def mesh(name, parent, places, normal, **transform):
            link(model := add("Model", name, properties(**transform), "Mesh"), parent)
            link(geometry := add("Geometry", name, _geometry(places, normal), "Mesh"), model)
            return model, geometry

        body, geometry = mesh("Body", 0, self.places @ TO_FILE[:3, :3].T, [0, -1, 0])
        mesh("Sword", models[self.hand], 100 * self.places, [0, 0, 1], Lcl_Translation=[10, 0, 0])
        if self.has_rock:
            mesh("Rock", 0, self.places, [0, 0, 1])
        link(skin := add("Deformer", "", "", "Skin"), geometry)
        for joint, weights in enumerate(self.weights.T):
            bound = TO_FILE @ self.worlds[joint, -1] @ np.diag([0.01, 0.01, 0.01, 1])
            tables = {"Transform": np.linalg.inv(bound).T, "TransformLink": bound.T}
            if weights.any():
                tables |= {"Indexes": np.flatnonzero(weights), "Weights": weights[weights > 0]}
            text = "".join(_array(*table) for table in tables.items())
            link(cluster := add("Deformer", "", text, "Cluster"), skin)
            link(models[joint], cluster)
        materials = [
            add("Material", name, 'ShadingModel: "lambert"\n' + properties(DiffuseColor=PAINT))
            for name in ("Cloth", "Paint")
        ]
        for material in materials:
            link(material, body)
        name = f'RelativeFilename: "{self.texture}"\n'
        link(texture := add("Texture", "Skin", name), materials[0], "DiffuseColor")
        if self.content:
            content = f'Content: ,\n"{base64.b64encode(self.content).decode()}"'
            link(add("Video", "Skin", name + content, "Clip"), texture)

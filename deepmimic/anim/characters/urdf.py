"""Reading bodies from a URDF file, and recording where they differ from it."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, ORIGIN, ROOT, SPHERICAL, Body, Character, Shape
from deepmimic.anim.characters.changes import Changes
from deepmimic.anim.characters.fitted_shapes import cylinder_shape, fitted_shape, moved, quaternion
from deepmimic.anim.characters.inertia import simulated_inertia
from deepmimic.anim.characters.meshes import mesh_points, search_asset
from deepmimic.anim.characters.urdf_tree import Link, link_tree
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_text
from deepmimic.util.protection import protect

_JOINTS = {"spherical": SPHERICAL, "revolute": HINGE, "continuous": HINGE, "fixed": FIXED}
_LOCKED = ("prismatic", "planar", "floating")
# What a moving joint may state and no engine simulates: the element, its attribute, and what we say.
_UNUSED = (
    ("limit", "velocity", "velocity limits are not used"),
    ("dynamics", "damping", "joint damping is not used"),
    ("dynamics", "friction", "joint friction is not used"),
)
# A URDF capsule lies along Z, ours along Y.
Y_TO_Z = Rotation.from_rotvec([np.pi / 2, 0, 0])
NO_STOPS = (-1e4, 1e4)
# In kg: what PyBullet gives a link without <inertial>, the least that a joint moves, and next to nothing.
UNSTATED_MASS, LEAST_MOVING_MASS, NO_MASS = 1.0, 1e-3, 1e-6
UNSTATED_GYRATION = 0.02  # Metres, for a link with neither a shape nor an inertia.
INERTIA_TOLERANCE = 0.1  # Of the largest moment.


def read_xml(path: Path) -> Element:
    try:
        # Comments may be in any encoding, and the stock humanoid ends in a NUL byte.
        return ElementTree.fromstring(read_text(path, errors="replace").strip("\0 \t\n"))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML ({error})") from None


class Urdf:
    """A file's `bodies`, without gains. Each hinge's frame is turned so that its axis is Z.

    `scale` multiplies lengths and leaves masses alone. Unless it `fits_meshes`, they become bounding boxes.
    """

    def __init__(self, path: Path, scale: float = 1.0, fits_meshes: bool = False) -> None:
        self._fits_meshes = fits_meshes
        self.path, self._scale, self.changes = path, scale, Changes()
        robot = read_xml(path)
        stated = {
            link.get("name", ""): self.numbers(
                link, "inertial/mass", "value", link.get("name", "")
            )[0]
            for link in robot.findall("link")
            if link.find("inertial/mass") is not None
        }
        self.links = link_tree(robot, stated, path, self.changes)
        self._protect_assets(robot)
        self.root_rotation = Rotation.identity()  # On a base that is left out.
        for joint in robot.findall("joint"):
            if joint.findall("child")[0].get("link") == self.links[0].name:
                self.root_rotation = self.origin(joint, self.links[0].name)[1]
        kinds = [self._kind(link) for link in self.links]
        self.bodies: list[Body] = []
        self.unturns: list[Rotation] = []  # From each link's axes to its body's.
        for link, kind, mass in zip(self.links, kinds, self._masses(stated, kinds), strict=True):
            self.bodies.append(self._body(link, kind, mass))

    def _protect_assets(self, robot: Element) -> None:
        """Also those that we never read, which the user's other programs need."""
        for asset in robot.iterfind(".//*[@filename]"):
            if found := search_asset(asset.get("filename", ""), self.path):
                protect(found)

    def _error(self, name: str, cause: str) -> InputError:
        return InputError(f"{self.path}, link {name}: {cause}")

    def numbers(
        self, element: Element, tag: str, key: str, name: str, count: int = 1, default: str = ""
    ) -> Array:
        child = element.find(tag)
        text = default if child is None else child.get(key, default)
        try:
            values = np.array(text.replace(",", " ").split(), float)
        except ValueError:
            values = np.empty(0)
        if len(values) == 1 and key == "scale":
            values = values.repeat(count)
        # PyBullet does the same. With commas, it may be that they are decimal ones.
        if len(values) > count > 1 and "," not in text:
            self.changes.add(f"only the first {count} numbers of {key} are read", name)
            values = values[:count]
        if len(values) != count or not (np.abs(values) < 1e9).all():
            raise self._error(name, f"{tag} {key} must hold {count} number(s), not {brief(text)}")
        return values

    def origin(self, element: Element, name: str, tag: str = "origin") -> tuple[Array, Rotation]:
        position, angles = (
            self.numbers(element, tag, key, name, 3, "0 0 0") for key in ("xyz", "rpy")
        )
        return position * self._scale, Rotation.from_euler("xyz", angles)

    def _kind(self, link: Link) -> int:
        if link.joint is None:
            return ROOT
        kind = link.joint.get("type", "")
        # Locking is no use if nothing else moves.
        types = (other.joint.get("type", "") for other in self.links if other.joint is not None)
        if kind in _LOCKED and any(_JOINTS.get(own, FIXED) != FIXED for own in types):
            self.changes.add(f"{kind} joints are locked at zero", link.joint.get("name", link.name))
            return FIXED
        if kind not in _JOINTS:
            raise self._error(
                link.name, f"the joint is {kind or 'of no type'}; use {', '.join(_JOINTS)}"
            )
        return _JOINTS[kind]

    def _masses(self, stated: dict[str, float], kinds: list[int]) -> list[float]:
        """A link may weigh nothing, as long as something that is welded to it does."""
        masses = [stated.get(link.name, 0.0) for link in self.links]
        welded = masses.copy()
        for index, link in reversed(list(enumerate(self.links))):
            if masses[index] < 0:
                raise self._error(link.name, "the mass must not be below zero")
            if kinds[index] == FIXED:
                welded[link.parent] += welded[index]
        for index, link in enumerate(self.links):
            if kinds[index] != FIXED and not welded[index]:
                masses[index] = (
                    LEAST_MOVING_MASS if index and link.name in stated else UNSTATED_MASS
                )
                self.changes.add(
                    f"moving links without a mass weigh {masses[index]:g} kg", link.name
                )
            elif link.name not in stated:
                self.changes.add(
                    "welded links without <inertial> weigh nothing, not PyBullet's 1 kg", link.name
                )
        return [mass or NO_MASS for mass in masses]

    def _shape(self, collision: Element, name: str, unturn: Rotation) -> Shape:
        position, rotation = self.origin(collision, name)
        geometry = collision.find("geometry/*")
        kind = "missing" if geometry is None else geometry.tag

        def size(key: str, count: int = 1) -> Array:
            values = self.numbers(collision, f"geometry/{kind}", key, name, count) * self._scale
            if values.min() <= 0:
                raise self._error(name, f"the {kind}'s {key} must be above zero")
            return values

        half: tuple[float, ...]
        if kind == "sphere":
            radius, half = size("radius")[0], ORIGIN
        elif kind in ("capsule", "cylinder"):
            radius = size("radius")[0]
            half = (0.0, size("length")[0] / 2, 0.0)
            rotation = rotation * Y_TO_Z
            if kind == "cylinder":
                filled = cylinder_shape(radius, half[1])
                kind, radius, half = filled.kind, filled.radius, filled.half_extents
                self.changes.add(f"a cylinder becomes a {kind}", name)
        elif kind == "box":
            radius, half = 0.0, tuple(size("size", 3) / 2)
        elif geometry is not None and kind == "mesh":
            stretch = (
                self.numbers(collision, "geometry/mesh", "scale", name, 3, "1 1 1") * self._scale
            )
            place = f"{self.path}, link {name}"
            points = mesh_points(geometry.get("filename", ""), self.path, place) * stretch
            if self._fits_meshes:
                shape = moved(fitted_shape(points), unturn.apply(position), unturn * rotation)
                self.changes.add(f"a collision mesh becomes a fitted {shape.kind}", name)
                return shape
            bounds = np.array([points.min(axis=0), points.max(axis=0)])
            kind, radius, half = "box", 0.0, tuple(np.maximum(np.ptp(bounds, axis=0) / 2, 1e-3))
            position = position + rotation.apply(bounds.mean(axis=0))
            self.changes.add("a mesh becomes its bounding box", name)
        else:
            raise self._error(
                name, f"the collision shape is {kind}; use sphere, capsule, box, cylinder or mesh"
            )
        return Shape(
            kind, radius, half, tuple(unturn.apply(position)), quaternion(unturn * rotation)
        )

    def _stops(self, joint: Element, name: str) -> tuple[float, float]:
        """As in PyBullet, equal limits lock a hinge, and it is free if they are reversed or left out."""
        low, high = (
            self.numbers(joint, "limit", key, name, 1, "0")[0] for key in ("lower", "upper")
        )
        stopped = low < high or (low == high and joint.find("limit[@upper]") is not None)
        return (low, high) if stopped and joint.get("type") == "revolute" else NO_STOPS

    def inertia(self, link: Link, unturn: Rotation) -> Array:
        """The stated tensor, (3, 3) in the body's axes. Zero if there is none."""
        keys = (f"i{min(row, column)}{max(row, column)}" for row in "xyz" for column in "xyz")
        tensor = [
            self.numbers(link.element, "inertial/inertia", key, link.name, 1, "0") for key in keys
        ]
        axes = (unturn * self.origin(link.element, link.name, "inertial/origin")[1]).as_matrix()
        return axes @ np.reshape(tensor, (3, 3)) @ axes.T * self._scale**2

    def _body(self, link: Link, kind: int, mass: float) -> Body:
        name, joint, limits = link.name, link.joint, (-np.pi, np.pi)
        offset, rotation, turn = np.zeros(3), Rotation.identity(), Rotation.identity()
        if joint is not None:
            offset, rotation = self.origin(joint, name)
            if kind == HINGE:
                axis = self.numbers(joint, "axis", "xyz", name, 3, "1 0 0")
                if np.linalg.norm(axis) < 1e-9:
                    raise self._error(name, "the joint's axis is zero")
                turn = Rotation.align_vectors([axis], [[0, 0, 1]])[0]
                limits = self._stops(joint, name)
            above = self.unturns[link.parent]
            offset, rotation = above.apply(offset), above * rotation * turn
        self.unturns.append(unturn := turn.inv())
        center = unturn.apply(self.origin(link.element, name, "inertial/origin")[0])
        shapes = tuple(
            self._shape(item, name, unturn) for item in link.element.findall("collision")
        )
        moments = np.zeros(3)
        if not shapes:
            moments = self.inertia(link, unturn).diagonal()
            if moments.min() <= 0 or mass == NO_MASS:
                moments = np.full(3, mass * UNSTATED_GYRATION**2)
            # No real body has one moment above the sum of the other two.
            moments = np.minimum(moments, moments.sum() - moments)
        placement = tuple(offset), quaternion(rotation)
        return Body(
            name, link.parent, kind, mass, tuple(center), shapes, *placement, limits,
            inertia=tuple(moments.tolist()),
        )  # fmt: skip

    def _compare_joint(self, joint: Element, body: Body) -> None:
        name = joint.get("name", body.name)

        def stated(tag: str, key: str) -> float:
            try:
                return self.numbers(joint, tag, key, body.name, 1, "0")[0]
            except InputError:  # Such as "inf". What is not used is no reason to refuse a file.
                return math.nan

        if (mimic := joint.find("mimic")) is not None:
            change = "<mimic> is not used, so these have motors of their own"
            self.changes.add(change, f"{name} (of {mimic.get('joint')})")
        if body.joint == SPHERICAL and (stated("limit", "lower") or stated("limit", "upper")):
            self.changes.add("spherical joints have no limits", name)
        effort = stated("limit", "effort")
        if effort and body.max_torque and not math.isclose(effort, body.max_torque, rel_tol=0.01):
            self.changes.add("TorqueLim takes the place of effort", name)
        for tag, key, change in _UNUSED:
            if stated(tag, key):
                self.changes.add(change, name)

    def report(self, character: Character) -> None:
        """Name all that `character`, which is `bodies` with their settings, has otherwise than the file."""
        for link, unturn, body in zip(self.links, self.unturns, character.bodies, strict=True):
            if link.joint is not None and body.joint != FIXED:
                self._compare_joint(link.joint, body)
            try:
                stated = self.inertia(link, unturn)
            except InputError:
                stated = np.full((3, 3), np.nan)
            error = np.abs(stated - np.diag(simulated_inertia(body))).max()
            if (
                body.mass > NO_MASS
                and stated.any()
                and not error <= INERTIA_TOLERANCE * stated.max()
            ):
                source = (
                    "comes from the shapes, as in PyBullet"
                    if body.shapes
                    else "is that of a box along the link's axes"
                )
                self.changes.add(f"inertia {source}", link.name)
            if link.element.find("contact/*") is not None:
                self.changes.add("<contact> is not used", link.name)
        self.changes.report(self.path)

"""Reading bodies from a URDF file, and writing a character as one for PyBullet."""

import warnings
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import (
    FIXED,
    HINGE,
    MAX_BODIES,
    ORIGIN,
    ROOT,
    SPHERICAL,
    Body,
    Character,
    Shape,
)
from deepmimic.anim.characters.meshes import mesh_bounds
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_text

_JOINTS = {"spherical": SPHERICAL, "revolute": HINGE, "continuous": HINGE, "fixed": FIXED}
# A URDF capsule lies along Z, ours along Y.
_Y_TO_Z = Rotation.from_rotvec([np.pi / 2, 0, 0])
NO_STOPS = (-1e4, 1e4)


def quaternion(rotation: Rotation) -> tuple[float, ...]:
    return tuple(rotation.as_quat(canonical=True, scalar_first=True).tolist())


def _numbers(
    element: Element, tag: str, key: str, place: str, count: int = 1, default: str = ""
) -> Array:
    child = element.find(tag)
    text = default if child is None else child.get(key, default)
    try:
        values = np.array(text.replace(",", " ").split(), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not (np.abs(values) < 1e9).all():
        raise InputError(f"{place}: {tag} {key} must hold {count} number(s), not {brief(text)}")
    return values


def _origin(element: Element, place: str, scale: float) -> tuple[Array, Rotation]:
    position, angles = (
        _numbers(element, "origin", key, place, 3, "0 0 0") for key in ("xyz", "rpy")
    )
    return position * scale, Rotation.from_euler("xyz", angles)


def _shape(collision: Element, path: Path, place: str, scale: float, unturn: Rotation) -> Shape:
    position, rotation = _origin(collision, place, scale)
    geometry = collision.find("geometry/*")
    kind = "missing" if geometry is None else geometry.tag

    def size(key: str, count: int = 1) -> Array:
        values = _numbers(collision, f"geometry/{kind}", key, place, count) * scale
        if values.min() <= 0:
            raise InputError(f"{place}: the {kind}'s {key} must be above zero")
        return values

    if kind == "sphere":
        radius, half = size("radius")[0], ORIGIN
    elif kind in ("capsule", "cylinder"):
        radius = size("radius")[0]
        half = (0.0, size("length")[0] / 2, 0.0)
        rotation = rotation * _Y_TO_Z
        if kind == "cylinder":  # The capsule or, for a disc, the box that it fills.
            reach = half[1]
            kind, radius, half = (
                ("capsule", radius, (0.0, reach - radius, 0.0))
                if reach > radius
                else ("box", 0.0, (radius, reach, radius))
            )
    elif kind == "box":
        radius, half = 0.0, tuple(size("size", 3) / 2)
    elif geometry is not None and kind == "mesh":
        stretch = _numbers(collision, "geometry/mesh", "scale", place, 3, "1 1 1") * scale
        bounds = mesh_bounds(geometry.get("filename", ""), path, place) * stretch
        kind, radius, half = "box", 0.0, tuple(np.maximum(np.ptp(bounds, axis=0) / 2, 1e-3))
        position = position + rotation.apply(bounds.mean(axis=0))
    else:
        raise InputError(
            f"{place}: the collision shape is {kind}; use sphere, capsule, box, cylinder or mesh"
        )
    return Shape(kind, radius, half, tuple(unturn.apply(position)), quaternion(unturn * rotation))


def _tree(robot: Element, path: Path) -> list[tuple[Element, Element | None, int]]:
    """(link, joint, parent index), parents first and otherwise in the file's order."""
    links = {link.get("name", ""): link for link in robot.findall("link")}
    if len(links) > MAX_BODIES + 1:
        raise InputError(f"{path}: {len(links)} links; the limit is {MAX_BODIES}")
    hung: dict[str, tuple[Element, str]] = {}
    for joint in robot.findall("joint"):
        ends = [joint.find(tag) for tag in ("parent", "child")]
        parent, child = ("" if end is None else end.get("link", "") for end in ends)
        if parent not in links or child not in links or child in hung:
            raise InputError(
                f"{path}, joint {joint.get('name')}: needs a known parent and a child of its own"
            )
        hung[child] = joint, parent
    # Frames for sensors and tools: fixed, without a shape or a mass, and carrying nothing.
    carriers = {parent for _, parent in hung.values()}
    for name, (joint, _) in list(hung.items()):
        bare = links[name].find("collision") is None and links[name].find("inertial/mass") is None
        if bare and joint.get("type") == "fixed" and name not in carriers:
            del hung[name], links[name]
    order = [name for name in links if name not in hung][:1]
    while ready := [
        name for name in links if name not in order and hung.get(name, (0, None))[1] in order
    ]:
        order.append(ready[0])
    if not order or len(order) != len(links):
        raise InputError(f"{path}: the links do not form one tree")
    # A shapeless base with one link fixed to it is only a handle for PyBullet.
    on_base = [joint for joint, parent in hung.values() if parent == order[0]]
    if links[order[0]].find("collision") is None and [joint.get("type") for joint in on_base] == [
        "fixed"
    ]:
        del order[0]
    rest = [(links[name], hung[name][0], order.index(hung[name][1])) for name in order[1:]]
    return [(links[order[0]], None, -1), *rest]


def read_urdf(path: Path, scale: float = 1.0) -> list[Body]:
    """Bodies without gains. Each hinge's frame is turned so that its axis is Z."""
    try:
        # The stock humanoid ends in a NUL byte.
        robot = ElementTree.fromstring(read_text(path).strip("\0 \t\n"))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML ({error})") from None
    bodies: list[Body] = []
    unturns: list[Rotation] = []
    for link, joint, parent in _tree(robot, path):
        place = f"{path}, link {link.get('name')}"
        kind, limits = ROOT, (-np.pi, np.pi)
        offset, rotation, turn = np.zeros(3), Rotation.identity(), Rotation.identity()
        if joint is not None:
            if joint.get("type") not in _JOINTS:
                raise InputError(
                    f"{place}: the joint is {joint.get('type')}; use {', '.join(_JOINTS)}"
                )
            kind = _JOINTS[joint.attrib["type"]]
            offset, rotation = _origin(joint, place, scale)
            if kind == HINGE:
                axis = _numbers(joint, "axis", "xyz", place, 3, "1 0 0")
                if np.linalg.norm(axis) < 1e-9:
                    raise InputError(f"{place}: the joint's axis is zero")
                turn = Rotation.align_vectors([axis], [[0, 0, 1]])[0]
                low, high = (
                    _numbers(joint, "limit", key, place, 1, "0")[0] for key in ("lower", "upper")
                )
                limits = (low, high) if low < high and joint.get("type") == "revolute" else NO_STOPS
            offset, rotation = unturns[parent].apply(offset), unturns[parent] * rotation * turn
        unturns.append(turn.inv())
        mass = _numbers(link, "inertial/mass", "value", place)[0]
        if mass <= 0:
            raise InputError(f"{place}: the mass must be above zero")
        center = unturns[-1].apply(
            _numbers(link, "inertial/origin", "xyz", place, 3, "0 0 0") * scale
        )
        shapes = tuple(
            _shape(item, path, place, scale, unturns[-1]) for item in link.findall("collision")
        )
        name = link.get("name", "")
        bodies.append(
            Body(
                name,
                parent,
                kind,
                mass,
                tuple(center),
                shapes,
                tuple(offset),
                quaternion(rotation),
                limits,
            )
        )
    return bodies


def _text(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)


def _add_origin(element: Element, position: tuple[float, ...], rotation: Rotation) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Gimbal lock makes the angles ambiguous, not wrong.
        angles = rotation.as_euler("xyz")
    SubElement(element, "origin", xyz=_text(*position), rpy=_text(*angles))


def _add_link(robot: Element, name: str, mass: float, center: tuple[float, ...]) -> Element:
    link = SubElement(robot, "link", name=name)
    inertial = SubElement(link, "inertial")
    _add_origin(inertial, center, Rotation.identity())
    SubElement(inertial, "mass", value=_text(mass))
    # PyBullet replaces these with the collision shapes' inertia.
    SubElement(inertial, "inertia", ixx="1e-4", iyy="1e-4", izz="1e-4", ixy="0", ixz="0", iyz="0")
    return link


def _add_shape(element: Element, shape: Shape) -> None:
    rotation = Rotation.from_quat(shape.rotation, scalar_first=True)
    sizes = {"radius": _text(shape.radius)}
    if shape.kind == "capsule":
        rotation *= _Y_TO_Z.inv()
        sizes["length"] = _text(2 * shape.half_extents[1])
    elif shape.kind == "box":
        sizes = {"size": _text(*(2 * half for half in shape.half_extents))}
    _add_origin(element, shape.position, rotation)
    SubElement(SubElement(element, "geometry"), shape.kind, sizes)


def to_urdf(character: Character) -> str:
    """Link i is body i. A nearly massless base puts PyBullet's base frame on the root joint."""
    robot = Element("robot", name="character")
    _add_link(robot, "link-1", 1e-4, ORIGIN)
    for index, body in enumerate(character.bodies):
        link = _add_link(robot, f"link{index}", body.mass, body.center)
        for shape in body.shapes:
            _add_shape(SubElement(link, "collision"), shape)
        kind = {SPHERICAL: "spherical", HINGE: "revolute"}.get(body.joint, "fixed")
        joint = SubElement(robot, "joint", name=f"joint{index}", type=kind)
        SubElement(joint, "parent", link=f"link{body.parent}")
        SubElement(joint, "child", link=f"link{index}")
        _add_origin(joint, body.offset, Rotation.from_quat(body.rotation, scalar_first=True))
        SubElement(joint, "axis", xyz="0 0 1")
        if body.joint == HINGE:
            low, high = map(_text, body.limits)
            SubElement(joint, "limit", lower=low, upper=high, effort="1000", velocity="100")
    ElementTree.indent(robot)  # PyBullet breaks a line of over 8 kB wherever that falls.
    return ElementTree.tostring(robot, encoding="unicode")

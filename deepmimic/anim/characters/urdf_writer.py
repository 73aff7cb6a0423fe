"""Writing a character as a URDF file for PyBullet."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from scipy.spatial.transform import Rotation

from deepmimic.anim.character import HINGE, ORIGIN, SPHERICAL, Character, Shape
from deepmimic.anim.characters.inertia import mass_shapes, principal_inertia
from deepmimic.anim.characters.urdf import Y_TO_Z
from deepmimic.anim.robot import Visual
from deepmimic.util.quaternions import euler_angles, to_rotations


def _text(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)


def _add_origin(element: Element, position: tuple[float, ...], rotation: Rotation) -> None:
    SubElement(element, "origin", xyz=_text(*position), rpy=_text(*euler_angles(rotation, "xyz")))


def _add_link(
    robot: Element, name: str, mass: float, center: tuple[float, ...], axes: Rotation
) -> Element:
    link = SubElement(robot, "link", name=name)
    inertial = SubElement(link, "inertial")
    _add_origin(inertial, center, axes)
    SubElement(inertial, "mass", value=_text(mass))
    # PyBullet replaces these with the collision shapes' inertia.
    SubElement(inertial, "inertia", ixx="1e-4", iyy="1e-4", izz="1e-4", ixy="0", ixz="0", iyz="0")
    return link


def _add_shape(element: Element, shape: Shape) -> None:
    rotation = to_rotations(shape.rotation)
    sizes = {"radius": _text(shape.radius)}
    if shape.kind == "capsule":
        rotation *= Y_TO_Z.inv()
        sizes["length"] = _text(2 * shape.half_extents[1])
    elif shape.kind == "box":
        sizes = {"size": _text(*(2 * half for half in shape.half_extents))}
    _add_origin(element, shape.position, rotation)
    SubElement(SubElement(element, "geometry"), shape.kind, sizes)


def _add_visual(element: Element, visual: Visual) -> None:
    _add_origin(element, visual.position, to_rotations(visual.rotation))
    mesh = {"filename": visual.path, "scale": _text(*visual.scale)}
    SubElement(SubElement(element, "geometry"), "mesh", mesh)
    rgba = _text(*visual.color)
    SubElement(SubElement(element, "material", name=rgba), "color", rgba=rgba)


def _link_names(character: Character) -> list[str]:
    """The bodies' own, if they can serve, and then the base's."""
    names = [*(body.name for body in character.bodies), "floating_base"]
    fit = all(name.isascii() and name.isprintable() and 0 < len(name) < 200 for name in names)
    numbered = [f"link{index}" for index in range(len(names))]
    return names if fit and len(set(names)) == len(names) else numbered


def to_urdf(character: Character, drawn: bool = False) -> str:
    """Link and joint i are body i, by name too. A nearly massless base puts PyBullet's base frame on the root.

    A robot's meshes are slow to load, and are named only if it is to be `drawn`.
    """
    robot, names = Element("robot", name="character"), _link_names(character)
    _add_link(robot, names[-1], 1e-4, ORIGIN, Rotation.identity())
    for index, body in enumerate(character.bodies):
        own = character.robot and character.robot.links[index]
        axes = principal_inertia(own, own.armature)[1] if own else Rotation.identity()
        link = _add_link(robot, names[index], body.mass, body.center, axes)
        # Stable PD knows an inertia only by a collision shape. Zero inertia is PyBullet's own choice.
        for shape in mass_shapes(body) if any(body.inertia) else body.shapes:
            _add_shape(SubElement(link, "collision"), shape)
        visuals = [visual for visual in character.visuals if drawn and visual.body == index]
        for visual in visuals:
            _add_visual(SubElement(link, "visual"), visual)
        if not (body.shapes or visuals):  # Or its collision shape would be drawn.
            _add_shape(SubElement(link, "visual"), Shape("sphere", 1e-4))
        kind = {SPHERICAL: "spherical", HINGE: "revolute"}.get(body.joint, "fixed")
        joint = SubElement(robot, "joint", name=names[index], type=kind)
        SubElement(joint, "parent", link=names[body.parent])
        SubElement(joint, "child", link=names[index])
        _add_origin(joint, body.offset, to_rotations(body.rotation))
        SubElement(joint, "axis", xyz="0 0 1")
        if body.joint == HINGE:
            low, high = map(_text, body.limits)
            SubElement(joint, "limit", lower=low, upper=high, effort="1000", velocity="100")
    ElementTree.indent(robot)  # PyBullet breaks a line of over 8 kB wherever that falls.
    return ElementTree.tostring(robot, encoding="unicode")

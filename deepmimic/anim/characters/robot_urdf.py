"""Reading a vendor's URDF as a robot: with the inertias and motors that it states."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL
from deepmimic.anim.characters import urdf_tree
from deepmimic.anim.characters.fitted_shapes import quaternion
from deepmimic.anim.characters.meshes import mesh_path
from deepmimic.anim.characters.robot_file import GREY, JointValues, RobotFile
from deepmimic.anim.characters.urdf import NO_MASS, UNSTATED_GYRATION, Urdf, read_xml
from deepmimic.anim.robot import Link, Visual
from deepmimic.util.errors import InputError

# A link whose mass sits farther than this from its centre, in metres, has a made-up inertia.
LARGEST_GYRATION = 0.5


def _stated(element: Element, tag: str, key: str) -> float:
    child = element.find(tag)
    try:
        value = 0.0 if child is None else float(child.get(key, 0))
    except ValueError:
        return 0.0
    return value if 0 < value < 1e9 else 0.0


def describes_robot(path: Path) -> bool:
    """Whether it has only hinges, each with an effort and a speed, on links with believable inertias."""
    root = read_xml(path)
    links = {link.get("name"): link for link in root.findall("link")}
    joints = [own for own in root.findall("joint") if own.get("type") not in ("fixed", "floating")]

    def is_real(joint: Element) -> bool:
        child = joint.find("child")
        link = links.get(None if child is None else child.get("link"), Element("link"))
        moments = [_stated(link, "inertial/inertia", key) for key in ("ixx", "iyy", "izz")]
        return (
            joint.get("type") in ("revolute", "continuous")
            and all(_stated(joint, "limit", key) for key in ("effort", "velocity"))
            and 0 < max(moments) < _stated(link, "inertial/mass", "value") * LARGEST_GYRATION**2
        )

    return bool(joints) and all(map(is_real, joints))


def _visuals(urdf: Urdf, index: int, link: urdf_tree.Link) -> list[Visual]:
    visuals, unturn = [], urdf.unturns[index]
    for visual in link.element.findall("visual"):
        if (mesh := visual.find("geometry/mesh")) is None:
            continue
        try:
            path = mesh_path(mesh.get("filename", ""), urdf.path, "")
        except InputError:
            urdf.changes.add("a visual mesh is missing, so shapes are drawn", link.name)
            continue
        position, rotation = urdf.origin(visual, link.name)
        scale = urdf.numbers(visual, "geometry/mesh", "scale", link.name, 3, "1 1 1")
        rgba = " ".join(map(str, GREY))
        color = urdf.numbers(visual, "material/color", "rgba", link.name, 4, rgba)
        placement = tuple(unturn.apply(position)), quaternion(unturn * rotation)
        visuals.append(Visual(index, str(path), tuple(scale), *placement, tuple(color)))
    return visuals


def _motor(urdf: Urdf, joint: Element, name: str) -> JointValues:
    """Exporters write 0, -1 or inf for a limit that they do not know."""
    values = {
        "TorqueLim": _stated(joint, "limit", "effort"),
        "SpeedLim": _stated(joint, "limit", "velocity"),
    }
    for key in ("Damping", "Friction", "Armature"):
        values[key] = float(urdf.numbers(joint, "dynamics", key.lower(), name, 1, "0")[0])
    return {key: value for key, value in values.items() if value > 0}


def read_robot_urdf(path: Path) -> RobotFile:
    urdf = Urdf(path, fits_meshes=True)
    robot = RobotFile(root_rotation=urdf.root_rotation, changes=urdf.changes)
    for index, (link, body) in enumerate(zip(urdf.links, urdf.bodies, strict=True)):
        joint, unturn = link.joint, urdf.unturns[index]
        if body.joint == SPHERICAL:
            raise InputError(f"{path}, link {body.name}: a robot's joints must be hinges or fixed")
        inertia = urdf.inertia(link, unturn)
        if np.linalg.eigvalsh(inertia).min() <= 0 or body.mass == NO_MASS:
            inertia = body.mass * UNSTATED_GYRATION**2 * np.eye(3)
            if body.mass > NO_MASS:
                robot.changes.add("an impossible inertia becomes that of a small ball", body.name)
        own = Link(inertia=tuple(inertia.ravel().tolist()), axes=quaternion(unturn))
        if joint is not None and body.joint == HINGE:
            own = replace(own, joint_name=joint.get("name", body.name))
            robot.stated[index] = _motor(urdf, joint, link.name)
            if joint.find("mimic") is not None:
                robot.changes.add(
                    "<mimic> is not used, so these have motors of their own", own.joint_name
                )
        robot.bodies.append(body)
        robot.links.append(own)
        robot.visuals += _visuals(urdf, index, link)
    return robot

"""Which of a URDF's links become bodies, and in what order."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from deepmimic.anim.character import MAX_BODIES
from deepmimic.anim.characters.changes import Changes
from deepmimic.util.errors import InputError

# Of the whole mass. A shapeless base up to the first is only a handle; up to the second it weighs nothing.
HANDLE_SHARE, WEIGHTLESS_SHARE = 0.05, 0.001


class Link(NamedTuple):
    name: str
    element: Element
    joint: Element | None  # None for the root.
    parent: int


def link_tree(robot: Element, masses: dict[str, float], path: Path, changes: Changes) -> list[Link]:
    """Parents first, and otherwise in the file's order.

    `masses` holds those that are stated, in kg. The root's gains that of a base which is left out.
    """
    links = {link.get("name", ""): link for link in robot.findall("link")}
    if len(links) != len(robot.findall("link")):
        raise InputError(f"{path}: two links have the same name")
    hung: dict[str, tuple[Element, str]] = {}
    for joint in robot.findall("joint"):
        ends = [joint.find(tag) for tag in ("parent", "child")]
        parent, child = ("" if end is None else end.get("link", "") for end in ends)
        if parent not in links or child not in links or child in hung:
            raise InputError(
                f"{path}, joint {joint.get('name')}: needs a known parent and a child of its own"
            )
        hung[child] = joint, parent
    shapeless = {name for name, link in links.items() if link.find("collision") is None}
    # Frames for sensors and tools: fixed, without a shape or a mass, and carrying nothing.
    while frames := [
        name
        for name in (shapeless & hung.keys()) - {parent for _, parent in hung.values()}
        if hung[name][0].get("type") == "fixed" and not masses.get(name)
    ]:
        for name in frames:
            del hung[name], links[name]
    if len(links) > MAX_BODIES + 1:
        raise InputError(f"{path}: {len(links)} links; the limit is {MAX_BODIES}")
    order = [name for name in links if name not in hung][:1]
    while ready := [
        name for name in links if name not in order and hung.get(name, (0, None))[1] in order
    ]:
        order.append(ready[0])
    if not order or len(order) != len(links):
        raise InputError(f"{path}: the links do not form one tree")
    base = order[0]
    on_base = [joint.get("type") for joint, parent in hung.values() if parent == base]
    # These are PyBullet's two ways to bolt a robot down.
    if masses.get(base, base != "world") == 0 and on_base != ["floating"]:
        changes.add("a fixed base floats", base)
    mass, whole = masses.get(base, 0), sum(masses.values())
    if base in shapeless and mass <= HANDLE_SHARE * whole and on_base in (["fixed"], ["floating"]):
        del order[0]
        if mass > WEIGHTLESS_SHARE * whole:
            masses[order[0]] = masses.get(order[0], 0) + mass
            changes.add(f"the mass of a light base goes to {order[0]}", base)
    rest = [
        Link(name, links[name], hung[name][0], order.index(hung[name][1])) for name in order[1:]
    ]
    return [Link(order[0], links[order[0]], None, -1), *rest]

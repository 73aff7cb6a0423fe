"""The nodes of an FBX or glTF scene, and finding the figure among them."""

import math
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.quaternions import to_rotations

MAX_NODES, MAX_DEPTH = 20_000, 200
# A figure has so many limbs, each of so many nodes and at least that share of the longest.
FIGURE_LIMBS, LIMB_NODES, LIMB_SHARE = 4, 3, 0.2


class Transform(NamedTuple):
    """In the parent's axes. Each has a row per frame, or one. Quaternions are w, x, y, z."""

    translation: Array
    rotation: Array
    scale: Array

    def matrices(self) -> Array:
        """(frames or 1, 4, 4)"""
        result = np.tile(np.eye(4), (max(map(len, self)), 1, 1))
        turns = to_rotations(self.rotation).as_matrix()
        result[:, :3, :3], result[:, :3, 3] = turns * self.scale[:, None], self.translation
        return result


class Node(NamedTuple):
    name: str
    parent: int  # Or -1.
    rest: Transform  # As the file has it where no take moves it.
    is_bone: bool
    has_mesh: bool = False
    is_weighted: bool = False  # Some of a skin follows it.


def checked(path: Path, name: str, transform: Transform) -> Transform:
    """With one row for each part that never changes."""
    place = f"{path}, node {brief(name)}"
    if not all((np.abs(rows) < 1e9).all() for rows in transform):
        raise InputError(f"{place}: holds a value that is not a finite number")
    if np.linalg.norm(transform.rotation, axis=1).min() < 1e-6:
        raise InputError(f"{place}: a rotation's quaternion is zero")
    return Transform(*(rows[:1] if (rows == rows[0]).all() else rows for rows in transform))


class Scene:
    """A tree of nodes under the world, which is node -1."""

    def __init__(self, path: Path, nodes: Sequence[Node]) -> None:
        self.path, self.nodes = path, nodes
        self.children: dict[int, list[int]] = {node: [] for node in range(-1, len(nodes))}
        for index, node in enumerate(nodes):
            self.children[node.parent].append(index)
        order, depths = self.below(-1)[1:], {-1: 0}
        self.rests = {-1: np.eye(4)}  # Each node's matrix in the world.
        for index in order:
            name, parent, rest = nodes[index][:3]
            depths[index] = depths[parent] + 1
            with np.errstate(over="ignore", invalid="ignore"):
                self.rests[index] = self.rests[parent] @ checked(path, name, rest).matrices()[0]
        if len(order) < len(nodes) or max(depths.values()) > MAX_DEPTH:
            raise InputError(f"{path}: its nodes form a circle, or hang over {MAX_DEPTH} deep")

    def below(self, top: int) -> list[int]:
        """A node and all that hang from it, depth first."""
        found, waiting = [], [top]
        while waiting:
            found.append(waiting.pop())
            waiting += reversed(self.children[found[-1]])
        return found

    def ancestry(self, node: int) -> list[int]:
        """From the top of the scene down to the node."""
        line = []
        while node >= 0:
            line.append(node)
            node = self.nodes[node].parent
        return line[::-1]

    def with_ancestors(self, nodes: Iterable[int]) -> set[int]:
        return {link for node in nodes for link in self.ancestry(node)}

    def limbs(self, among: Collection[int]) -> dict[int, list[float]]:
        """For each node `among` these: the lengths of the longest chains that hang from it, longest first.

        No two chains share a node, and each has enough of them to be a limb.
        """
        longest: dict[
            int, tuple[float, int]
        ] = {}  # The length and the node count of each one's own.
        others: dict[int, list[float]] = {}
        for node in (node for node in self.below(-1)[:0:-1] if node in among):
            children = [child for child in self.children[node] if child in among]
            place = self.rests[node][:3, 3]
            reach = {
                child: longest[child][0] + math.dist(place, self.rests[child][:3, 3])
                for child in children
            }
            children.sort(key=reach.__getitem__)
            longest[node] = (
                (reach[children[-1]], longest[children[-1]][1] + 1) if children else (0, 1)
            )
            found = [length for child in children for length in others[child]]
            found += [
                longest[child][0] for child in children[:-1] if longest[child][1] >= LIMB_NODES
            ]
            others[node] = sorted(found, reverse=True)[: FIGURE_LIMBS - 1]
        return {
            node: [length, *others[node]] if count >= LIMB_NODES else []
            for node, (length, count) in longest.items()
        }

    def figures(self, among: Collection[int]) -> set[int]:
        """The nodes from which a whole figure hangs, counting only those `among`. A hand is too small for one."""
        limbs = self.limbs(among)
        sizes = {node: own[-1] for node, own in limbs.items() if len(own) == FIGURE_LIMBS}
        whole = (node for node, size in sizes.items() if size > LIMB_SHARE * limbs[node][0])
        return {
            link
            for node in whole
            if sizes[node] > LIMB_SHARE * max(sizes.get(link, 0) for link in self.ancestry(node))
            for link in self.ancestry(node)
            if link in among
        }


class Figure(NamedTuple):
    """Each list has parents before children."""

    above: list[int]  # The still nodes that it hangs from.
    members: list[int]
    others: list[int]  # The tops of the other figures that the take moves.


def _candidates(scene: Scene, animated: Collection[int]) -> set[int]:
    """The nodes that may be joints: the bones, unless those only dress a figure of rigid parts."""
    bones = {index for index, node in enumerate(scene.nodes) if node.is_bone}
    skeleton, everything = scene.with_ancestors(bones), set(range(len(scene.nodes)))
    if not bones.intersection(animated) or not scene.figures(skeleton):
        return everything
    # Hair can have four long strands. A skeleton hangs from no limb of another figure.
    carriers = (skeleton - bones) & scene.figures(everything - bones)
    on_a_limb = any(
        child in skeleton - bones and child in animated
        for carrier in carriers
        for child in scene.children[carrier]
    )
    return everything if on_a_limb else skeleton


def find_figure(scene: Scene, animated: Collection[int]) -> Figure:
    """The one with the most animated joints."""
    candidates = _candidates(scene, animated)
    figures = scene.figures(candidates)
    moving = dict.fromkeys(candidates, 0)
    for node in candidates.intersection(animated):
        for link in scene.ancestry(node):
            moving[link] += 1
    if not any(moving.values()):
        raise InputError(f"{scene.path}: that take has no animation curves on any joint")

    # Go down to the figure's first bone, or to where its limbs part, past any others beside it.
    line, beside, limbs = [-1], list[int](), scene.limbs(candidates)
    while line == [-1] or not scene.nodes[line[-1]].is_bone:
        options = [node for node in scene.children[line[-1]] if node in candidates]
        whole = [node for node in options if node in figures and moving[node]]
        has_limbs = any(limbs[node] for node in options if node not in figures)
        if line != [-1] and (has_limbs or not whole):
            break
        line.append(max(whole or options, key=moving.__getitem__))
        beside += [node for node in options if node in figures and node != line[-1]]
    line = line[1:]
    top = next((node for node in line if node in animated), line[-1])
    left_out = {node for other in beside for node in scene.below(other)}
    return Figure(
        line[: line.index(top)],
        [node for node in scene.below(top) if node in candidates and node not in left_out],
        [node for node in beside if moving[node]],
    )


def largest_figure(scene: Scene) -> Figure:
    """Whatever the takes move: the one with the most bones, or with the most ends if there are none."""
    every = range(len(scene.nodes))
    if not every:
        raise InputError(f"{scene.path}: has no skeleton")
    bones = [node for node in every if scene.nodes[node].is_bone]
    return find_figure(scene, {*(bones or (node for node in every if not scene.children[node]))})

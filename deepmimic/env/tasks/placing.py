"""The events that put loose objects and a partner beside the character."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.env.tasks.character_view import CharacterView, along, angle_of
from deepmimic.env.tasks.company import Placement
from deepmimic.env.tasks.goals.steering import clip_speeds
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Event
from deepmimic.env.tasks.terrain import TRAVELS
from deepmimic.interfaces.environment import End
from deepmimic.physics.terrain.ground import Ground
from deepmimic.physics.world import Tree
from deepmimic.util.arrays import Array

_CORNERS = np.array([[0, 1, 1, -1, -1], [0, 0, 0, 0, 0], [0, 1, -1, 1, -1]]).T


def _directions(task: TaskState, ids: Array) -> Array:
    """Radians about +Y from +X: where the clips travel or, if they stay in place, where they face."""
    clips = task.clips
    playing, facing = clips.playback.clip[ids], CharacterView(task.character, clips.state).heading
    travel = clips.playback.yaw[ids] + angle_of(clips.library.stride[playing])
    return np.where(clip_speeds(clips.library)[playing] > TRAVELS, travel, facing[ids])


def _turns(angles: Array) -> Rotation:
    return Rotation.from_rotvec(np.outer(angles, [0, 1, 0]))


def _places(
    task: TaskState, ids: Array, placement: Placement, random: np.random.Generator
) -> Array:
    """(len(ids), 3), with heights above the ground."""
    angles = _directions(task, ids)
    ahead, right = random.uniform(-placement.spread, placement.spread, (2, len(ids), 1))
    return (
        task.clips.state.pose[ids, :3] * [1, 0, 1]
        + along(angles) * (placement.place[0] + ahead)
        + along(angles - np.pi / 2) * (placement.place[2] + right)
        + [0, placement.place[1], 0]
    )


class LooseObjects(Event):
    def __init__(
        self, objects: Iterable[tuple[Character, Placement]], size: int, ground: Ground
    ) -> None:
        self._objects = [(Tree(character, size), placement) for character, placement in objects]
        self.trees, self._ground = tuple(tree for tree, _ in self._objects), ground

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        firsts = ids[::2] if task.layout.paired else ids
        for tree, placement in self._objects:
            (shape,), angles = tree.character.bodies[0].shapes, _directions(task, firsts)
            places, turns = (
                _places(task, firsts, placement, random),
                _turns(angles + placement.turn),
            )
            reach = np.add(shape.half_extents, shape.radius)
            under = places[:, None] + _CORNERS * reach @ turns.as_matrix().swapaxes(1, 2)
            heights = self._ground.height(under[..., 0], under[..., 2], firsts)
            places[:, 1] += heights.max(axis=1) + reach[1]
            tree.pose[firsts] = np.c_[places, turns.as_quat(scalar_first=True)]
            tree.velocity[firsts] = np.c_[_turns(angles).apply(placement.velocity), 0 * places]
            if task.layout.paired:
                tree.pose[firsts + 1], tree.velocity[firsts + 1] = (
                    tree.pose[firsts],
                    tree.velocity[firsts],
                )

    def advance(self, task: TaskState, ids: Array) -> None:
        for tree in self.trees:
            task.exploded[ids] |= ~np.isfinite(np.c_[tree.pose[ids], tree.velocity[ids]]).all(
                axis=1
            )


class Partner(Event):
    """Rows 0 and 1 share a world, as do 2 and 3, and so on. `ids` always hold whole pairs, in order.

    Both are rows of one batch, so one policy drives both and learns from both.
    """

    name = "--partner"

    def __init__(
        self, character: Character, placement: Placement, size: int, surroundings: Surroundings
    ) -> None:
        self.trees = (Tree(character, size),)  # Its even rows are the odd rows' characters.
        self._placement, self._surroundings = placement, surroundings

    def rows(self) -> None:
        return None

    def arrange(
        self, task: TaskState, ids: Array, random: np.random.Generator, seconds: Array
    ) -> None:
        firsts, partners, clips = ids[::2], ids[1::2], task.clips
        places = np.zeros((len(task.steps), 3))
        places[partners] = _places(task, firsts, self._placement, random)
        wanted = _directions(task, firsts) + self._placement.turn
        clips.playback.yaw[partners] += wanted - _directions(task, partners)
        if terrain := self._surroundings.terrain:
            terrain.courses.lay(partners, [terrain.courses.current[row] for row in firsts])
            terrain.ends[partners] = terrain.ends[firsts]
        if footing := self._surroundings.footing:
            footing.begin(partners, places[partners, 0], places[partners, 2])
        clips.slide(partners, places)

    def advance(self, task: TaskState, ids: Array) -> None:
        task.exploded[ids] |= task.exploded[ids ^ 1]

    def conclude(self, task: TaskState, ids: Array) -> None:
        """When one episode ends, the other has run out of time: its character is not to blame.

        A test judges the two as one, or a fall would still score half.
        """
        if task.testing:
            task.fallen[ids] |= task.fallen[ids ^ 1]
        over = task.fallen | (task.steps >= task.step_limit)
        left = ids[over[ids ^ 1] & ~over[ids]]
        task.step_limit[left], task.last_end[left] = task.steps[left], End.TIMEOUT

"""The vector engine behind the `Engine` interface."""

from typing import Any

import numpy as np

from deepmimic.anim.character import MUJOCO
from deepmimic.physics.engines.engine import Engine
from deepmimic.physics.engines.vector.collision.terrain_memory import SLOTS, build_terrain_memory
from deepmimic.physics.engines.vector.exchange import Batch
from deepmimic.physics.engines.vector.forest import CONTROL_INERTIA, OFFSET, Parts, build_forest
from deepmimic.physics.engines.vector.laws.bullet_plane import build_bullet_law
from deepmimic.physics.engines.vector.laws.law import Law
from deepmimic.physics.engines.vector.laws.mujoco_memory import build_mujoco_law
from deepmimic.physics.engines.vector.loose_contacts import build_loose
from deepmimic.physics.engines.vector.step import step
from deepmimic.physics.engines.vector.variation import RowNumbers, varied_bodies
from deepmimic.physics.engines.vector.workspace import (
    BRACE,
    BRACE_SPEED,
    BRACE_TARGET,
    CACHE_POINTS,
    JOINT_COLUMNS,
    allocate_workspace,
)
from deepmimic.physics.variation import Variation
from deepmimic.physics.world import Tree, World
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import WIDTH, allocate


@kernel
def _contact_codes(touched: Array, ids: Array, codes: Array) -> None:
    """A binary digit for each body."""
    for row, env in enumerate(ids):
        codes[row] = 0
        for touches in touched[env][::-1]:
            codes[row] = 2 * codes[row] + touches


class VectorEngine(Engine):
    copies_quickly = True

    def __init__(self, world: World, size: int) -> None:
        super().__init__(world, size)
        self._build(size)

    def _build(self, size: int) -> None:
        world, parts = self.world, Parts(self.world.characters)
        forest = self._forest = build_forest(world, parts, self.courses.layout.floor)
        has_terrain, is_soft = self.courses is world.ground, world.character.law == MUJOCO
        self._terrain = (
            build_terrain_memory(forest, self.courses.layout, size) if has_terrain else None
        )
        self._loose = build_loose(world, parts, size) if world.others else None
        # Room for every contact at once. No shape has more than eight corners.
        points = len(forest.shapes) * (8 + (CACHE_POINTS * SLOTS if has_terrain else 0))
        if self._loose:
            points += 2 * (2 * CACHE_POINTS * len(self._loose.pairs) + 6 * len(self._loose.grips))
        self._memory = allocate_workspace(forest, points)
        self._law: Law = (
            build_mujoco_law(world, forest, size, len(self._memory.constraints), has_terrain)
            if is_soft
            else build_bullet_law(forest, size)
        )
        self._varied = None
        if world.varied:
            shape = len(forest.parent), CONTROL_INERTIA if is_soft else OFFSET
            friction, delay = self.variation.friction, self.variation.delay
            bodies = np.zeros((size, *shape), np.float32)
            braces = np.zeros((size, shape[0], JOINT_COLUMNS - BRACE), np.float32)
            self._varied = RowNumbers(bodies, braces, friction, delay, self.held, allocate(*shape))
            self._take_up_variation(np.arange(size))

    def _inner_rows(self) -> list[Array]:
        terrain = [self._terrain.caches, self._terrain.boxes] if self._terrain else []
        return [self._law.lasting, *terrain, *(self._varied[:2] if self._varied else [])]

    def rows(self) -> list[Array]:
        return [*super().rows(), *self._inner_rows()]

    def __getstate__(self) -> tuple[dict[str, Any], list[Array]]:
        """Copied working memory would lose its alignment, and may not fit the next processor."""
        built = "_terrain", "_loose", "_memory", "_law", "_varied"
        return vars(self) | dict.fromkeys(built), self._inner_rows()

    def __setstate__(self, state: tuple[dict[str, Any], list[Array]]) -> None:
        vars(self).update(state[0])
        self._build(len(self.pose))
        for array, values in zip(self._inner_rows(), state[1], strict=True):
            array[:] = values

    def _start(self, ids: Array) -> None:
        self._law.lasting[ids] = 0
        if self._terrain:
            self._terrain.forget(ids)

    def _take_up_variation(self, ids: Array) -> None:
        assert self._varied
        own, bodies = Variation(*(column[ids] for column in self.variation)), self._varied.bodies
        bodies[ids] = varied_bodies(self.world.character, self._forest, own, bodies.shape[2])

    def brace(self, ids: Array, stiffness: Array, pose: Array, velocity: Array) -> None:
        """In the next step, also pull those rows' joints along with one pose that moves at that velocity.

        `stiffness` is in N m a radian for each joint. It needs Bullet's law and a varied world.
        """
        assert self._varied and self.world.character.law != MUJOCO
        forest, joints = self._forest, slice(1, len(stiffness) + 1)
        hinges, row = forest.hinge[joints, None], np.zeros((len(stiffness), JOINT_COLUMNS))
        row[:, BRACE] = stiffness
        row[:, BRACE_TARGET:BRACE_SPEED] = pose[
            forest.pose_index[joints, None] + ~hinges * np.arange(4)
        ]
        speeds = velocity[forest.velocity_index[joints, None] + ~hinges * np.arange(3)]
        row[:, BRACE_SPEED:] = np.where(hinges, speeds * (0, 0, 1), speeds)
        self._varied.braces[ids, joints] = row[:, BRACE:]

    def _step(self, targets: Array, ids: Array) -> None:
        if len(ids) > WIDTH:
            # A group works on every contact that any of its lanes has, so put like with like.
            _contact_codes(self.touched, ids, codes := np.empty(len(ids)))
            ids = ids[codes.argsort(kind="stable")]
        batch = Batch(self.pose, self.velocity, self.touched, self.pushes, targets)
        trees, terrain = self.world.others, self._terrain
        if self._loose:
            self._loose.held[:] = np.transpose([tree.held for tree in trees])
            parts = [batch] + [
                Batch(
                    tree.pose, tree.velocity, tree.touched, tree.pushes,
                    np.hstack([tree.pose[:, :7], tree.targets]),
                )
                for tree in trees
            ]  # fmt: skip
            batch = Batch(*map(np.hstack, zip(*parts, strict=True)))
        if terrain and terrain.layout is not self.courses.layout:  # It has grown.
            terrain = self._terrain = terrain._replace(layout=self.courses.layout)
        step(self._forest, self._law, terrain, self._loose, self._varied, batch, self._memory, ids)
        if self.world.character.law == MUJOCO:
            first, bodies = 1, len(self._forest.parent)
            peaks = self._law.lasting[ids, : 2 * bodies].reshape(-1, 2, bodies)
            states: list[Engine | Tree] = [self, *trees]
            for own in states:
                own.motor_peaks[ids] = peaks[:, :, first : first + own.motor_peaks.shape[2]]
                first += own.touched.shape[1]
        if self._loose:
            for column, joined in enumerate(batch[:3]):
                ends = np.cumsum([part[column].shape[1] for part in parts])
                for part, values in zip(parts, np.hsplit(joined, ends[:-1]), strict=True):
                    part[column][:] = values

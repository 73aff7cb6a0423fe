"""PyBullet behind the `Engine` interface."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletWorld, pybullet
from deepmimic.physics.engines.bullet.course import BulletCourse
from deepmimic.physics.engines.engine import Engine, SavedRows
from deepmimic.physics.rates import TOUCH_DISTANCE
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import Grip, Tree, World
from deepmimic.util.arrays import Array

OTHER_COLOUR = (0.45, 0.62, 0.5, 1.0)
Force = Callable[[], object]  # Acts for one physics step.


class _Row:
    """One copy of the world, in a client of its own. `bodies` has the first character, and then the others."""

    def __init__(self, world: World, courses: Courses, window: bool) -> None:
        physics, terrain = world.physics, courses.terrain
        self.scene = scene = BulletWorld(window, physics, terrain.floor)
        self.bodies = [
            BulletBody(scene, own, physics, window, world.limits_speeds, terrain.field is not None)
            for own in world.characters
        ]
        self.course = BulletCourse(scene, terrain.field, physics.friction, window, self.bodies)
        self._pins: dict[int, int] = {}
        for tree, body in zip(world.others, self.bodies[1:], strict=True):
            if window and not tree.character.visuals:
                body.paint(OTHER_COLOUR)
            for link in tree.grip.passes_through if tree.grip else ():
                scene.call("setCollisionFilterPair", self.bodies[0].id, body.id, link, 0, False)

    def hold(self, body: int, grip: Grip, held: bool) -> None:
        if held and body not in self._pins:
            self._pins[body] = self.scene.call(
                "createConstraint", self.bodies[0].id, grip.body, body, 0, pybullet.JOINT_POINT2POINT,
                [0, 0, 0], grip.point, [0, 0, 0],
            )  # fmt: skip
        elif not held and body in self._pins:
            self.scene.call("removeConstraint", self._pins.pop(body))

    def run(self, substeps: list[list[Force]]) -> list[tuple[list[float], list[float], set[int]]]:
        """Returns each body's `coordinates`, and those of its links that have touched the ground."""
        client, ground = self.scene.client, self.course.bodies | {self.scene.ground}
        other = self.scene.ground if len(ground) == 1 else -1  # Asking for one is quicker.
        touching: dict[int, set[int]] = {body.id: set() for body in self.bodies}
        for forces in substeps:
            for force in forces:
                force()
            pybullet.stepSimulation(client)
            for body_id, links in touching.items():
                for point in pybullet.getContactPoints(body_id, other, -2, -2, client):
                    if point[8] < TOUCH_DISTANCE and point[2] in ground:
                        links.add(point[3])
        return [(*body.coordinates(), touching[body.id]) for body in self.bodies]


class BulletEngine(Engine):
    """Each row has a client of its own, of about 30 MB.

    Taking turns on one client would be smaller but wrong: Bullet builds up a foot's contact
    points over several steps, and swapping states loses them. So does restoring a row.
    """

    def __init__(self, world: World, size: int, window: bool = False) -> None:
        super().__init__(world, size)
        self._rows = [_Row(world, self.courses, window and not row) for row in range(size)]
        self._backwards = False

    @property
    def bodies(self) -> list[BulletBody[BulletWorld]]:
        """Each row's first character."""
        return [row.bodies[0] for row in self._rows]

    @property
    def _states(self) -> list[Engine | Tree]:
        return [self, *self.world.others]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_rows": [row.scene.snapshot() for row in self._rows]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rows = [_Row(self.world, self.courses, False) for _ in state["_rows"]]
        for env, snapshot in enumerate(state["_rows"]):
            if snapshot and (self.courses.layout.counts[env] or self.courses.terrain.field):
                # A snapshot fits only bodies that were added in the same order, so contacts are lost.
                self._start(np.array([env]))
            else:
                self._rows[env].scene.restore(snapshot)
        if self.world.varied and all(state["_rows"]):
            self._take_up_variation(np.arange(len(self._rows)))

    def restore_rows(self, ids: Array, saved: SavedRows) -> None:
        super().restore_rows(ids, saved)
        if self.world.varied:
            self._take_up_variation(ids)
        self._start(ids)

    def _take_up_variation(self, ids: Array) -> None:
        for env in ids:
            self._rows[env].bodies[0].vary(self.variation, env)

    def _start(self, ids: Array) -> None:
        for env in ids:
            if self._rows[env].course.is_worn:
                self._rows[env].scene.close()
                self._rows[env] = _Row(self.world, self.courses, False)
                if self.world.varied:
                    self._take_up_variation(np.array([env]))
            row = self._rows[env]
            # Bullet keeps contact points until a collision pass finds them apart.
            for number, body in enumerate(row.bodies):
                away = [0, 1000 + 100 * number, 0]
                row.scene.call("resetBasePositionAndOrientation", body.id, away, [0, 0, 0, 1])
            row.scene.call("performCollisionDetection")
            row.course.lay(self.courses.current[env], self.pose[env])
            for body, own in zip(row.bodies, self._states, strict=True):
                body.put(own.pose[env], own.velocity[env])

    def _step(self, targets: Array, ids: Array) -> None:
        # Bullet's stable PD is not safe with NaN targets. Such a row counts as exploded.
        sound = np.isfinite(targets[ids]).all(axis=1)
        for tree in self.world.others:
            sound &= np.isfinite(tree.targets[ids]).all(axis=1)
        self.pose[ids[~sound]] = np.nan
        self.touched[ids], self.motor_peaks[ids] = False, 0
        # Python and Bullet drive each other out of the processor's caches, so each does all rows at once.
        # The clients do so too: those that ran last, and are still there, go first.
        self._backwards = not self._backwards
        envs = ids[sound].tolist()[:: -1 if self._backwards else 1]
        pushed = np.any(self.pushes, axis=(1, 2)).tolist()
        forces = [self._forces(env, targets[env], pushed[env]) for env in envs]
        results = [self._rows[env].run(own) for env, own in zip(envs, forces, strict=True)]
        for own, body, found in zip(
            self._states, self._rows[0].bodies, zip(*results, strict=True), strict=False
        ):
            angles, speeds, touching = zip(*found, strict=True)
            own.pose[envs], own.velocity[envs] = body.to_pose(angles), speeds
            own.touched[envs] = False
            for env, links in zip(envs, touching, strict=True):
                for link in links:
                    own.touched[env, link] = True

    def _forces(self, env: int, targets: Array, pushed: bool) -> list[list[Force]]:
        """What acts on a row in each substep."""
        row, first = self._rows[env], self._rows[env].bodies[0]
        row.course.follow(self.pose[env])
        drive, further = first.driver(targets, self.motor_peaks[env]), []
        delay = 0 if math.isnan(self.held[env, 0]) else self.variation.delay[env]
        wait = first.driver(self.held[env], self.motor_peaks[env]) if delay else drive
        for tree, body in zip(self.world.others, row.bodies[1:], strict=True):
            tree.motor_peaks[env] = 0
            if tree.grip:
                row.hold(body.id, tree.grip, tree.held[env])
            if body.joints:
                further.append(body.driver(tree.targets[env], tree.motor_peaks[env]))
            if tree.pushes[env].any():
                further.append(partial(body.push, tree.pushes[env]))
        if pushed:
            further.append(partial(first.push, self.pushes[env]))
        early, late = [wait, *further], [drive, *further]
        return [early if step < delay else late for step in range(self.world.physics.substeps)]

    def close(self) -> None:
        for row in self._rows:
            row.scene.close()

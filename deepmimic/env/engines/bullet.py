"""The PyBullet engine: the default, and the judge of every other."""

from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.env.engines.bullet_objects import BulletBall, BulletCourse
from deepmimic.env.engines.bullet_scene import BulletBody, BulletScene, pybullet
from deepmimic.env.physics import STOCK_PHYSICS, TOUCH_DISTANCE, Physics
from deepmimic.env.scene.ball import Ball
from deepmimic.env.scene.courses import as_courses
from deepmimic.env.scene.ground import FLOOR, Ground
from deepmimic.env.variation import Variation, no_variation
from deepmimic.util.arrays import Array
from deepmimic.util.vectors import cross, rotate


class BulletEngine:
    """Implements `Engine` and `RobotEngine`. Each character has a client of its own, of about 30 MB.

    Taking turns on one client would be smaller but wrong: Bullet builds up a foot's contact
    points over several steps, and swapping states loses them.
    """

    def __init__(
        self,
        character: Character,
        size: int,
        physics: Physics = STOCK_PHYSICS,
        ground: Ground = FLOOR,
        ball: Ball | None = None,
        window: bool = False,
    ) -> None:
        self._character, self._physics, self._ball = character, physics, ball
        self._courses = as_courses(ground, size, "pybullet")
        self._build(size, window)
        self.pose = np.zeros((size, character.pose_size))
        self.velocity = np.zeros((size, character.velocity_size))
        self.touched = np.zeros((size, len(character.bodies)), bool)
        self.pushes = np.zeros((size, len(character.bodies), 3))
        self.torques = np.zeros((size, character.velocity_size - 6))
        self._held = np.full_like(self.pose[:, 7:], np.nan)
        self._variation = no_variation(character, physics, size)

    def _build(self, size: int, window: bool = False) -> None:
        self.bodies: list[BulletBody[BulletScene]] = []
        self._laid: list[BulletCourse] = []
        self._balls: list[BulletBall] = []
        for env in range(size):
            self._connect(env, window)

    def _connect(self, env: int, window: bool = False) -> None:
        """Give that character a new client, in place of any that it has."""
        physics, terrain, row = self._physics, self._courses.terrain, slice(env, env + 1)
        scene = BulletScene(window, physics, terrain.floor)
        self.bodies[row] = [body := BulletBody(scene, self._character, physics, window)]
        self._laid[row] = [BulletCourse(scene, terrain.field, physics.friction, window, body)]
        if self._ball:
            self._balls[row] = [BulletBall(scene, body.id, self._ball, physics.friction)]

    def __getstate__(self) -> dict[str, Any]:
        snapshots = [body.scene.snapshot() for body in self.bodies]
        return {**vars(self), "bodies": snapshots, "_laid": None, "_balls": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build(len(self.pose))
        for env, snapshot in enumerate(state["bodies"]):
            if snapshot and (
                self._ball or self._courses.layout.counts[env] or self._courses.terrain.field
            ):
                # A snapshot fits only bodies that were added in the same order, so contacts are lost.
                self._put(env)
            else:
                self.bodies[env].scene.restore(snapshot)
        if self._character.robot and all(state["bodies"]):
            self.vary(np.arange(len(self.bodies)), self._variation)

    def vary(self, ids: Array, variation: Variation) -> None:
        for own, values in zip(self._variation, variation, strict=True):
            own[ids] = values
        for env in ids:
            if robot := self.bodies[env].robot:
                robot.vary(self._variation, env)

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        self.pose[ids], self.velocity[ids], self.touched[ids] = pose[ids], velocity[ids], False
        self._held[ids] = np.nan
        for env in ids:
            self._put(env)

    def _put(self, env: int) -> None:
        if self._laid[env].is_worn:
            self.bodies[env].scene.close()
            self._connect(env)
        body = self.bodies[env]
        # Bullet keeps contact points until a collision pass finds them apart.
        body.scene.call("resetBasePositionAndOrientation", body.id, [0, 1000, 0], [0, 0, 0, 1])
        body.scene.call("performCollisionDetection")
        self._laid[env].lay(self._courses.current[env], self.pose[env])
        body.put(self.pose[env], self.velocity[env])
        if self._ball:
            self._balls[env].put(self._ball.state[env])

    def step(self, targets: Array, ids: Array) -> None:
        pushed = np.any(self.pushes, axis=(1, 2))
        # Bullet's stable PD is not safe with NaN targets. Such a character counts as exploded.
        sound = np.isfinite(targets[ids]).all(axis=1)
        self.pose[ids[~sound]] = np.nan
        self.touched[ids], self.torques[ids] = False, 0
        for env in ids[sound].tolist():
            body, touched = self.bodies[env], self.touched[env]
            self._laid[env].follow(self.pose[env])
            client, ground = body.scene.client, self._laid[env].bodies | {body.scene.ground}
            other = body.scene.ground if len(ground) == 1 else -1  # Asking for one is quicker.
            if self._ball:
                self._balls[env].hold(self._ball.held[env])
            command = None if body.robot else body.motor_command(targets[env])
            links = set()
            for substep in range(self._physics.substeps):
                if command:
                    pybullet.setJointMotorControlMultiDofArray(*command, physicsClientId=client)
                else:
                    self._drive_robot(env, targets[env], substep)
                if pushed[env]:
                    self._push(body, self.pushes[env])
                pybullet.stepSimulation(client)
                for point in pybullet.getContactPoints(body.id, other, -2, -2, client):
                    if point[8] < TOUCH_DISTANCE and point[2] in ground:
                        links.add(point[3])
            for link in links:
                touched[link] = True
            body.get(self.pose[env], self.velocity[env])
            if self._ball:
                self._balls[env].get(self._ball.state[env])

    def _drive_robot(self, env: int, targets: Array, substep: int) -> None:
        body, robot = self.bodies[env], self.bodies[env].robot
        assert robot
        if substep >= self._variation.delay[env] or np.isnan(self._held[env, 0]):
            self._held[env] = targets
        torques = robot.drive(self._held[env], pybullet.VELOCITY_CONTROL)
        np.maximum(self.torques[env], np.abs(torques), out=self.torques[env])
        if substep == self._physics.substeps - 1:
            self._held[env] = targets
        if robot.moment.any():
            link = body.id, robot.anchor
            x, y, z, w = body.scene.call("getLinkState", *link, computeForwardKinematics=True)[5]
            torque = cross(
                rotate((w, x, y, z), tuple(robot.moment)), (0, -self._physics.gravity, 0)
            )
            body.scene.call("applyExternalTorque", *link, torque, pybullet.WORLD_FRAME)

    @staticmethod
    def _push(body: BulletBody[BulletScene], forces: Array) -> None:
        for link in np.flatnonzero(forces.any(axis=1)).tolist():
            state = body.scene.call("getLinkState", body.id, link, computeForwardKinematics=True)
            force = forces[link].tolist(), state[0], pybullet.WORLD_FRAME
            body.scene.call("applyExternalForce", body.id, link, *force)

    def close(self) -> None:
        for body in self.bodies:
            body.scene.close()

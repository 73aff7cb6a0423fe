"""The MuJoCo engine. A robot's motors are its position servos; other characters get stable PD."""

import copy
from typing import Any

import numpy as np

from deepmimic.anim.character import POSE_SIZES, SPHERICAL, VELOCITY_SIZES, Character
from deepmimic.env.engines.mujoco_model import build_mujoco_model
from deepmimic.env.physics import STOCK_PHYSICS, Physics
from deepmimic.env.scene.ground import FLOOR, Ground, plane_level
from deepmimic.env.variation import Variation, varied_anchor
from deepmimic.util.arrays import Array
from deepmimic.util.mujoco_import import import_mujoco
from deepmimic.util.vectors import inverse, quaternion_at, rotate, vector_at

WILD = 1e6  # A larger speed or force is an explosion, and MuJoCo would log a warning to a file.


def _mujoco() -> Any:
    return import_mujoco("--engine mujoco")


class MujocoEngine:
    """Implements `Engine` and `RobotEngine`."""

    def __init__(
        self,
        character: Character,
        size: int,
        physics: Physics = STOCK_PHYSICS,
        ground: Ground = FLOOR,
    ) -> None:
        mujoco, self._character, self._physics = _mujoco(), character, physics
        self._model = model = build_mujoco_model(
            mujoco, character, physics, plane_level(ground, "mujoco")
        )
        self._models, self._data = [model] * size, [mujoco.MjData(model) for _ in range(size)]
        self.pose = np.zeros((size, character.pose_size))
        self.velocity = np.zeros((size, character.velocity_size))
        self.touched = np.zeros((size, len(character.bodies)), bool)
        self.pushes = np.zeros((size, len(character.bodies), 3))
        self.torques = np.zeros((size, character.velocity_size - 6))
        self._held, self._delay = np.full_like(self.pose[:, 7:], np.nan), np.zeros(size, int)

        # MuJoCo numbers bodies depth first, which ours need not be.
        self._bodies = np.array([model.body(str(own)).id for own in range(len(character.bodies))])
        self._geom_body = np.argsort(self._bodies)[model.geom_bodyid - 1]
        moving = [(model.joint(str(own)), character.bodies[own]) for own in (0, *character.driven)]
        self._angles, self._speeds = (
            np.concatenate(
                [getattr(joint, field) + np.arange(sizes[body.joint]) for joint, body in moving]
            )
            for field, sizes in (("qposadr", POSE_SIZES), ("dofadr", VELOCITY_SIZES))
        )
        self._gains = np.zeros((3, model.nv))
        for joint, body in moving[1:]:
            columns = joint.dofadr + np.arange(3 if body.joint == SPHERICAL else 1)
            self._gains[:, columns] = [[body.stiffness], [body.damping], [body.max_torque]]

    def vary(self, ids: Array, variation: Variation) -> None:
        plain, character = self._model, self._character
        anchor = self._bodies[varied_anchor(character)]
        self._delay[ids] = variation.delay
        for row, env in enumerate(ids):
            if self._models[env] is plain:
                self._models[env] = copy.copy(plain)
            model, factors = self._models[env], np.ones(plain.nbody)
            factors[self._bodies] = variation.mass[row, character.carriers]
            model.geom_friction[0, 0] = variation.friction[row]
            model.body_mass[:] = plain.body_mass * factors
            model.body_inertia[:] = plain.body_inertia * factors[:, None]
            model.body_ipos[anchor] = plain.body_ipos[anchor] + variation.center[row]
            model.body_sameframe[anchor] = model.geom_sameframe[:] = 0
            model.actuator_gainprm[:, 0] = plain.actuator_gainprm[:, 0] * variation.stiffness[row]
            model.actuator_biasprm[:, 1] = -model.actuator_gainprm[:, 0]
            model.actuator_biasprm[:, 2] = plain.actuator_biasprm[:, 2] * variation.damping[row]
            _mujoco().mj_setConst(model, _mujoco().MjData(model))

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        self.pose[ids], self.velocity[ids], self.touched[ids] = pose[ids], velocity[ids], False
        self._held[ids] = np.nan
        for env in ids:
            data = self._data[env]
            _mujoco().mj_resetData(self._models[env], data)
            data.qpos[self._angles], data.qvel[self._speeds] = pose[env], velocity[env]
            # MuJoCo keeps the root's spin in the root's axes.
            data.qvel[3:6] = rotate(
                inverse(quaternion_at(pose[env], 3)), vector_at(velocity[env], 3)
            )

    def _stable_torques(self, model: Any, data: Any, targets: Array) -> Array:
        """See `vector/motors`. It needs the mass matrix of the present pose."""
        mujoco, step, (stiffness, damping, cap) = _mujoco(), self._physics.time_step, self._gains
        ahead, error = data.qpos.copy(), np.zeros(model.nv)
        mujoco.mj_integratePos(model, ahead, data.qvel, step)
        wanted = ahead.copy()
        wanted[self._angles[7:]] = targets
        mujoco.mj_differentiatePos(model, error, 1.0, ahead, wanted)
        torques, matrix = stiffness * error - damping * data.qvel, np.eye(model.nv)
        mujoco.mj_solveM(model, data, matrix, np.eye(model.nv))
        free = matrix @ (torques - data.qfrc_bias)
        change = np.linalg.solve(np.eye(model.nv) + step * matrix * damping, free)
        return (torques - step * damping * change).clip(-cap, cap)

    def _step(self, env: int, targets: Array) -> None:
        mujoco, model, data = _mujoco(), self._models[env], self._data[env]
        data.xfrc_applied[self._bodies, :3] = self.pushes[env]
        held = targets if np.isnan(self._held[env, 0]) else self._held[env]
        for substep in range(self._physics.substeps):
            if not np.abs(data.qvel).max() < WILD:
                break
            if self._character.robot:
                data.ctrl = held if substep < self._delay[env] else targets
                mujoco.mj_step(model, data)
                np.maximum(self.torques[env], np.abs(data.actuator_force), out=self.torques[env])
            else:
                mujoco.mj_step1(model, data)
                data.qfrc_applied = self._stable_torques(model, data, targets)
                mujoco.mj_step2(model, data)
            pairs = data.contact.geom
            self.touched[env, self._geom_body[pairs[pairs[:, 0] == 0, 1]]] = True
        pose, velocity = self.pose[env], self.velocity[env]
        pose[:], velocity[:] = data.qpos[self._angles], data.qvel[self._speeds]
        velocity[3:6] = rotate(quaternion_at(pose, 3), vector_at(velocity, 3))

    def step(self, targets: Array, ids: Array) -> None:
        sound = (np.abs(targets[ids]) < WILD).all(axis=1)
        sound &= (np.abs(self.pushes[ids]) < WILD).all(axis=(1, 2))
        self.pose[ids[~sound]] = np.nan
        self.touched[ids], self.torques[ids] = False, 0
        for env in ids[sound].tolist():
            self._step(env, targets[env])
        self._held[ids] = targets[ids]

    def close(self) -> None:
        pass

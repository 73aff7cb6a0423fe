"""The MuJoCo engine. Under Bullet's law its motors are stable PD, but its contacts stay soft."""

import copy
from typing import Any

import numpy as np

from deepmimic.anim.character import POSE_SIZES, SPHERICAL, VELOCITY_SIZES
from deepmimic.physics.engines.engine import Engine, SavedRows
from deepmimic.physics.engines.mujoco.model import build_mujoco_model
from deepmimic.physics.motors import SpeedLimits
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.variation import varied_anchor
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.mujoco_import import import_mujoco
from deepmimic.util.vectors import inverse, quaternion_at, rotate, vector_at

WILD = 1e6  # A larger speed or force is an explosion, and MuJoCo would log a warning to a file.


def _mujoco() -> Any:
    return import_mujoco("--engine mujoco")


class MujocoEngine(Engine):
    def __init__(self, world: World, size: int) -> None:
        if world.others or isinstance(world.ground, Courses):
            raise InputError(
                "--engine mujoco cannot simulate terrain, loose objects or a second character. "
                "Use pybullet or vector."
            )
        super().__init__(world, size)
        mujoco, character = _mujoco(), world.character
        model = build_mujoco_model(mujoco, character, world.physics, self.courses.layout.floor)
        self._model, self._models = model, [model] * size
        self._limits = SpeedLimits(character) if world.limits_speeds and model.nu else None
        self._data = [mujoco.MjData(model) for _ in range(size)]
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
        self._gains, self._joint_of = np.zeros((3, model.nv)), np.zeros(model.nv, int)
        for number, (joint, body) in enumerate(moving[1:], 1):
            columns = joint.dofadr + np.arange(3 if body.joint == SPHERICAL else 1)
            self._joint_of[columns] = number
            self._gains[:, columns] = [[body.stiffness], [body.damping], [body.max_torque]]

    def _take_up_variation(self, ids: Array) -> None:
        plain, character, variation = self._model, self.world.character, self.variation
        anchor = self._bodies[varied_anchor(character)]
        for env in ids:
            if self._models[env] is plain:
                self._models[env] = copy.copy(plain)
            model, factors = self._models[env], np.ones(plain.nbody)
            factors[self._bodies] = variation.mass[env, character.carriers]
            model.geom_friction[0, 0] = variation.friction[env]
            model.body_mass[:] = plain.body_mass * factors
            model.body_inertia[:] = plain.body_inertia * factors[:, None]
            model.body_ipos[anchor] = plain.body_ipos[anchor] + variation.center[env]
            model.body_sameframe[anchor] = model.geom_sameframe[:] = 0
            if model.nu:
                model.actuator_gainprm[:, 0] = (
                    plain.actuator_gainprm[:, 0] * variation.stiffness[env]
                )
                model.actuator_biasprm[:, 1] = -model.actuator_gainprm[:, 0]
                model.actuator_biasprm[:, 2] = plain.actuator_biasprm[:, 2] * variation.damping[env]
            _mujoco().mj_setConst(model, _mujoco().MjData(model))

    def save_rows(self, ids: Array) -> SavedRows:
        return super().save_rows(ids)._replace(inner=[copy.copy(self._data[env]) for env in ids])

    def restore_rows(self, ids: Array, saved: SavedRows) -> None:
        super().restore_rows(ids, saved)
        if self.world.varied:
            self._take_up_variation(ids)
        for env, data in zip(ids, saved.inner, strict=True):
            self._data[env] = copy.copy(data)

    def _start(self, ids: Array) -> None:
        pose, velocity = self.pose, self.velocity
        for env in ids:
            data = self._data[env]
            _mujoco().mj_resetData(self._models[env], data)
            data.qpos[self._angles], data.qvel[self._speeds] = pose[env], velocity[env]
            # MuJoCo keeps the root's spin in the root's axes.
            data.qvel[3:6] = rotate(
                inverse(quaternion_at(pose[env], 3)), vector_at(velocity[env], 3)
            )

    def _stable_torques(self, env: int, targets: Array) -> Array:
        """See `vector/laws/stable_pd`. It needs the mass matrix of the present pose."""
        mujoco, model, data = _mujoco(), self._models[env], self._data[env]
        step, (stiffness, damping, cap) = self.world.physics.time_step, self._gains
        stiffness = stiffness * np.r_[0, self.variation.stiffness[env]][self._joint_of]
        damping = damping * np.r_[0, self.variation.damping[env]][self._joint_of]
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

    def _step_servos(self, env: int, targets: Array) -> None:
        model, data, peaks = self._models[env], self._data[env], self.motor_peaks[env]
        gains, speeds = -model.actuator_biasprm[:, 1:3].T, data.qvel[self._speeds[6:]]
        angles = data.qpos[self._angles[7:]]
        np.maximum(
            peaks, np.abs([gains[0] * (targets - angles) - gains[1] * speeds, speeds]), out=peaks
        )
        if self._limits:
            targets, damping = self._limits.apply(targets, gains, angles, speeds)
            model.actuator_biasprm[:, 2] = -damping
        data.ctrl = targets
        _mujoco().mj_step(model, data)
        model.actuator_biasprm[:, 2] = -gains[1]

    def _step_row(self, env: int, targets: Array) -> None:
        mujoco, model, data = _mujoco(), self._models[env], self._data[env]
        data.xfrc_applied[self._bodies, :3] = self.pushes[env]
        held = targets if np.isnan(self.held[env, 0]) else self.held[env]
        for substep in range(self.world.physics.substeps):
            if not np.abs(data.qvel).max() < WILD:
                break
            wanted = held if substep < self.variation.delay[env] else targets
            if model.nu:
                self._step_servos(env, wanted)
            else:
                mujoco.mj_step1(model, data)
                data.qfrc_applied = self._stable_torques(env, wanted)
                mujoco.mj_step2(model, data)
            pairs = data.contact.geom
            self.touched[env, self._geom_body[pairs[pairs[:, 0] == 0, 1]]] = True
        pose, velocity = self.pose[env], self.velocity[env]
        pose[:], velocity[:] = data.qpos[self._angles], data.qvel[self._speeds]
        velocity[3:6] = rotate(quaternion_at(pose, 3), vector_at(velocity, 3))

    def _step(self, targets: Array, ids: Array) -> None:
        sound = (np.abs(targets[ids]) < WILD).all(axis=1)
        sound &= (np.abs(self.pushes[ids]) < WILD).all(axis=(1, 2))
        self.pose[ids[~sound]] = np.nan
        self.touched[ids], self.motor_peaks[ids] = False, 0
        for env in ids[sound].tolist():
            self._step_row(env, targets[env])

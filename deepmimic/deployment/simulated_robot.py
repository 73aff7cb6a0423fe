"""A robot in plain MuJoCo, with the gains that a runner sends. What it reports has Z up, as on the robot.

Nothing here holds a joint to its top speed, so that a policy which passes it is seen to.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.poses import zero_pose
from deepmimic.anim.robot import UPRIGHT
from deepmimic.deployment.servos import Servos
from deepmimic.physics.engines.mujoco.engine import WILD
from deepmimic.physics.engines.mujoco.model import build_mujoco_model
from deepmimic.physics.rates import physics_of
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.mujoco_import import import_mujoco
from deepmimic.util.quaternions import to_rotations

TO_Z_UP = UPRIGHT.inv().as_matrix()


class Readings(NamedTuple):
    places: Array  # (bodies, 3): the links' origins.
    axes: Array  # (bodies, 3, 3).
    velocity: Array  # The root's, in its link's axes.
    spin: Array  # Likewise.
    angles: Array  # In the servos' order.
    speeds: Array


def standing_pose(character: Character, joints: Array, angles: Array) -> Array:
    """Upright on the floor at the origin. Other joints have their default angles."""
    pose = zero_pose(character)
    pose[7:] = character.mechanics.column("default_angle")[character.driven]
    pose[7 + joints] = angles
    pose[1] -= body_heights(character, pose[None]).min()
    return pose


def _with_gains(character: Character, servos: Servos) -> Character:
    bodies = list(character.bodies)
    for joint, stiffness, damping in zip(*servos[:3], strict=True):
        index = character.driven[joint]
        bodies[index] = replace(bodies[index], stiffness=stiffness, damping=damping)
    return replace(character, bodies=tuple(bodies))


class SimulatedRobot:
    def __init__(self, character: Character, servos: Servos, rate: float) -> None:
        self._mujoco, physics = import_mujoco("Running a robot's ONNX file"), physics_of(character)
        try:
            model = build_mujoco_model(self._mujoco, _with_gains(character, servos), physics, 0.0)
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{character.name}: MuJoCo cannot build it ({cause})") from None
        self._substeps = max(round(1 / (rate * physics.time_step)), 1)
        model.opt.timestep = 1 / (rate * self._substeps)
        self._model, self._data, self._servos = model, self._mujoco.MjData(model), servos
        self._bodies = np.array([model.body(str(own)).id for own in range(len(character.bodies))])
        hinges = np.array([model.joint(str(own)).qposadr[0] for own in character.driven])
        self._pose, self._angles = np.r_[:7, hinges], hinges[servos.joints]
        self._speeds = self._angles - 1
        mechanics = character.mechanics
        self._origins = mechanics.column("origin")[..., None]
        self._axes = to_rotations(mechanics.column("axes")).as_matrix()
        self._anchor, self._masses = self._bodies[mechanics.anchor], model.body_mass.copy()

    @property
    def pose(self) -> Array:
        """In our own layout, with Y up."""
        return self._data.qpos[self._pose]

    @property
    def is_sound(self) -> bool:
        return bool(np.abs(self._data.qvel).max() < WILD)

    def place(self, pose: Array, friction: float, load: float) -> None:
        """At rest. The anchor gains the share `load` of the robot's mass, but keeps half of its own."""
        model, data, own = self._model, self._data, self._masses[self._anchor]
        model.geom_friction[0, 0] = friction
        model.body_mass[self._anchor] = max(own + load * self._masses.sum(), own / 2)
        self._mujoco.mj_setConst(model, data)
        self._mujoco.mj_resetData(model, data)
        data.qpos[self._pose], data.ctrl = pose, pose[7:]

    def shove(self, change: Array) -> None:
        """`change` is of the velocity along X and Y, in m/s."""
        self._data.qvel[:3] += change @ TO_Z_UP[:2]

    def read(self) -> Readings:
        data = self._data
        self._mujoco.mj_kinematics(self._model, data)
        turns = data.xmat[self._bodies].reshape(-1, 3, 3)
        places = data.xpos[self._bodies] + (turns @ self._origins)[..., 0]
        axes = turns @ self._axes
        return Readings(
            places @ TO_Z_UP.T,
            TO_Z_UP @ axes,
            data.qvel[:3] @ axes[0],
            data.qvel[3:6] @ self._axes[0],
            data.qpos[self._angles],
            data.qvel[self._speeds],
        )

    def step(self, targets: Array) -> tuple[Array, Array]:
        """One action. Returns (physics steps, motors) torques, as asked for before any limit, and speeds."""
        data, servos = self._data, self._servos
        torques, speeds = np.zeros((2, self._substeps, len(targets)))
        if not np.abs(targets).max() < WILD:
            data.qvel[:] = np.nan
        data.ctrl[servos.joints] = targets
        for step in range(self._substeps):
            if not self.is_sound:
                break
            pull = servos.stiffness * (targets - data.qpos[self._angles])
            torques[step] = pull - servos.damping * data.qvel[self._speeds]
            self._mujoco.mj_step(self._model, data)
            speeds[step] = data.qvel[self._speeds]
        return torques, speeds

"""What an MJCF file states of each hinge's motor, spring and losses, as the joint feels them."""

from dataclasses import replace
from typing import Any

import numpy as np

from deepmimic.anim.characters.changes import Changes
from deepmimic.anim.characters.robot_file import JointValues
from deepmimic.anim.robot import Link
from deepmimic.util.arrays import Array

POSITION, VELOCITY, TORQUE = range(3)  # What an actuator's control asks for.


class Motors:
    """Of the compiled `model`'s joints `hinges`, which are the robot's."""

    def __init__(self, mujoco: Any, model: Any, hinges: Array, changes: Changes) -> None:
        self._mujoco, self._model, self._changes = mujoco, model, changes
        kinds = mujoco.mjtTrn
        on_joint = np.isin(
            model.actuator_trntype, [int(kinds.mjTRN_JOINT), int(kinds.mjTRN_JOINTINPARENT)]
        )
        for actuator in np.flatnonzero(~on_joint):
            name = model.actuator(actuator).name or str(actuator)
            changes.add("actuators that drive no joint are not used", name)
        disabled = (model.opt.disableactuator >> model.actuator_group.clip(0, 30)) & 1
        self._joints = np.where(on_joint & (disabled == 0), model.actuator_trnid[:, 0], -1)
        self._driven_share = np.isin(hinges, self._joints).sum() / max(len(hinges), 1)
        # Only later versions of MuJoCo have these, or actuators with several controls.
        none = np.zeros(len(self._joints))
        self._armature, self._damping, self._delay = (
            getattr(model, f"actuator_{name}", none) for name in ("armature", "damping", "delay")
        )
        self._control = getattr(model, "actuator_ctrladr", np.arange(len(none)))

    def _kind(self, actuator: int) -> int:
        if self._model.actuator_biastype[actuator] != self._mujoco.mjtBias.mjBIAS_AFFINE:
            return TORQUE
        _, on_angle, on_speed = self._model.actuator_biasprm[actuator, :3]
        return POSITION if on_angle < 0 else VELOCITY if on_speed < 0 else TORQUE

    def _is_linear(self, actuator: int) -> bool:
        return self._model.actuator_gaintype[actuator] == self._mujoco.mjtGain.mjGAIN_FIXED

    def _torque_range(self, actuator: int) -> Array:
        """The least and the most that one actuator gives its joint, in N m."""
        model, control, forces = self._model, self._control[actuator], np.array([-np.inf, np.inf])
        is_motor = self._kind(actuator) == TORQUE and self._is_linear(actuator)
        if is_motor and model.actuator_ctrllimited[control]:
            forces = np.sort(
                model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[control]
            )
        if model.actuator_forcelimited[actuator]:
            forces = forces.clip(*model.actuator_forcerange[actuator])
        gear = model.actuator_gear[actuator, 0]
        return np.sort(gear * forces) if gear else np.zeros(2)

    def _torque_limits(self, joint: int, actuators: list[int]) -> Array:
        """Like actuators add up. Unlike ones are ways to drive one motor, so each limits it."""
        limits = np.array([-np.inf, np.inf])
        for kind in set(map(self._kind, actuators)):
            ranges = [self._torque_range(one) for one in actuators if self._kind(one) == kind]
            limits = limits.clip(*np.sum(ranges, axis=0))
        if self._model.jnt_actfrclimited[joint]:
            limits = limits.clip(*self._model.jnt_actfrcrange[joint])
        return limits

    def _name_unused(self, joint: int, actuators: list[int], name: str) -> None:
        model = self._model
        for actuator in actuators:
            kind, control = self._kind(actuator), self._control[actuator]
            if model.actuator_dyntype[actuator] or self._delay[actuator]:
                self._changes.add("an actuator's filter, integral or delay is not used", name)
            if kind == TORQUE and not self._is_linear(actuator):
                self._changes.add(
                    "a muscle, damper or other model of a motor becomes a servo", name
                )
            if kind == POSITION and model.actuator_ctrllimited[control]:
                self._changes.add("ctrlrange does not limit a servo's target", name)
        for field, row in (
            ("jnt_stiffnesspoly", joint),
            ("dof_dampingpoly", model.jnt_dofadr[joint]),
        ):
            if hasattr(model, field) and getattr(model, field)[row].any():
                self._changes.add("springs and dampers keep only their linear term", name)

    def _is_passive(self, joint: int, name: str) -> bool:
        """A file with few actuators or none leaves them to its user's code. It does not mean loose limbs."""
        if joint in self._joints or not self._driven_share:
            return False
        if self._driven_share > 0.5 or self._model.jnt_stiffness[joint]:
            return True
        self._changes.add("most hinges have no actuator, so these get a motor", name)
        return False

    def read(self, joint: int, link: Link) -> tuple[Link, JointValues]:
        model, name = self._model, link.joint_name
        actuators = np.flatnonzero(self._joints == joint).tolist()
        self._name_unused(joint, actuators, name)
        squares = model.actuator_gear[actuators, 0] ** 2
        speed, angle = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
        stated = {
            "Damping": model.dof_damping[speed] + squares @ self._damping[actuators],
            "Friction": model.dof_frictionloss[speed],
        }
        if armature := model.dof_armature[speed] + squares @ self._armature[actuators]:
            stated["Armature"] = armature
        if model.nkey:
            stated["Default"] = model.key_qpos[0, angle]
        servos = np.array([self._kind(actuator) != TORQUE for actuator in actuators], bool)
        if servos.any():  # A servo without kv has none, as in MuJoCo.
            stiffness, stated["Kd"] = squares[servos] @ np.abs(
                model.actuator_biasprm[actuators, 1:3][servos]
            )
            if stiffness:
                stated["Kp"] = stiffness
        limits = self._torque_limits(joint, actuators)
        if 0 < (most := np.abs(limits).max()) < np.inf:
            stated["TorqueLim"] = most
            link = replace(link, torque_shares=tuple((limits / most).tolist()))
        if spring := float(model.jnt_stiffness[joint]):
            link = replace(link, spring=spring, spring_angle=float(model.qpos_spring[angle]))
        link = replace(link, passive=self._is_passive(joint, name))
        return link, {key: float(value) for key, value in stated.items()}

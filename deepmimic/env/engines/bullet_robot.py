"""A robot's inertias and motors in PyBullet, which has no armature and no implicit PD."""

from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.characters.inertia import principal_inertia
from deepmimic.env.physics import Physics
from deepmimic.env.variation import Variation, no_variation, varied_anchor
from deepmimic.util.arrays import Array


class BulletRobot:
    """`call` runs a PyBullet function on the client that holds the body `body`.

    Explicit damping would shake a light link to pieces. So a joint gets a velocity motor that aims
    for the speed at which the PD torque is zero, and may use no more than that torque.
    """

    def __init__(self, call: Any, body: int, character: Character, physics: Physics) -> None:
        assert character.robot
        self._call, self._body, self._character = call, body, character
        driven = [character.bodies[index] for index in character.driven]
        self._gains = np.array([(own.stiffness, own.damping, own.max_torque) for own in driven]).T
        self._passive = [
            character.robot.column(name)[character.driven]
            for name in ("passive_damping", "dry_friction")
        ]
        self._moments = [
            principal_inertia(link, link.armature)[0] for link in character.robot.links
        ]
        self._friction = physics.friction
        self.vary(no_variation(character, physics, 1), 0)

    def vary(self, variation: Variation, row: int) -> None:
        character, factors = self._character, variation.mass[row, self._character.carriers]
        self._stiffness = self._gains[0] * variation.stiffness[row]
        self._damping = self._gains[1] * variation.damping[row]
        for link, (body, factor) in enumerate(zip(character.bodies, factors, strict=True)):
            self._call(
                "changeDynamics", self._body, link, mass=factor * body.mass, jointDamping=0,
                localInertiaDiagonal=(factor * self._moments[link]).tolist(),
                lateralFriction=variation.friction[row] / self._friction,
            )  # fmt: skip
        # PyBullet cannot move a centre of mass, so the engine adds the torque of this first moment's weight.
        self.anchor = varied_anchor(character)
        self.moment = character.bodies[self.anchor].mass * variation.center[row]

    def drive(self, targets: Array, mode: int) -> Array:
        """Set the motors for one physics step, and return their torques. `mode` is VELOCITY_CONTROL."""
        joints, (damping, friction), cap = self._character.driven, self._passive, self._gains[2]
        states = self._call("getJointStates", self._body, joints)
        angles, speeds = np.array([state[:2] for state in states]).T
        spring = self._stiffness * (targets - angles)
        torques = (spring - self._damping * speeds).clip(-cap, cap)
        # Dry friction holds a joint against any smaller spring.
        still = (spring - spring.clip(-friction, friction)) / (self._damping + damping)
        forces = np.abs(torques - damping * speeds - friction * np.sign(speeds))
        self._call(
            "setJointMotorControlArray", self._body, joints, mode,
            targetVelocities=still.tolist(), forces=forces.tolist(),
        )  # fmt: skip
        return torques

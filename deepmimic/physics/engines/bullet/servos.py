"""MuJoCo's law, as near as it goes in PyBullet, which has no armature and no implicit PD."""

import itertools
from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.characters.inertia import principal_inertia
from deepmimic.physics.motors import SpeedLimits
from deepmimic.util.arrays import Array

FIXED_GROUP = 2  # Bullet's collision group of all that is fixed in the world.
LEAST_DAMPING = 1e-3  # N m s. It gives an undamped joint a speed to aim for.


class BulletServos:
    """`call` runs a PyBullet function on the client that holds the body `body`.

    Explicit damping would shake a light link to pieces. So a joint gets a velocity motor that aims
    for the speed at which the PD torque is zero, and may use no more than that torque.
    """

    def __init__(self, call: Any, body: int, character: Character, limits_speeds: bool) -> None:
        self._call, self._body, self._character = call, body, character
        self._limits = character.torque_limits
        self._speed_limits = SpeedLimits(character) if limits_speeds else None
        self._passive = [
            character.mechanics.column(name)[character.driven]
            for name in ("passive_damping", "dry_friction", "spring", "spring_angle")
        ]
        self.moments = [
            principal_inertia(link, link.armature)[0] for link in character.mechanics.links
        ]
        self._keep_off_ground()

    def _keep_off_ground(self) -> None:
        """Bullet lets no two fixed things meet. So such links count as fixed, and are then paired by hand."""
        character, call, body = self._character, self._call, self._body
        links = [
            link
            for link, part in enumerate(character.bodies)
            if part.shapes and not character.meets_ground(link)
        ]
        for link in links:
            call("setCollisionFilterGroupMask", body, link, FIXED_GROUP, ~FIXED_GROUP)
        for pair in itertools.combinations(links, 2):
            call("setCollisionFilterPair", body, body, *pair, character.collide(*pair))

    def drive(self, targets: Array, gains: Array, mode: int) -> Array:
        """Set the motors for one physics step, and return the torques asked of them and their speeds.

        `gains` is (2, joints): stiffness and damping. `mode` is VELOCITY_CONTROL.
        """
        joints, (damping, friction, spring, rest) = self._character.driven, self._passive
        stiffness, motor_damping = gains
        states = self._call("getJointStates", self._body, joints)
        angles, speeds = np.array([state[:2] for state in states]).T
        asked = stiffness * (targets - angles) - motor_damping * speeds
        if self._speed_limits:
            targets, motor_damping = self._speed_limits.apply(targets, gains, angles, speeds)
        servo, elastic = stiffness * (targets - angles), spring * (rest - angles)
        torques = (servo - motor_damping * speeds).clip(*self._limits)
        pull, drag = servo + elastic, np.maximum(motor_damping + damping, LEAST_DAMPING)
        # Dry friction holds a joint against any smaller pull.
        still = (pull - pull.clip(-friction, friction)) / drag
        net = torques + elastic - damping * speeds - friction * np.sign(speeds)
        # At its limit, a motor may be too weak to drive the joint the way that it aims.
        outdone = (torques != servo - motor_damping * speeds) & (net * (still - speeds) < 0)
        still, forces = np.where(outdone, speeds + net / drag, still), np.abs(net)
        self._call(
            "setJointMotorControlArray", self._body, joints, mode,
            targetVelocities=still.tolist(), forces=forces.tolist(),
        )  # fmt: skip
        return np.array([asked, speeds])

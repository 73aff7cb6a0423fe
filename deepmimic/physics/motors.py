"""The top speed of a robot's motors.

A motor has its whole torque up to a share of its top speed. Beyond that, the torque with which it can
speed up falls in a line, to zero at the top speed. Faster still, it brakes. A blow, or a
motor that is strong enough to cross the whole line in one physics step, can still pass it for a moment.
"""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array

FADING_SHARE = 0.4  # Of the top speed: the last part, over which the torque falls.


def inverse_speed_limits(character: Character) -> Array:
    """(driven joints,) in s/rad, and 0 for a joint with no motor or no stated limit."""
    limits = character.mechanics.column("speed_limit")[character.driven]
    known = np.isin(range(len(limits)), character.motors) & (limits > 0)
    return known / np.where(known, limits, 1)


class SpeedLimits:
    """For an engine whose servos know only a fixed range of torque."""

    def __init__(self, character: Character) -> None:
        self._inverses = inverse_speed_limits(character)
        self._stalls = character.torque_limits / FADING_SHARE  # Where the lines meet zero speed.

    def apply(
        self, targets: Array, gains: Array, angles: Array, speeds: Array
    ) -> tuple[Array, Array]:
        """The targets and dampings with which such servos keep the limits in this physics step.

        `gains` is (2, joints): stiffness and damping. The falling line is a damping,
        so that an engine takes it implicitly.
        """
        (stiffness, damping), shares = gains, speeds * self._inverses
        if np.abs(shares).max() <= 1 - FADING_SHARE:
            return targets, damping
        stalls = np.where(speeds > 0, self._stalls[1], self._stalls[0])
        excess = stiffness * (targets - angles) - damping * speeds - stalls * (1 - np.abs(shares))
        held = (np.abs(shares) > 1 - FADING_SHARE) & (excess * speeds > 0)
        return (
            np.where(held, angles + stalls / np.where(held, stiffness, 1), targets),
            np.where(held, np.abs(stalls) * self._inverses, damping),
        )

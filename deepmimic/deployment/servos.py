"""What a runner is told of the motors."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order
from deepmimic.runtime.inputs.robot_codings import action_scales
from deepmimic.util.arrays import Array


class Servos(NamedTuple):
    """A row for each motor, in the order of the policy's actions. A target is offset + scale × action."""

    joints: Array  # Places in `Character.driven`.
    stiffness: Array
    damping: Array
    default: Array  # The angles from which `obs` counts.
    offset: Array
    scale: Array


def joint_names(character: Character, joints: Array) -> list[str]:
    return [character.mechanics.links[character.driven[own]].joint_name for own in joints]


def servos_of(character: Character) -> Servos:
    """The robot's own, depth first."""
    joints = joint_order(character, JOINT_ORDERS[0])
    joints = joints[np.isin(joints, character.motors)]
    bodies = [character.bodies[character.driven[own]] for own in joints]
    stiffness, damping = np.array([(body.stiffness, body.damping) for body in bodies]).T
    default = character.mechanics.column("default_angle")[character.driven][joints]
    scale = action_scales(character)[np.searchsorted(character.motors, joints)]
    return Servos(joints, stiffness, damping, default, default, scale)

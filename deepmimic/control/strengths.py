"""The strength of a controlled humanoid's limbs, and the gains that follow from it."""

import numpy as np

from deepmimic.anim.bodies.layout import has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.retarget.part_names import BONES, GROUPS, moving_roles, named_roles
from deepmimic.runtime.given_values import finite
from deepmimic.runtime.manners import gain_shares
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief, suggestion


class Strengths:
    """Both arrays change in place, as the policy's inputs and a spawned body read them."""

    def __init__(self, character: Character, shares: Array) -> None:
        self._character, self.shares = character, shares  # (1, driven joints)
        self.joints = [character.bodies[body].name for body in character.driven]
        self.gain_shares = np.ones((2, len(self.joints)))  # Of the stiffness and the damping.

    def set(self, part: str, share: float) -> None:
        character, parts = self._character, [*BONES, *GROUPS]
        if not has_humanoid_layout(character):
            raise InputError(
                f"set_strength needs a humanoid's joints, which {character.name} lacks"
            )
        if not isinstance(part, str) or not (roles := named_roles(part)):
            raise InputError(
                f"set_strength: no part is named {brief(part)}.{suggestion(str(part), parts)} "
                f"Parts are {', '.join(parts)}."
            )
        if not 0 <= finite("strength", share) <= 1:
            raise InputError(f"strength must be from 0 to 1, not {share}")
        names = ["neck" if role == "head" else role for role in moving_roles(roles)]
        if not (chosen := np.isin(self.joints, names)).any():
            raise InputError(f"set_strength: {part} has no joint of its own. Name the forearm.")
        self.shares[0, chosen] = share
        self.gain_shares[:] = gain_shares(character, self.shares[0])

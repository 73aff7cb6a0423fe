"""A player's character as the terms of a task read it, so that goals and users' functions work in a scene."""

from collections.abc import Iterable

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import clearances, empty_state, place_bodies
from deepmimic.env.tasks.company import PARTNER
from deepmimic.env.tasks.step_record import StepLayout
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.physics.world import Tree
from deepmimic.runtime.player import Player
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

# Metres. A scene's contacts are not known, so a body this near to the ground counts as touching it.
TOUCHING = 0.005
_ROW = np.arange(1)


class LiveState(TaskState):
    def __init__(self, player: Player, objects: Iterable[Character], paired: bool) -> None:
        trees = {loose.name: Tree(loose, 1) for loose in objects}
        layout = StepLayout(player.character, tuple(trees), paired)
        super().__init__(layout, player.state, player.bundle.physics, player.reference, 0)
        self._player, self.objects, self.actions = player, trees, player.actions
        self._partner = empty_state(self.character, 1)
        self.others = {name: tree.character for name, tree in trees.items()}
        self.others |= {PARTNER: self.character} if paired else {}
        self.unseen = set(self.others)

    def character_of(self, name: str) -> Character:
        if name not in self.others:
            known = ", ".join(self.others) or "no objects and no partner"
            raise InputError(f"see: this policy was trained with {known}, not {brief(name)}")
        return self.others[name]

    def see(self, name: str, pose: Array, velocity: Array) -> None:
        seen = self.objects.get(name, self._partner)
        seen.pose[0], seen.velocity[0] = pose, velocity
        self.unseen.discard(name)

    def _partners(self, ids: Array) -> list[Array]:
        partner = self._partner
        place_bodies(self.character.skeleton, partner, _ROW)
        partner.ground[:] = self._player.ground.height(partner.pose[:, 0], partner.pose[:, 2], _ROW)
        return list(partner)

    def refresh(self, acted: bool) -> None:
        """Work out what a task would have kept. `acted` says whether the player has answered this state."""
        self.steps[0] = self._player.steps - acted
        heights = clearances(self.character.skeleton, self.state, _ROW) - self.state.ground
        self.touched[:] = (heights < TOUCHING) & bool(self.steps[0])

"""All that acting needs."""

from dataclasses import dataclass
from functools import cached_property

from deepmimic.anim.character import Character
from deepmimic.anim.library import MotionLibrary, build_library
from deepmimic.anim.motion import Motion
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.actor import Actor
from deepmimic.runtime.codings import Conventions, PlayerCodings
from deepmimic.runtime.layout import Layout


@dataclass(frozen=True, eq=False)
class Bundle:
    """A policy with its character, rates and clips. Any number of players may share one."""

    character: Character
    physics: Physics
    motions: list[Motion]
    conventions: Conventions
    actor: Actor

    @cached_property
    def library(self) -> MotionLibrary:
        return build_library(self.character, self.motions)

    @cached_property
    def layout(self) -> Layout:
        """Of the policy's inputs."""
        return self.codings().layout

    def codings(self, ground: Ground = FLOOR, level: Ground = FLOOR) -> PlayerCodings:
        return PlayerCodings(
            self.conventions, self.character, self.library, self.physics, ground, level
        )

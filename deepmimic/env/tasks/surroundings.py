"""What a task stands on and sees of it."""

from typing import NamedTuple

from deepmimic.env.tasks.terrain import TerrainTerm
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.inputs.height_scan import HeightScan
from deepmimic.runtime.references.support_level import SupportLevel


class Surroundings(NamedTuple):
    ground: Ground = FLOOR  # That an engine simulates.
    level: Ground = FLOOR  # That the reference stands on, and that heights are taken from.
    scan: HeightScan | None = None
    terrain: TerrainTerm | None = None

    @property
    def footing(self) -> SupportLevel | None:
        """The level, if it follows the characters."""
        return self.level if isinstance(self.level, SupportLevel) else None


ON_A_PLANE = Surroundings()

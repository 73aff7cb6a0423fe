"""What `simulate` tells of one file."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from deepmimic.simulation.following import Departure


@dataclass(frozen=True)
class Simulation:
    """What became of one file. Times are the source's seconds, and distances are at an adult's size."""

    source: Path
    output: Path | None = None
    fell_at: float | None = None
    # The bodies' mean distance in metres from the source's pose, up to any fall.
    pose_error: float = math.nan
    path_gap: float = math.nan  # The most metres that it gets from the source's path.
    departures: list[Departure] = field(default_factory=list)
    tuning_seconds: float = 0.0
    report: list[str] = field(default_factory=list, repr=False)  # The importer's.
    error: str | None = None  # Why a file of a folder has no output.
    size: float = 1.0  # The figure's, against that adult's. It gives distances in its own metres.
    # The report's lines on what was changed.
    remarks: list[str] = field(default_factory=list, repr=False)

"""What `simulate` tells of one take."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from deepmimic.simulation.supports import Support


class Departure(NamedTuple):
    """From one time to another, a body is up to `metres` from its place in the pose."""

    start: float
    end: float
    body: str
    metres: float


class Help(NamedTuple):
    """From one time to another, assist is that share of the body's weight on average, and at its peak."""

    start: float
    end: float
    mean: float
    peak: float


@dataclass(frozen=True)
class Simulation:
    """What became of one take. Times are the source's seconds, and distances are the simulated body's."""

    source: Path
    output: Path | None = None
    fell_at: float | None = None
    # The bodies' mean distance in metres from the source's pose, up to any fall.
    pose_error: float = math.nan
    path_gap: float = math.nan  # The most metres that it gets from the source's path.
    departures: list[Departure] = field(default_factory=list)
    tuning_seconds: float = 0.0  # That the search took.
    report: list[str] = field(default_factory=list, repr=False)  # The importer's.
    error: str | None = None  # Why one of several takes has no result.
    size: float = 1.0  # The figure's own metres for each of those, if the two differ.
    # The report's lines on what was changed.
    remarks: list[str] = field(default_factory=list, repr=False)
    take: str | None = None
    assist: float = 0.0  # The helping forces' mean over the take, as a share of the body's weight.
    helps: list[Help] = field(default_factory=list)
    supports: list[Support] = field(default_factory=list)

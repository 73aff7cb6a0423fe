"""The flags of `deepmimic simulate`."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.formats.rig import AXES
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.util.options import (
    Group,
    boolean,
    choice,
    destination,
    existing,
    number,
    option,
    text,
)


@dataclass(frozen=True)
class SimulateOptions(Group):
    output: Path | None = option(
        None, destination, "or -o: a .bvh or .glb file; for a folder, a folder"
    )
    take: str | None = option(None, text, "which take of a file that has several")
    video: Path | None = option(
        None, destination, "an .mp4 or .gif of the result; for a folder, a folder"
    )
    max_time: float = option(
        200.0, number(0, 1e6), "seconds for each file, after which fine-tuning stops (200)"
    )
    num_workers: int | None = option(
        None, number(1, 4096, True), "for fine-tuning (all cores, up to 16)"
    )
    rand_seed: int = option(0, number(0, 2**40, True), "seed (0)")
    in_place: bool = option(
        False, boolean, "a take that walks in place comes back in place (false)"
    )
    frame_rate: float | None = option(
        None, number(1, 1000), "frames a second of a file that states none"
    )
    up_axis: str | None = option(
        None, choice([*AXES, *"xyz"]), "the file's, if the importer cannot tell"
    )
    mapping: Path | None = option(
        None, existing("motions"), "which joint is which, if the importer cannot tell"
    )

    @property
    def overrides(self) -> Overrides:
        up = self.up_axis and self.up_axis.rjust(2, "+")
        return Overrides(self.take, self.frame_rate, self.mapping, up)

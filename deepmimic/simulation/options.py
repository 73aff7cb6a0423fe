"""The flags of `deepmimic simulate`."""

from dataclasses import dataclass, fields, replace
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
        None, destination, "or -o: a .bvh, .glb or .vrma file; for a folder, a folder"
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

    first_frame: str | None = option(
        None, choice(["keep", "skip"]), "an added pose at the start (skip)"
    )
    last_frame: str | None = option(
        None, choice(["keep", "skip"]), "an added pose at the end (skip)"
    )
    glitches: str | None = option(None, choice(["keep", "bridge"]), "a tracker's jumps (bridge)")
    tilt: str | None = option(
        None, choice(["keep", "level"]), "a floor off the axes (level if sure)"
    )
    platforms: str | None = option(
        None, choice(["keep", "flatten"]), "boxes and stairs, while it is simulated (flatten)"
    )

    @property
    def overrides(self) -> Overrides:
        names = [field.name for field in fields(Overrides) if hasattr(self, field.name)]
        given = Overrides(**{name: getattr(self, name) for name in names})
        return replace(given, up_axis=self.up_axis and self.up_axis.rjust(2, "+"))

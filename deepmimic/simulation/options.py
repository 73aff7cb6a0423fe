"""The flags of `deepmimic simulate`."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.render.look import LookOptions
from deepmimic.util.options import boolean, destination, fields_of, number, option


@dataclass(frozen=True)
class SimulateOptions(Overrides):
    output: Path | None = option(
        None, destination, "or -o: a .bvh, .glb or .vrma file; for a folder, a folder"
    )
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


# The result keeps the source's own axes, size and travel, and is no robot's clip.
_UNUSED = "facing", "scale", "restore_travel", "quaternion_order", "joint_order"
FLAGS = [flag for flag in fields_of(SimulateOptions, LookOptions) if flag not in _UNUSED]
FLAGS.sort(key=fields_of(Overrides).__contains__)  # The help gives the command's own first.

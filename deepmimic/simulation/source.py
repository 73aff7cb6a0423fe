"""An animation, mended and made ready to be followed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deepmimic.anim.formats.choice import check_extent
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.retarget.back_to_rig import Footing
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Alignment, Retargeted, retarget
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.rig_editing import denoised
from deepmimic.simulation.cycles import cycle_frames, moves_at_seam, repeated
from deepmimic.simulation.heights import standing_poses
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.travel import (
    carrier,
    excess_travel,
    moved_along,
    root_bone,
    steady_path,
    treadmill_travel,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.options import fields_of

# Seconds of a loop that are simulated before its start, so that it is in its stride, and after its end.
RUN_UP, RUN_OUT = 1.0, 0.4


class Source(NamedTuple):
    """`footing` has the frames that are simulated, which for a loop begin early and end late."""

    rig: Rig  # As it was read.
    read: Alignment  # The same, less any added poses and glitches.
    footing: Footing
    poses: Array  # The character's, for each of those frames.
    first: int  # The frame of the file with which they begin.
    kept: slice  # Those of them that go into the result. It may end beyond them.
    cycle: int  # The frames of one, or 0 if it is no loop.
    treadmill: Array | None  # (frames, 3): travel that was added for the simulation.
    conclusions: list[str]
    remarks: list[str]  # What was changed, and doubts.

    @property
    def start(self) -> float:
        """The seconds of the file at which the simulation begins."""
        return self.first * self.rig.frame_time

    @property
    def size(self) -> float:
        """The figure's own metres for each of the character's."""
        return (self.read.rig.metres or self.read.scale) / self.read.scale


def importer_flags(options: SimulateOptions) -> Overrides:
    """Travel is restored in the result, and not by the importer."""
    flags = {name: getattr(options, name) for name in fields_of(Overrides)}
    return replace(Overrides(**flags), restore_travel=False)


def _chosen_frames(read: Alignment, interval: tuple[float, ...]) -> slice:
    step, (start, end) = read.rig.frame_time, interval
    first, last = (round(min(time / step, 1e9)) - read.frames.start for time in interval)
    frames = slice(max(first, 0), min(last + 1, read.rig.frames))
    if frames.stop - frames.start < 4:
        raise InputError(
            f"{read.rig.source}: --interval {start:g} {end:g} holds under four frames. "
            f"The take ends at {(read.frames.stop - 1) * step:.2f} s."
        )
    return frames


def load_source(rig: Rig, fitter: PoseFitter, options: SimulateOptions, is_hit: bool) -> Source:
    """A loop that `is_hit`, or may fall, starts on its own first frame."""
    character, given, step = fitter.character, importer_flags(options), rig.frame_time
    fitted = retarget(rig, character, given, None, as_it_is=True)
    read, conclusions = fitted.alignment, [*fitted.report[: -len(fitted.remarks) or None]]
    flat = given.platforms == "flatten"
    remarks = [line for line in fitted.remarks if flat or not line.startswith("platforms")]
    # Its ends are settled, and no later edit may turn it over.
    given = replace(given, first_frame="keep", last_frame="keep", up_axis=read.rig.up)

    def fit(edited: Rig) -> Retargeted:
        return retarget(edited, character, given, None, as_it_is=True)

    if calm := denoised(read.rig, read.joints):
        remarks.append("jitter: smoothed before the simulation")
        fitted = fit(calm)
    if not options.interval and (excess := excess_travel(own := fitted.alignment)):
        remarks.append(
            f"travel: made {abs(excess):.0%} {'shorter' if excess > 0 else 'longer'}, "
            "as the standing feet slid by that much"
        )
        fitted = fit(moved_along(own, own.rig, root_bone(own), -excess * steady_path(own)))
    own, first = fitted.alignment, read.frames.start
    count = own.rig.frames + round(options.extend / step)
    check_extent(rig.source, count, len(rig.names))
    kept, cycle = slice(0, count), 0 if options.interval else cycle_frames(own)
    if options.interval:
        frames = _chosen_frames(read, options.interval)
        fitted, first = fit(own.rig.select(frames)), first + frames.start
        kept = slice(0, frames.stop - frames.start)
    elif cycle:
        early = math.ceil(RUN_UP / step) * (
            moves_at_seam(own) and options.assist is None and not is_hit
        )
        around = np.arange(-early, count + math.ceil(RUN_OUT / step))
        fitted, first = fit(repeated(own, cycle, around)), first - early
        kept = slice(early, early + count)
    footing, poses = standing_poses(fitter, fitted, flat)
    own = footing.alignment
    if (travel := treadmill_travel(character, own, poses, bool(cycle))) is not None:
        travel -= travel[kept.start]
        fitted = fit(moved_along(own, own.rig, carrier(own), travel))
        travel = (fitted.alignment.rotation * own.rotation.inv()).apply(travel)
        footing, poses = standing_poses(fitter, fitted, flat)
    return Source(rig, read, footing, poses, first, kept, cycle, travel, conclusions, remarks)

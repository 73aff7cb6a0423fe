"""A video of a simulated rig with its source."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.retarget.back_to_rig import snapped_floor
from deepmimic.anim.rig_editing import at_times
from deepmimic.render.figures import bone_shapes
from deepmimic.render.look import LookOptions
from deepmimic.render.studio import Studio
from deepmimic.render.video import write_video
from deepmimic.simulation.source import Source
from deepmimic.util.arrays import Array

RATE = 30


def write_comparison(path: Path, source: Source, result: Rig, look: LookOptions) -> None:
    """Both as figures of their own bones, at the character's size."""
    alignment, kept = source.fitted.alignment, source.fitted.alignment.frames
    times = (
        kept.start * result.frame_time
        + np.arange(max(round(source.clip.length * RATE), 1) + 1) / RATE
    )
    own, original = (
        bone_shapes(
            Placement(at_times(rig, times), alignment.rotation, alignment.scale), alignment.joints
        )
        for rig in (result, source.rig)
    )
    floor = np.percentile(own[..., 1].min(axis=1), 20)
    for shapes in (own, original):
        shapes[..., 1] -= snapped_floor(floor)
    studio = Studio(1.7, RATE, look.for_video(path, "beside"))

    def pictures() -> Iterator[Array]:
        for frame in range(len(times)):
            studio.arrange(own[frame], original[frame])
            yield studio.picture()

    write_video(path, pictures(), RATE)

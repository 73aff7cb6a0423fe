"""Another rig, made ready to take the simulation of a source."""

from pathlib import Path

from deepmimic.anim.bodies.layout import body_size
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import Footing
from deepmimic.anim.retarget.figures import figure_footing, rest_heading
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.soles import Soles
from deepmimic.simulation.source import Source


def on_other_body(source: Source, own: Character, fitter: PoseFitter) -> Source:
    """A source that was read on the body `own`, for the fitter's and in its metres."""
    ratio, footing = body_size(fitter.character) / body_size(own), source.footing

    def scaled(alignment: Alignment) -> Alignment:
        return alignment._replace(
            scale=ratio * alignment.scale, flattened=ratio * alignment.flattened
        )

    motion = Motion(source.rig.source, footing.alignment.rig.times, source.poses, False)
    alignment = scaled(footing.alignment)
    return source._replace(
        read=scaled(source.read),
        footing=Footing(alignment, Soles(fitter, alignment), ratio * footing.floor),
        poses=on_body(fitter.character, motion, own).poses,
        treadmill=None if source.treadmill is None else ratio * source.treadmill,
    )


def other_footing(path: Path, fitter: PoseFitter, source: Source) -> Footing:
    """The take faces and starts there as it does against its own rest pose and origin."""
    rig, heading = source.rig, rest_heading(source.footing.alignment) or 0.0
    take = rig.take or Path(rig.source).stem
    return figure_footing(
        path, fitter, rig.frame_time, take, heading, source.footing.shift * (1, 0, 1)
    )

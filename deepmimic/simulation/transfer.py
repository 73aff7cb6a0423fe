"""Another rig, made ready to take the simulation of a source."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.layout import body_size
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.formats.registry import read_figure
from deepmimic.anim.formats.rig import AXES, Placement
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import Footing
from deepmimic.anim.retarget.canonical_frames import UP, standing_frame
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Alignment, retarget
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.soles import Soles
from deepmimic.simulation.source import Source
from deepmimic.util.errors import InputError


def _rest_heading(alignment: Alignment) -> float | None:
    """In the clip's axes, if the rest pose stands."""
    rest = standing_frame(Placement(alignment.rig.zero_pose()), alignment.joints)
    if rest is None or (alignment.rotation * rest).apply(UP)[1] < 0.9:
        return None
    x, _, z = (alignment.rotation * rest).apply(AXES["+x"])
    return float(np.arctan2(-z, x))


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
    own, figure = source.footing.alignment, read_figure(path)
    figure = replace(
        figure,
        frame_time=source.rig.frame_time,
        take=source.rig.take or Path(source.rig.source).stem,
    )
    given = Overrides().keeping("first_frame", "last_frame", "glitches", "tilt")
    fitted = retarget(figure, fitter.character, given, None, as_it_is=True)
    if (heading := _rest_heading(fitted.alignment)) is None:
        raise InputError(f"{path}: to take another rig's motion, its rest pose must stand upright")
    turn = Rotation.from_rotvec(UP * ((_rest_heading(own) or 0.0) - heading))
    rotation, scale = turn * fitted.alignment.rotation, fitted.alignment.scale
    start = source.footing.shift * (1, 0, 1)
    alignment = fitted.alignment._replace(
        rotation=rotation,
        origin=rotation.inv().apply(start) / scale,
        parts={role: turn * frame for role, frame in fitted.alignment.parts.items()},
    )
    return Footing(alignment, Soles(fitter, alignment), 0.0)

"""From a simulation at the policy's rate to the frames of a rig."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.live.timeline import smoothstep
from deepmimic.anim.retarget.back_to_rig import Footing, eased, on_rig
from deepmimic.anim.retarget.canonical_frames import UP
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.rig_editing import spliced
from deepmimic.simulation.cycles import closed_like, closed_poses
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.parts import owner, roles_of
from deepmimic.simulation.performance import Performance
from deepmimic.simulation.plan import RATE
from deepmimic.simulation.planning import Planned
from deepmimic.simulation.resampling import calmed, splined
from deepmimic.simulation.source import Source
from deepmimic.simulation.supports import grounds_under
from deepmimic.simulation.travel import (
    carrier,
    hips_path,
    in_place,
    moved_along,
    root_bone,
    steady_path,
)
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations
from deepmimic.util.smoothing import blurred, interpolated

ROOT_MOTION = 0.3  # Metres from which a stagger, or travel on another rig, goes to the root bone.
DRIFT_BLUR = 0.15  # Seconds. A take on the spot is kept there, but for its quicker sway.
JOIN_SECONDS, JOIN_SPEED = (
    0.3,
    0.5,
)  # An interval joins its take over that long, or at that many m/s.


def _out_of_floor(footing: Footing, rig: Rig, shown: Array, loops: bool) -> Rig:
    needs = footing.floor - (footing.soles.lowest(rig) + footing.depths(shown)).min(axis=1)
    if loops:
        needs[[0, -1]] = needs[[0, -1]].max()
        lifts = eased(np.r_[needs[:-1], needs, needs[1:]], rig.frame_time)[len(needs) - 1 :][
            : len(needs)
        ]
    else:
        lifts = eased(needs, rig.frame_time)
    return moved_along(footing.alignment, rig, carrier(footing.alignment), np.outer(lifts, UP))


def _joined(source: Source, result: Rig) -> Rig:
    """Fading in from the take, and out to it again, where that goes on beyond the interval."""
    original = source.rig.select(slice(source.first, source.first + result.frames))
    joint, times = carrier(source.read), result.times
    gap = source.read.scale * np.linalg.norm(
        (result.translations[joint] - original.translations[joint])[-1]
    )
    spans = np.minimum([JOIN_SECONDS, max(JOIN_SECONDS, gap / JOIN_SPEED)], result.length / 2)
    shares = np.ones(len(times))
    if source.first > source.read.frames.start:
        shares *= smoothstep(times / spans[0])
    if source.first + result.frames < source.read.frames.stop:
        shares *= smoothstep(times[::-1] / spans[1])
    quaternions = []
    for own, wanted in zip(result.quaternions, original.quaternions, strict=True):
        if len(own) > 1:
            turns = to_rotations(np.broadcast_to(wanted, own.shape).copy())
            change = (turns.inv() * to_rotations(own)).as_rotvec()
            own = to_quaternions(turns * Rotation.from_rotvec(shares[:, None] * change))
        quaternions.append(own)
    translations = [
        wanted + shares[:, None] * (own - wanted) if len(own) > 1 else own
        for own, wanted in zip(result.translations, original.translations, strict=True)
    ]
    return replace(result, quaternions=quaternions, translations=translations)


def _only(parts: tuple[str, ...], source: Source, result: Rig, original: Rig) -> Rig:
    roles = {role for part in parts for role in roles_of(part, source.read, "parts")}
    chosen = [owner(source.read, joint) in roles for joint in range(len(result.names))]
    translations, quaternions = (
        [own if taken else other for taken, own, other in zip(chosen, *columns, strict=True)]
        for columns in (
            (result.translations, original.translations),
            (result.quaternions, original.quaternions),
        )
    )
    return replace(result, translations=translations, quaternions=quaternions)


def _in_file(source: Source, result: Rig) -> Rig:
    """Between the frames of the file that were left out. If it has grown longer, those at the end are dropped."""
    first, whole = source.first + source.kept.start, source.rig
    if first + result.frames > source.read.frames.stop:
        whole = whole.select(np.arange(first + result.frames).clip(0, whole.frames - 1))
    return spliced(whole, result, first)


class Draft(NamedTuple):
    """The frames that go into the result, before the user's choices of parts and travel."""

    rig: Rig
    original: Rig  # The source's, as it was mended.
    treadmill: Array  # (frames, 3): the travel that was taken out of both.
    closes: bool  # Whether it is a loop.
    reacts: bool  # Whether it was hit, or fell.


def drafted(
    fitter: PoseFitter,
    source: Source,
    done: Performance,
    planned: Planned,
    options: SimulateOptions,
    onto: Footing | None,
) -> Draft:
    character, own, step = fitter.character, source.footing.alignment, source.rig.frame_time
    simulated = np.arange(len(done.poses)) / RATE
    # Getting up makes it longer.
    delay = round((simulated[-1] - done.frames[-1] / RATE) / step)
    kept = slice(source.kept.start, source.kept.stop + delay)
    times = np.arange(max(kept.stop, own.rig.frames + delay)) * step
    poses, ends = calmed(character, done.poses, done.wanted, done.lively), times[kept][[0, -1]]
    reacts, lively = bool(planned.hits or done.falls), np.interp(ends, simulated, done.lively)
    closes = source.cycle > 0 and not reacts and lively[0] == lively[1]
    if closes:  # Before the feet are set on the floor. Little is then left to close on the rig.
        poses = closed_poses(character, poses, done.wanted, ends * RATE)
    poses = splined(character, simulated, poses, times)
    moments = np.interp(times, simulated, done.frames / RATE)
    shown = np.round(moments / step).astype(int).clip(0, own.rig.frames - 1)
    original, shown = own.rig.select(shown), 0 * shown if onto else shown
    footing, treadmill = onto or source.footing, np.zeros((len(times), 3))
    rig = on_rig(fitter, footing, poses, shown, grounds_under(character, poses, planned.plan.boxes))
    if source.treadmill is not None:
        treadmill = interpolated(moments, own.rig.times, source.treadmill)
        rig = moved_along(footing.alignment, rig, carrier(footing.alignment), -treadmill)
        original = moved_along(own, original, carrier(own), -treadmill)
    reacts_or_travels = reacts or options.restore_travel or onto
    if source.treadmill is not None and not reacts_or_travels:
        gaps = blurred(hips_path(own, rig) - hips_path(own, original), DRIFT_BLUR / step)
        rig = moved_along(own, rig, carrier(own), -gaps)
    rig, original = rig.select(kept), original.select(kept)
    if closes and not onto:
        rig = closed_like(own, rig, original)
    elif closes and (rig.frames - 1) % source.cycle == 0:
        stride = (hips_path(own, original)[-1] - hips_path(own, original)[0]) * [[0], [1]]
        ends_apart = rig.select(np.zeros(2, int))
        ends_apart = moved_along(footing.alignment, ends_apart, carrier(footing.alignment), stride)
        rig = closed_like(footing.alignment, rig, ends_apart)
    if footing.soles.from_skin:
        rig = _out_of_floor(footing, rig, shown[kept], closes)
    return Draft(rig, original, treadmill[kept], closes, reacts)


def finished_rig(
    source: Source, draft: Draft, options: SimulateOptions, onto: Footing | None
) -> Rig:
    """With all of the file's frames; or `onto` another rig, with those that were simulated."""
    rig, own, alignment = draft.rig, source.footing.alignment, (onto or source.footing).alignment
    root, hips = root_bone(alignment), carrier(alignment)
    if (draft.reacts or onto) and root != hips:
        # A game follows the root bone, and a skin may be bound to it in part.
        gaps = steady_path(alignment, rig) - (0 if onto else steady_path(own, draft.original))
        if np.abs(gaps).max() > ROOT_MOTION:
            rig = moved_along(alignment, moved_along(alignment, rig, root, gaps), hips, -gaps)
    if options.parts:
        rig = _only(options.parts, source, rig, draft.original)
    if options.interval:
        rig = _joined(source, rig)
    if options.restore_travel:
        rig = moved_along(alignment, rig, root, draft.treadmill)
    if options.in_place and (source.treadmill is None or draft.reacts):
        rig = in_place(alignment, rig, draft.closes)
    return replace(rig, start=0.0) if onto else _in_file(source, rig)

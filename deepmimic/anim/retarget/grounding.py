"""Setting a fitted figure on a flat, still floor, whatever it stood on."""

import numpy as np

from deepmimic.anim.glitches import frame_span
from deepmimic.anim.ground_contact import find_support, stretches
from deepmimic.anim.kinematics import posed
from deepmimic.anim.retarget.balance import balancing_shifts
from deepmimic.anim.retarget.canonical_frames import UP, Frames
from deepmimic.anim.retarget.foot_planting import planted_poses
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.report import Report
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.anim.sliding import lost_travel
from deepmimic.util.arrays import Array

PLATFORM_HEIGHT = 0.12  # Metres. Less is a capture's drift, and is taken out without a word.
NOTABLE_SWAY = 0.03  # Metres, likewise.
UPRIGHT = 0.7  # The cosine of the pelvis's lean.


def _platforms(times: Array, heights: Array, standing: Array, start: int) -> list[str]:
    """The height, times and frames of each stay above the lowest floor."""
    places = []
    for part in stretches(heights > PLATFORM_HEIGHT):
        on = part.start + np.flatnonzero(standing[part])
        if len(on) * times[1] > 0.1:
            places.append(
                f"{heights[on].max():.2f} m up from {times[on[0]]:.2f} s to {times[on[-1]]:.2f} s "
                f"({frame_span(start + on[0], start + on[-1])})"
            )
    return places


def grounded_poses(
    fitter: PoseFitter,
    times: Array,
    hips: Array,
    frames: Frames,
    both: Array,
    start: int,
    report: Report,
) -> tuple[Array, Array]:
    """(frames, pose size) on a floor at Y = 0, and the (frames,) metres of platforms that were flattened.

    `hips` is (frames, 3), in metres with Y up.
    `both` says in which frames the source is on both feet. The first frame is the file's `start`.
    """
    character = fitter.character
    lift, supports = find_support(character, times, fitter.poses(hips, frames))
    # Floors are judged by the feet alone, as a trunk that is thicker than the actor's lies deeper.
    feet = [fitter.roles[f"{side}_ankle"] for side in SIDES]
    feet = [foot for foot in feet if foot < len(character.bodies)]
    standing = supports[:, feet].sum(axis=1) > 0
    supports[:, feet] |= (both & standing)[:, None]
    # One who lies has other heights than the character, whatever its feet touch.
    standing &= frames["pelvis"].apply(UP)[:, 1] > UPRIGHT
    heights = (np.percentile(lift[standing], 95) if standing.any() else lift.max()) - lift
    platforms = _platforms(times, heights, standing, start)
    kept = heights if platforms and report.given.platforms == "keep" else np.zeros_like(heights)
    if platforms and not kept.any():
        report.repaired("platforms", f"flattened where it stands {', '.join(platforms)}")
    hips = hips + lift[:, None] * UP
    if report.given.restore_travel:
        travel = lost_travel(character, times, fitter.poses(hips, frames))
        report.remarks.append(
            f"travel: added {np.linalg.norm(travel[-1]):.2f} m that the feet slid"
        )
        hips = hips + travel
        supports = find_support(character, times, fitter.poses(hips, frames))[1]
    sway, state = np.zeros_like(hips), posed(character, fitter.poses(hips, frames))
    if report.given.tilt != "keep" and len(feet) == len(SIDES):
        standing &= ~np.delete(supports, feet, axis=1).any(axis=1)
        sway = balancing_shifts(fitter, times, hips, state.bodies, feet, standing)
        if (most := np.linalg.norm(sway, axis=1).max()) > NOTABLE_SWAY:
            report.repaired(
                "tilt", f"it stands off balance, so the hips were moved by up to {most:.2f} m"
            )
    poses = planted_poses(fitter, times, hips, frames, state, supports, sway)
    poses[:, 1] += kept.clip(0)
    return poses, (heights - kept).clip(0) if platforms else np.zeros(len(times))

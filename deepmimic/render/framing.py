"""Aiming the camera for a whole take at once, so that it is ready for a leap before the leap begins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from deepmimic.render.camera import LENS, view_axes
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import blurred, smoothed

EASING = 0.4  # Seconds.
FILL = 0.88  # Of the picture's width and height. The rest is for labels and shadows.
SLACK = 0.2  # Sizes of the figure by which it strays from the first before its camera follows.


class Track(NamedTuple):
    """Where a figure is."""

    hips: Array  # (frames, 3)
    bounds: Array  # (frames, 2, 3): its least and greatest place along `view_axes`.


def track(hips: Array, points: Array, view: tuple[float, ...], figure: float) -> Track:
    """Of (frames, points, 3) around a figure, with the floor under it unless it flies high."""
    below = hips.copy()
    below[:, 1] = (points[..., 1].min(axis=1) - figure).clip(0)
    seen = np.concatenate([points, below[:, None]], axis=1) @ view_axes(view).T
    return Track(hips, np.stack([seen.min(axis=1), seen.max(axis=1)], axis=1))


def _above(rows: Array, blur: float) -> Array:
    """A smooth curve over each column."""
    return smoothed(maximum_filter1d(rows, 2 * round(3 * blur) + 1, axis=0), blur)


def planned_aims(
    groups: Sequence[Sequence[Track]],
    figures: Sequence[float],
    view: tuple[float, ...],
    aspect: float,
    rate: float,
) -> Array:
    """(groups, frames, 4), as for `aimed`: a camera for each group of tracks, whose size is in `figures`.

    `aspect` is a picture's width over its height. The cameras move and zoom alike, in sizes of their
    figures, so that a difference between the pictures is one between the takes.
    """
    axes, blur, sizes = view_axes(view), EASING * rate, np.reshape(figures, (-1, 1, 1))
    hips = [np.mean([own.hips for own in group], axis=0) for group in groups]
    paths = np.array([blurred(rows * [1, 0, 1], blur) for rows in hips])
    strays = paths - paths[0]
    lengths = np.linalg.norm(strays, axis=2, keepdims=True) / (SLACK * sizes) + 1e-9
    paths -= strays * np.tanh(lengths) / lengths
    bounds = np.hstack(
        [
            (own.bounds - (path @ axes.T)[:, None]) / size
            for group, path, size in zip(groups, paths, figures, strict=True)
            for own in group
        ]
    )
    middles = (_above(bounds.max(axis=1), blur) - _above(-bounds.min(axis=1), blur)) / 2 @ axes
    middles[:, 1] = middles[:, 1].clip(0.1)  # The eye stays over the floor.
    bounds -= (middles @ axes.T)[:, None]
    across, up, _ = np.abs(bounds).max(axis=1).T
    needs = np.maximum(across / aspect, up) / FILL + LENS * bounds[..., 2].max(axis=1)
    return np.dstack([paths + sizes * middles, sizes * _above(needs, blur)[:, None]])

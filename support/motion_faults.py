"""Measuring a BVH file as bvhio reads it, and spoiling a clean one."""

from pathlib import Path

import bvhio
import numpy as np


def bvh_places(path):
    """Each joint's (frames, 3) place by name, and the seconds of a frame."""
    root, container = bvhio.readAsHierarchy(str(path)), bvhio.readAsBvh(str(path))
    joints, rows = [joint for joint, _, _ in root.layout()], []
    for frame in range(container.FrameCount):
        root.loadPose(frame)
        rows.append([list(joint.PositionWorld) for joint in joints])
    return dict(
        zip((joint.Name for joint in joints), np.array(rows).swapaxes(0, 1), strict=True)
    ), container.FrameTime


def spoil(path, output, lift, slide, degrees, seed=0):
    """Raised by `lift`, drifting along X by `slide` a frame, and with noise on every angle.

    The root's first three channels must be its position, and all others rotations.
    """
    head, _, rest = Path(path).read_text().partition("Frame Time:")
    step, *lines = rest.strip().splitlines()
    table = np.loadtxt(lines)
    table[:, 0] += slide * np.arange(len(table))
    table[:, 1] += lift
    table[:, 3:] += np.random.default_rng(seed).normal(0, degrees, table[:, 3:].shape)
    np.savetxt(output, table, "%.5f", header=f"{head}Frame Time: {step}", comments="")
    return Path(output)


def spoil_like_a_tracker(path, output, floating, excess, degrees, seed=0):
    """Floating by up to `floating`, which varies, with that share of `excess` travel, and with noise."""
    spoil(path, output, 0, 0, degrees, seed)
    head, _, rest = Path(output).read_text().partition("Frame Time:")
    step, *lines = rest.strip().splitlines()
    table = np.loadtxt(lines)
    table[:, 0:3:2] += excess * (table[:, 0:3:2] - table[0, 0:3:2])
    table[:, 1] += floating * np.cos(2 * float(step) * np.arange(len(table)) + seed) ** 2
    np.savetxt(output, table, "%.5f", header=f"{head}Frame Time: {step}", comments="")
    return Path(output)


def against_clean(places, clean, frame_time):
    """Planted feet's slide and the jitter as ratios to the `clean` motion's, and the joints' gap from it.

    A foot is planted where the clean one is low and slow. The gap is in metres, about each frame's centre.
    """
    own, wanted = (np.array([rows[name] for name in clean]) for rows in (places, clean))
    metre = np.ptp(wanted[:, 0, 1]) / 1.6
    feet = [at for at, name in enumerate(clean) if "toe" in name.lower() or "foot" in name.lower()]
    moves, clean_moves = (
        np.linalg.norm(np.diff(rows[feet][..., ::2], axis=1), axis=2) for rows in (own, wanted)
    )
    heights = wanted[feet, 1:, 1] - np.percentile(wanted[feet, :, 1], 5, axis=1)[:, None]
    planted = (heights < 0.03 * metre) & (clean_moves < 0.3 * metre * frame_time)
    jitter, clean_jitter = (
        np.linalg.norm(np.diff(rows, 2, axis=1), axis=2).mean() for rows in (own, wanted)
    )
    gaps = own - wanted
    return {
        "slide": moves[planted].mean() / clean_moves[planted].mean(),
        "jitter": jitter / clean_jitter,
        "joints": np.linalg.norm(gaps - gaps.mean(axis=0), axis=2).mean() / metre,
    }


def faults(places, clean, frame_time):
    """Floating, sliding and jitter, each beyond that of the `clean` motion, whose toes say when a foot stands."""
    toes = [name for name in clean if "toe" in name.lower()]
    toes = toes or [name for name in clean if "foot" in name.lower()]

    def measure(own):
        heights = np.min([own[toe][:, 1] for toe in toes], axis=0)
        slides = []
        for toe in toes:
            moves, still = (
                np.linalg.norm(np.diff(rows[toe][:, ::2], axis=0), axis=1) for rows in (own, clean)
            )
            slides += list(moves[still < 0.1 * still.mean()] / frame_time)
        jerks = np.linalg.norm(np.diff([own[name] for name in clean], 3, axis=1), axis=2)
        return np.array([np.median(heights), np.mean(slides), jerks.mean()])

    return dict(
        zip(("floating", "sliding", "jitter"), measure(places) - measure(clean), strict=True)
    )

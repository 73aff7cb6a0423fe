"""What a general policy learns from: the takes, the stock clips and roaming, cut up and weighted by kind."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.clip_store import LEVEL, ROUGH, STAIRS, Excerpt, save_frames
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.general.roaming_clips import climbing_clips, roaming_clips
from deepmimic.gym_envs.registration import SKILLS
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_text
from deepmimic.util.protection import release
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.resources import BULLET_DATA

# By the first pattern that a take's name or description fits.
KINDS = {
    "acrobatics": r"cartwheel|roll|flip|handstand|acrobat|breakdanc",
    "ground": r"\blie|\blay|lying|crawl|get(ting)? ?up",
    "crouch": r"crouch|duck|squat",
    "jump": r"jump|hop|skip|leap",
    "run": r"run|jog|sprint",
    "fight": r"kick|punch|box|sword|martial|karate",
    "dance": r"danc|salsa|indian|ballet|pirouette|arabesque|twist",
    "walk": r"walk|step|march",
    "other": r"",
}
# A take's weight goes with its seconds to the first power, and a kind's with the sum of those to the second.
TAKE_POWER, KIND_POWER = 0.6, 0.6
# Shares of all the weight. Captures seldom hold a flip or a get-up, which the stock clips do.
ROAMING_SHARE, CLIMBING_SHARE, STOCK_SHARE = 0.12, 0.035, 0.045
SECONDS, OVERLAP = 8.0, 1.5  # Of an excerpt at most, and of two that follow each other.
# For uneven ground: the root's least and greatest height, and its speeds in m/s for stairs and for the rest.
UPRIGHT, STAIR_SPEEDS, ROUGH_SPEEDS = (0.7, 1.1), (0.3, 1.4), (0.3, 3.5)


def descriptions(index: Path | None) -> dict[str, str]:
    """By each take's name without its suffix, from a table with the columns `name` and `description`."""
    if not index:
        return {}
    lines = read_text(index, 16 * MEGABYTE).lower().splitlines()
    for separator in "\t,;":
        for title, line in enumerate(lines[:3]):
            if {"name", "description"} <= {cell.strip(' "') for cell in line.split(separator)}:
                rows = csv.DictReader(
                    lines[title:], delimiter=separator, restval="", skipinitialspace=True
                )
                return {Path(row["name"]).stem: row["description"] for row in rows}
    raise InputError(f"{index}, line 1: expected a table with the columns name and description")


def kind_of(words: str) -> str:
    words = words.lower().replace("_", " ")
    return next(kind for kind, pattern in KINDS.items() if re.search(pattern, words))


def balanced(kinds: list[str], seconds: list[float]) -> list[float]:
    """A weight for each take. They sum to 1."""
    own, totals = [length**TAKE_POWER for length in seconds], Counter[str]()
    for kind, weight in zip(kinds, own, strict=True):
        totals[kind] += weight  # type: ignore[assignment]
    weights = [
        weight * totals[kind] ** (KIND_POWER - 1) for kind, weight in zip(kinds, own, strict=True)
    ]
    return [weight / sum(weights) for weight in weights]


def ground_for(motion: Motion) -> str:
    """Courses run straight, so they need a take that stays upright and goes somewhere."""
    places, travel = motion.poses[:, :3], motion.poses[-1, 0:3:2] - motion.poses[0, 0:3:2]
    distance, path = math.hypot(*travel), np.hypot(*np.diff(places[::5, ::2], axis=0).T).sum()
    speed, upright = distance / motion.length, UPRIGHT[0] < places[:, 1].min()
    if not upright or places[:, 1].max() > UPRIGHT[1] or distance < 0.7 * path:
        return LEVEL
    forward = to_rotations(motion.poses[:, 3:7]).apply([1, 0, 0])[:, ::2] @ travel
    if STAIR_SPEEDS[0] < speed < STAIR_SPEEDS[1] and forward.mean() > 0.8 * distance:
        return STAIRS
    return ROUGH if ROUGH_SPEEDS[0] < speed < ROUGH_SPEEDS[1] else LEVEL


def whole(file: Path) -> Excerpt:
    return Excerpt(file, 0, len(np.load(file, "r")))


def _cut(file: Path, weight: float) -> list[Excerpt]:
    times = np.load(file, "r")[:, 0]
    count = max(math.ceil((times[-1] - OVERLAP) / (SECONDS - OVERLAP)), 1)
    step = (times[-1] - OVERLAP) / count
    parts = []
    for start in step * np.arange(count):
        first, last = np.searchsorted(times, [start, start + step + OVERLAP]).tolist()
        part = Excerpt(file, first, min(last + 1, len(times)), weight / count)
        if part.last - part.first > 1:
            parts.append(part._replace(ground=ground_for(part.motion())))
    return parts


def _stored(motions: list[Motion], folder: Path, share: float, ground: str = "") -> list[Excerpt]:
    weights, excerpts = balanced([""] * len(motions), [own.length for own in motions]), []
    for motion, weight in zip(motions, weights, strict=True):
        release(file := folder / f"{Path(motion.name).stem}.npy")
        save_frames(motion, file)
        suits = ground or ground_for(motion)
        excerpts.append(Excerpt(file, 0, len(motion.times), share * weight, suits, motion.loops))
    return excerpts


def own_excerpts(folder: Path) -> list[Excerpt]:
    """Of the stock clips and of roaming, which are written into `folder`."""
    character = stock_humanoid()
    stock = [
        read_clip(BULLET_DATA / f"data/motions/humanoid3d_{skill}.txt", character)
        for skill in SKILLS
    ]
    going, others = roaming_clips(character, [own for own in stock if "getup" not in own.name])
    return [
        *_stored(stock, folder, STOCK_SHARE),
        *_stored(going, folder, 0.5 * ROAMING_SHARE, ROUGH),
        *_stored(others, folder, 0.5 * ROAMING_SHARE, LEVEL),
        *_stored(climbing_clips(character), folder, CLIMBING_SHARE, STAIRS),
    ]


def take_excerpts(takes: dict[Path, Path], described: dict[str, str]) -> list[Excerpt]:
    """`takes` has each one's file in the store."""
    kinds = [kind_of(f"{take.stem} {described.get(take.stem.lower(), '')}") for take in takes]
    seconds = [float(np.load(file, "r")[-1, 0]) for file in takes.values()]
    share = 1 - ROAMING_SHARE - CLIMBING_SHARE - STOCK_SHARE
    pairs = zip(takes.values(), balanced(kinds, seconds), strict=True)
    return [excerpt for file, weight in pairs for excerpt in _cut(file, share * weight)]

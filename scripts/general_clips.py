"""The clips that a general policy learns from: imported, mirrored, and weighted by kind."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.clip_sets import clip_sources, load_motions
from deepmimic.anim.editing import mirror
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.gym_envs.registration import SKILLS
from deepmimic.util.files import write_text
from deepmimic.util.resources import BULLET_DATA
from scripts.roaming_clips import roaming_clips

# By the first pattern that a take's name or description fits.
KINDS = {
    "acrobatics": r"cartwheel|roll|flip|handstand",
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
# To a symmetric policy a mirror image is nothing new, so that of a take is also faster or slower.
STRETCHES = 0.85, 1.15
ROAMING_SHARE = 0.14
STOCK_SHARE = 0.16  # Captures seldom hold a flip or a get-up.
# The stock clips that get more than one share of that.
HARD_STOCK = dict.fromkeys(["cartwheel", "spinkick", "roll", "kick", "jump", "dance_b", "run"], 2)


def descriptions(index: Path | None) -> dict[str, str]:
    """By each take's name, from a tab-separated table with the columns `name` and `description`."""
    rows = (
        csv.DictReader(index.read_text("utf-8-sig").splitlines(), delimiter="\t") if index else []
    )
    return {Path(row["name"]).stem: row["description"] for row in rows}


def kind_of(words: str) -> str:
    words = words.lower().replace("_", " ")
    return next(kind for kind, pattern in KINDS.items() if re.search(pattern, words))


def balanced(kinds: list[str], seconds: list[float]) -> list[float]:
    """A weight for each take. They sum to 1."""
    own, totals = [length**TAKE_POWER for length in seconds], Counter()
    for kind, weight in zip(kinds, own, strict=True):
        totals[kind] += weight
    weights = [
        weight * totals[kind] ** (KIND_POWER - 1) for kind, weight in zip(kinds, own, strict=True)
    ]
    return [weight / sum(weights) for weight in weights]


def takes_in(places: Iterable[Path]) -> list[Path]:
    return [path for place in places for path, _ in clip_sources(place)]


def _save_both(
    character: Character, motion: Motion, folder: Path, name: str, stretch: float = 1.0
) -> None:
    save_motion(motion, folder / f"{name}.txt")
    mirrored = replace(mirror(character, motion), times=stretch * motion.times)
    save_motion(mirrored, folder / f"{name}.mirrored.txt")


def convert(character: Character, take: Path, folder: Path, stretch: float) -> float:
    """Write a take, and its mirror image `stretch` times as long, unless they are there. Returns its seconds."""
    done = (folder / f"{take.stem}.mirrored.txt").exists()
    (motion,) = load_motions(folder / f"{take.stem}.txt" if done else take, character)
    if not done:
        _save_both(character, motion, folder, take.stem, stretch)
    return motion.length


def write_clip_list(
    character: Character, takes: list[Path], described: dict[str, str], path: Path
) -> None:
    """Of the takes, the stock clips and roaming. The clips go in a folder beside it."""
    folder = path.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)
    stock = [BULLET_DATA / f"data/motions/humanoid3d_{skill}.txt" for skill in SKILLS]
    random = np.random.default_rng(0)
    seconds = [convert(character, take, folder, random.uniform(*STRETCHES)) for take in takes]
    for clip in stock:
        convert(character, clip, folder, 1.0)
    kinds = [kind_of(f"{take.stem} {described.get(take.stem, '')}") for take in takes]
    shares = [HARD_STOCK.get(skill, 1) for skill in SKILLS]
    weights = [(1 - STOCK_SHARE - ROAMING_SHARE) * weight for weight in balanced(kinds, seconds)]
    weights += [STOCK_SHARE * share / sum(shares) for share in shares]
    performed = [load_motions(clip, character)[0] for clip in stock if "getup" not in clip.name]
    roaming = list(roaming_clips(character, performed))
    for motion in roaming:
        _save_both(character, motion, folder, motion.name)
    weights += [
        ROAMING_SHARE * weight
        for weight in balanced([""] * len(roaming), [motion.length for motion in roaming])
    ]
    names = [take.stem for take in takes + stock] + [motion.name for motion in roaming]
    entries = [
        {"File": f"{folder.name}/{name}{suffix}.txt", "Weight": round(weight, 7)}
        for name, weight in zip(names, weights, strict=True)
        for suffix in ("", ".mirrored")
    ]
    write_text(path, json.dumps({"Motions": entries}, indent=1))

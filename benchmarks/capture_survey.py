"""Import every capture in a folder with no flags, and count what would spoil training on the clips.

    python -m benchmarks.capture_survey FOLDER [--worst 10]

It measures the clips that training gets, and shares none of the importer's rules for finding faults.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import joint_rotations
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA

FEET = [5, 11]
END_STEPS = 4


class Measures(NamedTuple):
    jump: float
    end_jump: float
    joint_speed: float
    ankle: float
    floating: float
    sunken: float
    raised_foot: float


# What is measured, and the value over which a take is counted.
LIMITS = {
    "jump": ("degrees by which a joint's step exceeds both steps beside it", 45),
    "end_jump": ("degrees by which a step at either end exceeds the take's next ten", 45),
    "joint_speed": ("rad/s of the fastest joint", 40),
    "ankle": ("degrees between a foot and its shin", 110),
    "floating": ("seconds on end with nothing within 3 cm of the floor, and no free fall", 0.2),
    "sunken": ("cm under the floor", 1),
    "raised_foot": ("cm of a still foot over the floor, in the median, while the other stands", 3),
}


def longest_run(flags: np.ndarray) -> int:
    return int(np.bincount(ndimage.label(flags)[0])[1:].max(initial=0))


def measure(character: Character, motion: Motion) -> Measures:
    step, turns = motion.times[1], joint_rotations(character, motion.poses)
    steps = np.degrees([(turn[:-1].inv() * turn[1:]).magnitude() for turn in turns])
    # Against the nearer step on each side that is not the jump's own return.
    padded = np.pad(steps, [(0, 0), (2, 2)], "reflect")
    beside = np.maximum(
        np.minimum(padded[:, :-4], padded[:, 1:-3]), np.minimum(padded[:, 3:-1], padded[:, 4:])
    )
    ends = [
        (rows[:, :END_STEPS].max(axis=1) - rows[:, END_STEPS:][:, :10].max(axis=1, initial=0)).max()
        for rows in (steps, steps[:, ::-1])
    ]
    heights = body_heights(character, motion.poses)
    centres = posed(character, motion.poses).bodies[:, :, CENTER : CENTER + 3]
    mass_height = centres[:, :, 1] @ character.skeleton.mass_share
    climb = np.gradient(ndimage.gaussian_filter1d(mass_height, 1.0), step)
    floating = (heights.min(axis=1) > 0.03) & (np.gradient(climb, step) > -3)
    still = np.linalg.norm(np.gradient(centres[:, FEET], step, axis=0), axis=2).max(axis=1) < 0.1
    # A foot that is over 15 cm up was lifted on purpose.
    higher = heights[:, FEET].max(axis=1)
    both = still & (higher < 0.15) & (heights[:, FEET].min(axis=1) < 0.03)
    return Measures(
        (steps - beside)[:, END_STEPS:-END_STEPS].max(initial=0),
        max(ends),
        np.radians(steps.max()) / step,
        np.degrees(max(turns[foot].magnitude().max() for foot in FEET)),
        longest_run(floating) * step,
        -100 * heights.min(),
        100 * np.median(higher[both]) if both.sum() * step > 0.5 else 0,
    )


def summarize(takes: dict[str, Measures], worst: int) -> None:
    table = np.array(list(takes.values()))
    for column, (meaning, limit) in zip(table.T, LIMITS.values(), strict=True):
        print(
            f"{(column > limit).sum():4} takes over {limit} {meaning}; the most is {column.max():.2f}"
        )
    excess = table / [limit for _, limit in LIMITS.values()]
    for row in np.argsort(-excess.max(axis=1))[:worst]:
        over = [
            f"{name} {table[row, at]:.2f}" for at, name in enumerate(LIMITS) if excess[row, at] > 1
        ]
        print(f"{list(takes)[row]}: {', '.join(over) or 'within the limits'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worst", type=int, default=10, help="how many takes to name")
    options, humanoid = parser.parse_args(), load_character(DATA / HUMANOID)
    paths = sorted(path for path in options.folder.rglob("*") if path.suffix.lower() == ".bvh")
    takes = {}
    for path in paths:
        try:
            takes[str(path.relative_to(options.folder))] = measure(
                humanoid, import_capture(path, humanoid)[0]
            )
        except InputError as error:
            print(f"refused: {error}")
    print(f"{len(takes)} of {len(paths)} takes imported")
    if takes:
        summarize(takes, options.worst)


if __name__ == "__main__":
    main()

"""Which of a robot's joints a file's names mean."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

_SPELLINGS = {
    "l": "left", "r": "right", "degree": "deg", "degrees": "deg", "radian": "rad", "radians": "rad",
    "meters": "m", "metres": "m", "inches": "inch", "sec": "s", "seconds": "s",
}  # fmt: skip
_FILLERS = {"joint", "dof", "link", "q", "qpos", "pos", "position", "angle", "rad", "deg"}


def words_of(name: str) -> list[str]:
    """In lower case, however they are joined."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).replace("°", " deg")
    return [_SPELLINGS.get(word, word) for word in re.findall(r"[^\W\d_]+|\d+", spaced.lower())]


def _spellings(name: str) -> list[str]:
    """From the strictest. A bare number is none, as some count from 0 and some from 1."""
    parts = name, re.split("[/:]", name)[-1]
    loose = [
        " ".join(sorted(word for word in words_of(part) if word not in _FILLERS)) for part in parts
    ]
    return [name.strip(), *(key for key in loose if re.search(r"[^\d ]", key))]


def joint_names(character: Character) -> list[str]:
    assert character.robot
    return [character.robot.links[body].joint_name for body in character.driven]


def find_joints(names: list[str], character: Character) -> Array:
    """For each name: the joint's place in `character.driven`, or -1."""
    spellings = [set(_spellings(name)) for name in joint_names(character)]
    counts = Counter(key for keys in spellings for key in keys)
    known = {key: joint for joint, keys in enumerate(spellings) for key in keys if counts[key] == 1}
    known |= {name: joint for joint, name in enumerate(joint_names(character))}
    found = (next((known[key] for key in _spellings(name) if key in known), -1) for name in names)
    return np.fromiter(found, int)


def named_joints(path: Path, names: list[str], character: Character) -> tuple[Array, list[str]]:
    """As `find_joints`, and lines on what only the file or only the robot has."""
    joints, robot = find_joints(names, character), Path(character.name).name
    known = joint_names(character)
    for joint, count in Counter(joints[joints >= 0].tolist()).items():
        if count > 1:
            raise InputError(f"{path}: {count} columns name the joint {known[joint]}")
    unknown = [name for name, joint in zip(names, joints, strict=True) if joint < 0]
    missing = [known[joint] for joint in character.motors if joint not in joints]
    # Both at once are most likely one joint under two names.
    if missing and (unknown or 2 * len(missing) > len(character.motors)):
        stray = f", and {robot} has no joint {brief(unknown[0])}" if unknown else ""
        raise InputError(f"{path}: has no angles for {missing[0]}{stray}")
    return joints, unshared(character, unknown, missing)


def unshared(character: Character, extra: list[str], missing: list[str]) -> list[str]:
    lines = []
    if extra:
        lines.append(f"left out, as {Path(character.name).name} has no such joints: {brief(extra)}")
    if missing:
        lines.append(f"held at zero, as the clip lacks them: {', '.join(missing)}")
    return lines

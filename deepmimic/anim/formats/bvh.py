"""Reading BVH files."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import IDENTITY
from deepmimic.anim.formats.choice import MAX_JOINTS
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE, Rig, holds_still
from deepmimic.anim.motion import MAX_FRAMES
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import MEGABYTE, read_text
from deepmimic.util.quaternions import to_quaternions

_CHANNELS = [f"{axis}{kind}" for kind in ("position", "rotation") for axis in "xyz"]
_MOTION_HEAD = re.compile(
    r"\s*frames\s*:?\s*(\d{1,12})[\s,]+frame\s*time\s*:?[ \t]*(\S+)[^\n]*\n", re.IGNORECASE
)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    # Each one's column, in the file's order.
    channels: dict[str, int] = field(default_factory=dict)


class BvhLayout(NamedTuple):
    """How a file spelled its joints."""

    offsets: list[Array]
    channels: list[list[str]]  # Such as "xposition".
    adds: bool  # Whether position channels add to the offsets.
    # By joint and name, the channels that a rig has no place for, as functions of the file's seconds.
    scales: Mapping[tuple[int, str], Callable[[Array], Array]] = {}


def _number(word: str) -> float:
    """NaN unless it is a usable number. Some exporters write the decimal comma of their locale."""
    try:
        value = float(word.rstrip(",").replace(",", "."))
    except ValueError:
        return np.nan
    return value if abs(value) <= 1e9 else np.nan


class _Hierarchy:
    """Reads the part before MOTION."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._line, self.columns = path, 1, 0
        self.joints: list[_Joint] = []
        self._words = self._split(text)
        self._read()

    def _split(self, text: str) -> Iterator[str]:
        for match in re.finditer(r"\n|#.*|[{}]|[^\s{}]+", text):
            if match[0] == "\n":
                self._line += 1
            elif match[0][0] != "#":
                yield match[0].rstrip(",")

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._line}: {problem}")

    def _open(self, keyword: str, parent: int) -> None:
        words, line = [], self._line
        while (word := next(self._words, None)) != "{":
            if word is None or self._line > line:
                raise self._error(f"expected {{ after {keyword.upper()} and its name")
            words.append(word)
        if (keyword == "root") != (parent < 0) or (keyword == "root" and self.joints):
            raise self._error(
                "there must be one ROOT, around all joints. Export one skeleton to a file."
            )
        if len(self.joints) == MAX_JOINTS:
            raise self._error(f"over the limit of {MAX_JOINTS} joints and End Sites")
        name = "" if keyword == "end" else " ".join(words) or f"joint{len(self.joints)}"
        self.joints.append(_Joint(name, parent))

    def _channels(self, joint: _Joint) -> None:
        count = next(self._words, "")
        if count not in set("0123456789"):
            raise self._error(f"CHANNELS must start with a count up to 9, not {brief(count)}")
        for _ in range(int(count)):
            name = next(self._words, "").lower()
            if name in joint.channels or not re.fullmatch("[xyz](position|rotation|scale)", name):
                raise self._error(f"the channel {brief(name)} is unknown or repeated")
            joint.channels[name] = self.columns
            self.columns += 1

    def _read(self) -> None:
        if next(self._words, "").lower() != "hierarchy":
            raise self._error("not a BVH file, which starts with HIERARCHY")
        current = -1
        for word in self._words:
            keyword = word.lower()
            if keyword in ("root", "joint", "end"):
                self._open(keyword, current)
                current = len(self.joints) - 1
            elif current < 0 or keyword not in ("offset", "channels", "}"):
                raise self._error(f"did not expect {brief(word)}")
            elif keyword == "offset":
                offset = np.array([_number(next(self._words, "")) for _ in range(3)])
                if np.isnan(offset).any():
                    raise self._error("OFFSET needs three numbers")
                self.joints[current].offset = offset
            elif keyword == "channels":
                self._channels(self.joints[current])
            else:
                current = self.joints[current].parent
        if current >= 0 or not self.columns:
            raise self._error("MOTION comes before a whole skeleton with channels. Is a } missing?")


def _read_table(path: Path, text: str, start: int, frames: int, columns: int, least: int) -> Array:
    rows: list[Array] = []
    for number, match in enumerate(
        re.compile(r"^.*$", re.MULTILINE).finditer(text, start), text.count("\n", 0, start) + 1
    ):
        line = match[0].strip("\0\x1a \t,")
        if not line:
            continue
        words = line.split()
        if len(words) != columns or "," in line:
            apart = line.replace(",", " ").split()
            words = apart if len(apart) == columns else words
        place = f"{path}, line {number}"
        if len(words) != columns:
            raise InputError(
                f"{place}: {len(words)} values, but the skeleton has {columns} channels"
            )
        try:
            row = np.array(words, float)
        except ValueError:
            row = np.array([_number(word) for word in words])
        if not (sound := np.abs(row) <= 1e9).all():
            raise InputError(f"{place}: {brief(words[sound.argmin()])} is not a finite number")
        rows.append(row)
        if len(rows) > MAX_FRAMES:
            raise InputError(f"{place}: over the limit of {MAX_FRAMES} frames")
    # Exporters are often one out. A file that is further out has been cut short or edited.
    if len(rows) < max(frames - 1, least):
        raise InputError(
            f"{path}: declares {frames} frames and holds {len(rows)}. It needs all of them, and at least 2."
        )
    return np.array(rows or [np.zeros(columns)])


def _translations(joints: list[_Joint], table: Array) -> tuple[list[Array], bool]:
    """And whether position channels add to OFFSET. In most files they take its place."""
    moved = {}
    for index, joint in enumerate(joints):
        axes = [axis for axis in range(3) if _CHANNELS[axis] in joint.channels]
        if axes:
            moved[index] = axes, table[:, [joint.channels[_CHANNELS[axis]] for axis in axes]]
    votes = 0.0
    for index, (axes, values) in moved.items():
        middle, offset = np.median(values, axis=0), joints[index].offset[axes]
        if index and holds_still(values, float(np.linalg.norm(offset))):
            votes += np.linalg.norm(middle - offset) - np.linalg.norm(middle)
    translations = [joint.offset[None] for joint in joints]
    for index, (axes, values) in moved.items():
        translations[index] = translations[index].repeat(len(table), axis=0)
        translations[index][:, axes] = values + (joints[index].offset[axes] if votes > 0 else 0)
    return translations, bool(votes > 0)


def _quaternions(joint: _Joint, table: Array) -> Array:
    turns = {name[0].upper(): column for name, column in joint.channels.items() if "rot" in name}
    if not turns:
        return np.array([IDENTITY])
    angles = table[:, list(turns.values())]
    return to_quaternions(Rotation.from_euler("".join(turns), angles, degrees=True))


def read_bvh(path: Path, least_frames: int = 2) -> Rig:
    """In the file's own units and axes, with each End Site as a joint without a name."""
    # Older tools write joint names in any code page.
    text = read_text(path, MAX_CAPTURE_SIZE, errors="replace")
    divide = re.search(
        r"(?:^|(?<=\}))[ \t]*motion\b", text[:MEGABYTE], re.IGNORECASE | re.MULTILINE
    )
    if not divide:
        raise InputError(f"{path}: not a BVH file, as no line in its first megabyte says MOTION")
    hierarchy = _Hierarchy(path, text[: divide.start()])
    head = _MOTION_HEAD.match(text, divide.end())
    if not head or not 1e-4 <= _number(head[2]) <= 10:
        line = text.count("\n", 0, divide.end()) + 2
        raise InputError(
            f"{path}, line {line}: expected Frames: and a count, then Frame Time: and 0.0001 to 10 seconds"
        )
    if int(head[1]) > MAX_FRAMES:
        raise InputError(f"{path}: {head[1]} frames; the limit is {MAX_FRAMES}")
    table = _read_table(path, text, head.end(), int(head[1]), hierarchy.columns, least_frames)
    joints = hierarchy.joints
    translations, adds = _translations(joints, table)
    times = np.arange(len(table)) * _number(head[2])
    scales: dict[tuple[int, str], Callable[..., Any]] = {
        (index, name): partial(np.interp, xp=times, fp=table[:, column].copy())
        for index, joint in enumerate(joints)
        for name, column in joint.channels.items()
        if name.endswith("scale")
    }
    return Rig(
        str(path),
        [joint.name for joint in joints],
        [joint.parent for joint in joints],
        _number(head[2]),
        translations,
        [_quaternions(joint, table) for joint in joints],
        layout=BvhLayout(
            [joint.offset for joint in joints],
            [[*joint.channels] for joint in joints],
            adds,
            scales,
        ),
    )

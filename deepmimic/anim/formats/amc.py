"""Reading Acclaim's AMC motions with their ASF skeletons, as CMU's database has them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import IDENTITY
from deepmimic.anim.formats.choice import Choice, assumed_rate, check_extent
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE, Rig
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_text
from deepmimic.util.quaternions import to_quaternions

USUAL_RATE, INCH = 120, 0.0254
Line = tuple[str, list[str]]  # A place for messages, and words.


@dataclass
class _Bone:
    name: str
    direction: Array = field(default_factory=lambda: np.zeros(3))
    length: float = 0.0
    axis: Array = field(default_factory=lambda: np.zeros(3))
    order: str = "xyz"
    freedoms: list[str] = field(default_factory=list)


def _lines(path: Path, text: str) -> Iterator[Line]:
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].replace(",", " ").split():
            yield f"{path}, line {number}", words


def _numbers(line: Line, count: int, exactly: bool = False) -> Array:
    """Those after the first word."""
    place, (name, *words) = line
    try:
        values = np.array(words if exactly else words[:count], float)
    except ValueError:
        values = np.array([np.nan])
    if len(values) != count or not (np.abs(values) < 1e9).all():
        raise InputError(f"{place}: {brief(name)} needs {count} numbers")
    return values


def _order(line: Line) -> str:
    if sorted(order := line[1][-1].lower()) != list("xyz"):
        raise InputError(f"{line[0]}: axis must end in an order such as XYZ")
    return order


class _Skeleton:
    def __init__(self, path: Path) -> None:
        self.bones = {"root": _Bone("root")}  # By their names in lower case.
        self.parents: dict[str, str] = {}
        self.metres, self.degrees = INCH, True
        section, bone = "", self.bones["root"]
        for line in _lines(path, read_text(path, errors="replace")):
            words = [word.lower() for word in line[1]]
            if words[0].startswith(":"):
                section = words[0]
            elif section == ":units" and words[0] == "length":
                self.metres = INCH / (abs(_numbers(line, 1)[0]) or 1)
            elif section == ":units" and words[0] == "angle":
                self.degrees = words[-1].startswith("deg")
            elif section == ":bonedata" and words[0] == "begin":
                bone = _Bone("")
            elif section in (":root", ":bonedata"):
                self._describe(bone, words[0], line)
            elif section == ":hierarchy" and words[0] not in ("begin", "end"):
                if unknown := [word for word in words if word not in self.bones]:
                    raise InputError(f"{line[0]}: there is no bone {brief(unknown[0])}")
                self.parents |= {child: words[0] for child in words[1:] if child != "root"}
        if not self.parents:
            raise InputError(f"{path}: not an ASF file, as it has no :hierarchy of bones")

    def _describe(self, bone: _Bone, key: str, line: Line) -> None:
        if key == "name":
            bone.name = line[1][-1]
            self.bones[bone.name.lower()] = bone
        elif key == "direction":
            bone.direction = _numbers(line, 3)
        elif key == "length":
            bone.length = _numbers(line, 1)[0]
        elif key in ("dof", "order"):
            bone.freedoms = [word.lower() for word in line[1][1:]]
        elif key == "orientation" or (key == "axis" and len(line[1]) > 2):
            bone.axis = _numbers(line, 3)
        if key == "axis":
            bone.order = _order(line)

    def in_order(self) -> list[str]:
        """Parents first."""
        names = ["root"]
        for name in names:
            names += [child for child, parent in self.parents.items() if parent == name]
        return names


def _skeleton_file(path: Path, text: str) -> Path:
    """The one of the same name, of the subject's number, that the motion names, or else the only one."""
    found = {
        file.stem.lower(): file for file in path.parent.iterdir() if file.suffix.lower() == ".asf"
    }
    named = re.match(r"#!OML:ASF (.*)", text)
    stems = (
        path.stem,
        path.stem.partition("_")[0],
        PureWindowsPath(named[1].strip() if named else "").stem,
    )
    for stem in (*stems, *(found if len(found) == 1 else ())):
        if stem.lower() in found:
            return found[stem.lower()]
    raise InputError(f"{path}: needs its skeleton beside it, as {stems[1]}.asf")


def _frames(path: Path, text: str, skeleton: _Skeleton) -> tuple[dict[str, Array], bool]:
    """Each bone's (frames, freedoms) values, and whether angles are in degrees."""
    frames = len(re.findall(r"^[ \t]*\d+[ \t]*$", text, re.MULTILINE))
    check_extent(path, frames, len(skeleton.bones))
    tables = {
        name: np.full((frames, len(bone.freedoms)), np.nan) for name, bone in skeleton.bones.items()
    }
    frame, degrees = -1, skeleton.degrees
    for line in _lines(path, text):
        name = line[1][0].lower()
        if name.startswith(":"):
            degrees = {":degrees": True, ":radians": False}.get(name, degrees)
        elif name.isdecimal() and frame + 1 < frames:
            frame += 1
        elif name not in tables or frame < 0:
            raise InputError(
                f"{line[0]}: expected a frame's number or a bone of its skeleton, not {brief(name)}"
            )
        else:
            tables[name][frame] = _numbers(line, tables[name].shape[1], exactly=True)
    for name, table in tables.items():
        missing = np.isnan(table).any(axis=1)
        if missing.any() and (name == "root" or not missing.all()):
            raise InputError(f"{path}: frame {missing.argmax() + 1} has no line for {name}")
    return {name: np.nan_to_num(table) for name, table in tables.items()}, degrees


def read_amc(path: Path, choice: Choice) -> Rig:
    """In the skeleton's units, with a joint at the start of each bone."""
    text = read_text(path, MAX_CAPTURE_SIZE, errors="replace")
    skeleton = _Skeleton(_skeleton_file(path, text))
    (tables, degrees), names = _frames(path, text, skeleton), skeleton.in_order()
    ends = {name: (bone.length * bone.direction)[None] for name, bone in skeleton.bones.items()}
    translations, quaternions = [], []
    for name in names:
        bone = skeleton.bones[name]
        values = dict(zip(bone.freedoms, tables[name].T, strict=True))
        zeros = np.zeros(len(tables[name]))
        axes = Rotation.from_euler(
            bone.order,
            bone.axis[["xyz".index(axis) for axis in bone.order]],
            degrees=skeleton.degrees,
        )
        angles = np.transpose([values.get(f"r{axis}", zeros) for axis in bone.order])
        quaternions.append(
            to_quaternions(
                axes * Rotation.from_euler(bone.order, angles, degrees=degrees) * axes.inv()
            )
        )
        travel = np.transpose([values.get(f"t{axis}", zeros) for axis in "xyz"])
        translations.append(travel if name == "root" else ends[skeleton.parents[name]])
    leaves = [name for name in names if name not in skeleton.parents.values()]
    rate, notes = assumed_rate(choice, USUAL_RATE)
    return Rig(
        str(path),
        [skeleton.bones[name].name for name in names] + [""] * len(leaves),
        [
            -1,
            *(names.index(skeleton.parents[name]) for name in names[1:]),
            *map(names.index, leaves),
        ],
        1 / rate,
        translations + [ends[name] for name in leaves],
        quaternions + [np.array([IDENTITY])] * len(leaves),
        metres=skeleton.metres,
        notes=tuple(notes),
    )

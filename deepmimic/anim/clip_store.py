"""Hours of the stock humanoid's takes, kept on disk and read a few seconds at a time.

Each take is one float32 array of a time and a pose for each frame. Readers map it, so all ranks
share the one copy that the operating system holds. A list of excerpts says which parts to learn.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.motion import Motion
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, MEGABYTE, replacing, write_text
from deepmimic.util.json_file import Fields, read_json

VERSION, MAX_LIST_SIZE = 1, 64 * MEGABYTE
# Besides level ground, an excerpt may suit slopes and bumps, or those and stairs too.
LEVEL, ROUGH, STAIRS = GROUNDS = "level", "rough", "stairs"


class Excerpt(NamedTuple):
    file: Path
    first: int  # Frames. The last is not included.
    last: int
    weight: float = 1.0
    ground: str = LEVEL
    loops: bool = False

    def motion(self) -> Motion:
        character = stock_humanoid()
        try:
            frames = np.load(self.file, "r", allow_pickle=False)[self.first : self.last]
            times, poses = frames[:, 0].astype(float), np.array(frames[:, 1:], float)
        except (*ARCHIVE_ERRORS, OSError) as error:
            raise InputError(f"{self.file}: cannot be read as a take's frames ({error})") from None
        if len(times) < 2 or poses.shape[1] != character.pose_size or np.diff(times).min() <= 0:
            raise InputError(f"{self.file}: has no clip in frames {self.first} to {self.last}")
        for start in character.quaternion_starts.values():
            turns = poses[:, start : start + 4]
            turns /= np.sqrt(np.einsum("ij,ij->i", turns, turns))[:, None]
        poses[:, 0:3:2] -= poses[0, 0:3:2]
        return Motion(self.file.stem, times - times[0], poses, self.loops)


def save_frames(motion: Motion, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, np.c_[motion.times, motion.poses].astype(np.float32))


def write_excerpts(excerpts: Iterable[Excerpt], path: Path) -> None:
    """Their files must be in its folder, or below it."""
    keys = "File", "First", "Last", "Weight", "Ground", "Loop"
    rows = (
        json.dumps(dict(zip(keys, (file.relative_to(path.parent).as_posix(), *rest), strict=True)))
        for file, *rest in excerpts
    )
    write_text(path, f'{{"Version": {VERSION}, "Excerpts": [\n' + ",\n".join(rows) + "\n]}\n")


def _excerpt(folder: Path, fields: Fields) -> Excerpt:
    return Excerpt(
        folder / fields.text("File"), fields.integer("First"), fields.integer("Last"),
        fields.number("Weight", 1.0, 0), fields.choice("Ground", GROUNDS, LEVEL), fields.boolean("Loop"),
    )  # fmt: skip


def read_excerpts(path: Path) -> list[Excerpt]:
    fields = read_json(path, MAX_LIST_SIZE)
    if (version := fields.integer("Version", VERSION, 1)) > VERSION:
        raise InputError(f"{path}: version {version} needs a newer deepmimic; this reads {VERSION}")
    excerpts = [_excerpt(path.parent, entry) for entry in fields.children("Excerpts")]
    if not any(excerpt.weight for excerpt in excerpts):
        raise InputError(f"{path}: expected some excerpts with a weight above zero")
    return excerpts

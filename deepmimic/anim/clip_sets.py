"""What `--motion_file` names: one clip or capture, a weighted list of them, or a folder."""

import hashlib
from dataclasses import replace
from pathlib import Path

from deepmimic.anim.bodies.files import read_clip_for
from deepmimic.anim.character import Character
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import READERS, is_capture
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE
from deepmimic.anim.formats.robot_clips import is_robot_clip, read_robot_clip
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.roles import is_mapping
from deepmimic.util.errors import InputError, brief, note
from deepmimic.util.files import MEGABYTE, read_bytes
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import find

MAX_CLIPS, MAX_MAPPING_SIZE = 1000, 4096
Sources = list[tuple[Path, float]]  # Files, with how often each is drawn.


def _listed(path: Path, entry: Fields) -> tuple[Path, float]:
    entry.expect(["File", "Weight"])
    return find(entry.text("File"), "motions", path, entry.place), entry.number("Weight", 1.0, 0)


def _is_mapping_file(path: Path) -> bool:
    """One is often kept beside the takes that need it."""
    if path.suffix.lower() not in (".txt", ".json"):
        return False
    try:
        return is_mapping(read_json(path, MAX_MAPPING_SIZE))
    except InputError:
        return False


def folder_files(path: Path) -> list[Path]:
    """The takes and clips in a folder."""
    entries = [file for file in sorted(path.glob("[!.]*")) if not _is_mapping_file(file)]
    # Beside clips, other animation files are most likely what those were made from.
    has_clips = any(file.suffix.lower() in (".txt", ".json") for file in entries)
    suffixes = (".txt", ".json", *([".bvh"] if has_clips else READERS))
    # Beside anything else, a CSV file is most likely an index.
    if not any(file.suffix.lower() in suffixes for file in entries):
        suffixes += (".csv",)
    sources = [file for file in entries if file.suffix.lower() in suffixes and file.is_file()]
    named = {file.name for file in entries if file.suffix.lower() != ".asf"}
    if others := sorted(named - {file.name for file in sources}):
        note(f"{path}: left out {brief(others)}, as only {', '.join(suffixes)} files are read.")
    return sources


def clip_sources(path: Path) -> Sources:
    if path.is_dir():
        sources = [(file, 1.0) for file in folder_files(path)]
    elif (
        is_capture(path)
        or path.suffix.lower() == ".csv"
        or path.stat().st_size > MEGABYTE
        or "Motions" not in (fields := read_json(path))
    ):
        return [(path, 1.0)]
    else:
        fields.expect(["Motions"])
        sources = [_listed(path, entry) for entry in fields.children("Motions")]
    if len(sources) > MAX_CLIPS or not any(weight for _, weight in sources):
        raise InputError(f"{path}: expected 1 to {MAX_CLIPS} clips, with some weight above zero")
    return sources


def sources_digest(sources: Sources, choice: Choice) -> str:
    """Identifies the files' bytes and weights, whatever their names, and what is chosen from them."""
    # Models record the digest, so what goes into it for a given choice can never change.
    orders = choice.quaternion_order, choice.joint_order
    chosen = choice.take, choice.frame_rate, *(orders if any(orders) else ())
    digest = hashlib.sha256(repr(chosen).encode() if any(chosen) else b"")
    if choice.mapping:
        digest.update(read_bytes(choice.mapping, MEGABYTE))
    for path, weight in sources:
        digest.update(read_bytes(path, MAX_CAPTURE_SIZE) + repr(weight).encode())
    return digest.hexdigest()[:16]


def load_sources(
    sources: Sources, character: Character, choice: Choice
) -> tuple[list[Motion], list[str]]:
    """The clips, and the importer's report on those that were captures."""
    motions, report = [], []
    for path, weight in sources:
        if is_robot_clip(path, character):
            motion, lines = read_robot_clip(path, character, choice)
        elif is_capture(path):
            motion, lines = import_capture(path, character, choice)
        else:
            motion, lines = read_clip_for(path, character), []
        motions.append(replace(motion, weight=weight))
        report += [f"{path.name}: {line}" if len(sources) > 1 else line for line in lines]
    return motions, report


def load_motions(path: Path, character: Character, choice: Choice = Choice()) -> list[Motion]:
    return load_sources(clip_sources(path), character, choice)[0]

"""Importing many takes into a clip store, once."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.clip_store import save_frames
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE
from deepmimic.util.errors import InputError, note
from deepmimic.util.files import read_bytes
from deepmimic.util.processes import in_workers


def _imported(take: Path, folder: Path) -> Path | str:
    """Its file in the store, or else why it has none. The name changes when the take does."""
    try:
        digest = hashlib.sha256(read_bytes(take, MAX_CAPTURE_SIZE)).hexdigest()[:12]
        if not (path := folder / f"{take.stem[:100]}.{digest}.npy").exists():
            save_frames(load_motions(take, stock_humanoid())[0], path)
    except InputError as error:
        return str(error)
    return path


def import_takes(takes: list[Path], folder: Path, workers: int) -> Iterator[tuple[Path, Path]]:
    """Each take with its file in `folder`. One that cannot be imported is named and left out."""
    with in_workers(_imported, [(take, folder) for take in takes], workers) as results:
        for take, result in zip(takes, tqdm(results, "importing", disable=None), strict=True):
            if isinstance(stored := result(), Path):
                yield take, stored
            else:
                note(f"warning: left out {stored}")

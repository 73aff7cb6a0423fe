"""Which files of a folder `simulate` takes, and what it calls their results."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from deepmimic.anim.formats.registry import READERS
from deepmimic.simulation.options import SimulateOptions
from deepmimic.util.errors import InputError, note
from deepmimic.util.protection import protect

MAX_FILES, MAX_NAMED = 1000, 20


def folder_jobs(folder: Path, options: SimulateOptions) -> dict[Path, SimulateOptions]:
    """Each animation in the folder, with options that name outputs of its own."""
    entries = sorted(folder.glob("[!.]*"))
    files = [file for file in entries if file.suffix.lower() in READERS and file.is_file()]
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(
            f"{folder}: expected 1 to {MAX_FILES} files that end in {', '.join(READERS)}"
        )
    for output in filter(None, (options.output, options.video)):
        if output.is_file() or output.resolve() == folder.resolve():
            raise InputError(f"{output}: the results of a folder need another folder")
    protect(*entries)
    # Skeletons and buffers are parts of the animations beside them.
    skipped = [
        entry.name + ("/" if entry.is_dir() else "")
        for entry in entries
        if entry not in files and entry.suffix.lower() not in (".asf", ".bin")
    ]
    if skipped:
        more = f" and {len(skipped) - MAX_NAMED} more" if len(skipped) > MAX_NAMED else ""
        note(
            f"{folder}: skipped {', '.join(skipped[:MAX_NAMED])}{more}. "
            f"Only the folder's own {', '.join(READERS)} files are simulated."
        )
    # A stem will do unless it is another's stem or whole name.
    uses = Counter(name.casefold() for file in files for name in (file.stem, file.name))
    jobs = {}
    for file in files:
        name = file.stem if uses[file.stem.casefold()] == 1 else file.name
        suffix = ".bvh" if (options.onto or file).suffix.lower() == ".bvh" else ".glb"
        jobs[file] = replace(
            options,
            output=options.output and options.output / f"{name}{suffix}",
            video=options.video and options.video / f"{name}.mp4",
        )
    return jobs

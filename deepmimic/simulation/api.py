"""`deepmimic.simulate`, which the command also calls."""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.formats.registry import READERS, check_writable, write_rig
from deepmimic.anim.motion import save_motion
from deepmimic.render.look import LookOptions
from deepmimic.render.video import check_video_name
from deepmimic.simulation.film import write_comparison
from deepmimic.simulation.finishing import finished_rig
from deepmimic.simulation.following import Departure, Push
from deepmimic.simulation.improving import best_policy
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.source import Source, load_source
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.communicator import usable_cores
from deepmimic.util.errors import InputError, brief, note
from deepmimic.util.files import File
from deepmimic.util.options import check_keys, fields_of, read_options
from deepmimic.util.protection import check_output, protect, protecting_inputs
from deepmimic.util.resources import DATA, find

MAX_FORCE, MAX_FILES, MAX_WORKERS = 1e5, 1000, 16


@dataclass(frozen=True)
class Simulation:
    """What became of one file. Times are the source's seconds, and distances are at an adult's size."""

    source: Path
    output: Path | None = None
    fell_at: float | None = None
    pose_error: float = (
        math.nan
    )  # The bodies' mean distance in metres from the source's pose, up to any fall.
    path_gap: float = math.nan  # The most metres that it gets from the source's path.
    departures: list[Departure] = field(default_factory=list)
    tuning_seconds: float = 0.0
    report: list[str] = field(default_factory=list, repr=False)  # The importer's.
    error: str | None = None  # Why a file of a folder has no output.


def _pushes(rows: Sequence[Sequence[Any]], source: Source) -> list[Push]:
    """From the file's time and axes to the clip's."""
    pushes, end = [], source.start + source.clip.length
    for row in rows:
        try:
            seconds, *force = np.array(row, float).reshape(4)
        except (TypeError, ValueError):
            raise InputError(
                f"--push takes seconds and three newtons, but got {brief(row)}"
            ) from None
        if not (0 <= seconds < end and np.linalg.norm(force) <= MAX_FORCE):
            raise InputError(
                f"{source.rig.source}: a push needs a time before {end:.2f} s "
                f"and at most {MAX_FORCE:g} N, not {brief(row)}"
            )
        pushes.append(
            Push(max(seconds - source.start, 0), source.fitted.alignment.rotation.apply(force))
        )
    return pushes


def _simulate_file(
    path: Path,
    options: SimulateOptions,
    look: LookOptions,
    push_rows: Sequence[Sequence[Any]],
    started: float,
) -> Simulation:
    character = load_character(DATA / HUMANOID)
    source = load_source(path, character, options.overrides)
    pushes = _pushes(push_rows, source)
    for output in filter(None, (options.output, options.video)):
        check_output(output)
    with tempfile.TemporaryDirectory() as scratch:
        save_motion(source.clip, clip_file := Path(scratch, "clip.txt"))
        workers = options.num_workers or min(usable_cores(), MAX_WORKERS)
        deadline = started + options.max_time
        (attempt, follower, seed), tuning = best_policy(
            clip_file, source.start, deadline, workers, options.rand_seed
        )
        if pushes or attempt.fell_at is not None:
            attempt = follower.attempt(seed, pushes)
    events = [push.seconds for push in pushes] + [
        math.inf if attempt.fell_at is None else attempt.fell_at
    ]
    rig = finished_rig(character, source, attempt.motion, min(events), options.in_place)
    if options.output:
        write_rig(rig, options.output)
    if options.video:
        write_comparison(options.video, source, rig, look)
    fell_at = None if attempt.fell_at is None else source.start + attempt.fell_at
    departures = attempt.departures(source.start)
    return Simulation(
        path,
        options.output,
        fell_at,
        attempt.pose_error,
        attempt.path_gap,
        departures,
        tuning,
        source.report,
    )


def _simulate_folder(
    folder: Path, options: SimulateOptions, look: LookOptions, push_rows: Sequence[Sequence[Any]]
) -> list[Simulation]:
    files = sorted(
        file for file in folder.glob("[!.]*") if file.suffix.lower() in READERS and file.is_file()
    )
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(
            f"{folder}: expected 1 to {MAX_FILES} files that end in {', '.join(READERS)}"
        )
    for output in filter(None, (options.output, options.video)):
        if output.is_file() or output.resolve() == folder.resolve():
            raise InputError(f"{output}: the results of a folder need another folder")
    protect(*files)
    stems, results = Counter(file.stem.casefold() for file in files), []
    for number, file in enumerate(files, 1):
        note(f"{number} of {len(files)}: {file.name}")
        name = file.stem if stems[file.stem.casefold()] == 1 else file.name
        suffix = ".bvh" if file.suffix.lower() == ".bvh" else ".glb"
        own = replace(
            options,
            output=options.output and options.output / f"{name}{suffix}",
            video=options.video and options.video / f"{name}.mp4",
        )
        try:
            results.append(_simulate_file(file, own, look, push_rows, time.time()))
        except InputError as error:
            note(f"error: {error}")
            results.append(Simulation(file, error=str(error)))
    return results


@protecting_inputs()
def run_simulation(
    name: str, arguments: Arguments, push_rows: Sequence[Sequence[Any]], started: float
) -> Simulation | list[Simulation]:
    check_keys(arguments, fields_of(SimulateOptions, LookOptions))
    options, look = read_options(SimulateOptions, arguments), read_options(LookOptions, arguments)
    path = find(name, "motions")
    if not (options.output or options.video):
        raise InputError("Say where the result goes, with -o or --video.")
    if path.is_dir():
        return _simulate_folder(path, options, look, push_rows)
    if options.output:
        check_writable(options.output)
    if options.video:
        check_video_name(options.video)
    return _simulate_file(path, options, look, push_rows, started)


def simulate(
    source: File, output: File | None = None, *, push: Sequence[Sequence[float]] = (), **flags: Any
) -> Any:
    """Follow an animation with physics, as `deepmimic simulate` does, and write it on the same rig.

    `push` has rows of seconds and three newtons. Every other flag of the command is a keyword. Returns a
    `Simulation`, or for a folder a list of them. Raises `InputError` for bad input; a fall is in `fell_at`.
    """
    return run_simulation(
        str(Path(source)), from_values({**flags, "output": output}, "simulate"), push, time.time()
    )

"""`deepmimic.simulate`, which the command also calls."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.animations import write_animation
from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.formats.registry import check_writable
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.motion import save_motion
from deepmimic.env.rollout import Push
from deepmimic.render.look import LookOptions
from deepmimic.render.video import check_video_name
from deepmimic.simulation.film import Shot, View, write_comparison
from deepmimic.simulation.finishing import finished_rig
from deepmimic.simulation.folder import folder_jobs
from deepmimic.simulation.following import Attempt
from deepmimic.simulation.improving import better_policies
from deepmimic.simulation.options import FLAGS, SimulateOptions
from deepmimic.simulation.result import Simulation
from deepmimic.simulation.source import Source, load_source
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.communicator import usable_cores
from deepmimic.util.errors import InputError, brief, note, os_message
from deepmimic.util.files import File
from deepmimic.util.interrupts import orderly_termination
from deepmimic.util.options import check_keys, read_options
from deepmimic.util.protection import check_output, protecting_inputs
from deepmimic.util.resources import DATA, find

MAX_FORCE, MAX_WORKERS = 1e5, 16
PushRows = Sequence[Sequence[Any]]


def _pushes(rows: PushRows, source: Source) -> list[Push]:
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


def _best_attempt(
    source: Source, options: SimulateOptions, pushes: list[Push], started: float
) -> tuple[Attempt, float, KeyboardInterrupt | None]:
    """And the seconds of fine-tuning, and the signal that cut it short."""
    stop = None
    with tempfile.TemporaryDirectory() as scratch:
        save_motion(source.clip, clip_file := Path(scratch, "clip.txt"))
        workers = options.num_workers or min(usable_cores(), MAX_WORKERS)
        rounds = better_policies(
            clip_file, source.start, started + options.max_time, workers, options.rand_seed
        )
        found = [next(rounds)]
        try:
            found.extend(rounds)
        except KeyboardInterrupt as interrupt:
            note("Stopped. Writing the best attempt so far.")
            stop = interrupt
        (attempt, follower, seed), tuning = found[-1]
        if pushes or attempt.fell_at is not None:
            attempt = follower.attempt(seed, pushes)
    return attempt, tuning, stop


def _written(
    character: Character,
    source: Source,
    attempt: Attempt,
    pushes: list[Push],
    options: SimulateOptions,
) -> tuple[Rig, list[str]]:
    """The result on the source's rig, and lines on how it differs from the source."""
    events = [push.seconds for push in pushes]
    events.append(math.inf if attempt.fell_at is None else attempt.fell_at)
    rig, floor = finished_rig(
        character, source, attempt.motion, min(events), attempt.fell_at, options.in_place
    )
    lines = []
    if floor:
        lines.append(
            f"floor: the take does not stand on the file's zero, so a floor was put at {floor * source.size:.2f} m"
        )
    if options.output:
        lines += write_animation(rig, options.output, options)
    return rig, lines


class _Simulator:
    """One call. `tell` gets each file's result as soon as it is written, so that a stop loses none."""

    def __init__(
        self, look: LookOptions, push_rows: PushRows, tell: Callable[[Simulation], object]
    ) -> None:
        self._look, self._push_rows, self._tell = look, push_rows, tell
        self._character = load_character(DATA / HUMANOID)

    def file(self, path: Path, options: SimulateOptions, started: float) -> Simulation:
        source = load_source(path, self._character, options)
        pushes = _pushes(self._push_rows, source)
        for output in filter(None, (options.output, options.video)):
            check_output(output)
        attempt, tuning, stop = _best_attempt(source, options, pushes, started)
        rig, lines = _written(self._character, source, attempt, pushes, options)
        if options.video and not (stop and options.output):
            alignment = source.fitted.alignment
            view = View(alignment.rotation, alignment.scale, alignment.joints, 0.0)
            shot = Shot(source.rig, rig, (view, view), np.zeros((0, 10)), [])
            write_comparison(options.video, [shot], self._look)
        result = Simulation(
            path,
            options.output,
            None if attempt.fell_at is None else source.start + attempt.fell_at,
            attempt.pose_error,
            attempt.path_gap,
            attempt.departures(source.start),
            tuning,
            [*source.conclusions, *source.remarks, *lines],
            size=source.size,
            remarks=[*source.remarks, *lines],
        )
        self._tell(result)
        if stop:
            raise stop
        return result

    def folder(self, folder: Path, options: SimulateOptions) -> list[Simulation]:
        """A file that cannot be read or written is passed over."""
        jobs, results = folder_jobs(folder, options), []
        for number, (file, own) in enumerate(jobs.items(), 1):
            note(f"{number} of {len(jobs)}: {file.name}")
            try:
                results.append(self.file(file, own, time.time()))
            except (InputError, OSError) as error:
                cause = os_message(error) if isinstance(error, OSError) else str(error)
                note(f"error: {cause}")
                results.append(Simulation(file, error=cause))
                self._tell(results[-1])
            for line in results[-1].remarks:
                note(f"  {line}")
        return results


@protecting_inputs()
@orderly_termination()
def run_simulation(
    path: Path,
    arguments: Arguments,
    push_rows: PushRows,
    started: float,
    tell: Callable[[Simulation], object] = lambda _: None,
) -> Simulation | list[Simulation]:
    check_keys(arguments, FLAGS)
    options, look = read_options(SimulateOptions, arguments), read_options(LookOptions, arguments)
    if not (options.output or options.video):
        raise InputError("Say where the result goes, with -o or --video.")
    if path.is_dir():
        return _Simulator(look, push_rows, tell).folder(path, options)
    if options.output:
        check_writable(options.output)
    if options.video:
        check_video_name(options.video)
    return _Simulator(look, push_rows, tell).file(path, options, started)


def simulate(
    source: File, output: File | None = None, *, push: Sequence[Sequence[float]] = (), **flags: Any
) -> Any:
    """Follow an animation with physics, as `deepmimic simulate` does, and write it on the same rig.

    `push` has rows of seconds and three newtons. Every other flag of the command is a keyword. Returns a
    `Simulation`, or for a folder a list of them. Raises `InputError` for bad input; a fall is in `fell_at`.
    """
    return run_simulation(
        find(str(Path(source)), "motions"),
        from_values({**flags, "output": output}, "simulate"),
        push,
        time.time(),
    )

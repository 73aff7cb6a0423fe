"""`deepmimic.simulate`, which the command also calls."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.anim.animations import write_animations
from deepmimic.anim.formats.registry import check_writable, is_capture, take_names
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.render.look import LookOptions
from deepmimic.render.video import check_video_name
from deepmimic.simulation.bodies import named_body
from deepmimic.simulation.controls import Controls, Rows, read_controls
from deepmimic.simulation.film import write_comparison
from deepmimic.simulation.folder import folder_jobs
from deepmimic.simulation.one_take import Job, Outcome
from deepmimic.simulation.options import FLAGS, SimulateOptions, check_together
from deepmimic.simulation.result import Simulation
from deepmimic.simulation.source import importer_flags
from deepmimic.simulation.workers import outcomes
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.errors import InputError, note, os_message
from deepmimic.util.files import File
from deepmimic.util.interrupts import orderly_termination
from deepmimic.util.options import check_keys, read_options
from deepmimic.util.protection import check_output, protect, protecting_inputs
from deepmimic.util.resources import find


def _jobs(path: Path, options: SimulateOptions, controls: Controls) -> list[Job]:
    """One for each take of the file that is to be simulated."""
    if not (options.all_takes and is_capture(path)):
        return [Job(path, options, controls)]
    names = take_names(path, options)
    if options.output:
        check_writable(options.output, len(names))
    return [
        Job(path, replace(options, take=name if names[1:] else None), controls) for name in names
    ]


class _Call:
    """`tell` gets each take's result as soon as it is written, so that a stop loses none."""

    def __init__(
        self, look: LookOptions, tell: Callable[[Simulation], object], several: bool
    ) -> None:
        self._look, self._tell, self._several = look, tell, several
        self.results: list[Simulation] = []

    def _add(self, result: Simulation) -> None:
        self.results.append(result)
        self._tell(result)

    def fail(self, path: Path, take: str | None, error: Exception) -> None:
        """Among several takes, one that cannot be read or written is passed over."""
        if not self._several:
            raise error
        cause = os_message(error) if isinstance(error, OSError) else str(error)
        note(f"error: {cause}")
        self._add(Simulation(path, error=cause, take=take))

    def _write(self, done: list[Outcome], options: SimulateOptions, stopped: bool) -> None:
        lines = []
        if options.output:
            given = Overrides() if options.onto else importer_flags(options)
            lines = write_animations([own.shot.after for own in done], options.output, given)
        if options.video and not (stopped and options.output):
            write_comparison(options.video, [own.shot for own in done], self._look)
        for line in lines * self._several:
            note(f"  {line}")
        for result, *_ in done:
            self._add(replace(result, report=result.report + lines, remarks=result.remarks + lines))

    def file(
        self, jobs: list[Job], waits: list[Callable[[], Outcome]], first: int, total: int
    ) -> None:
        """Those are its takes, numbered from `first`. After a stop, the ones that were done are written."""
        done, stop = list[Outcome](), None
        for number, (job, wait) in enumerate(zip(jobs, waits, strict=True), first):
            if self._several:
                note(
                    f"{number} of {total}: {job.path.name}"
                    + f", {job.options.take}" * bool(jobs[1:])
                )
            try:
                done.append(wait())
                stop = done[-1].stop
                for line in done[-1].result.remarks * self._several:
                    note(f"  {line}")
            except (InputError, OSError) as error:
                self.fail(job.path, job.options.take, error)
            except KeyboardInterrupt as interrupt:
                stop = interrupt
            if stop:
                break
        try:
            if done:
                self._write(done, jobs[0].options, bool(stop))
        except (InputError, OSError) as error:
            self.fail(jobs[0].path, None, error)
        if stop:
            raise stop


@protecting_inputs()
@orderly_termination()
def run_simulation(
    path: Path,
    arguments: Arguments,
    controls: Controls,
    started: float,
    tell: Callable[[Simulation], object] = lambda _: None,
) -> Simulation | list[Simulation]:
    check_keys(arguments, FLAGS)
    options, look = read_options(SimulateOptions, arguments), read_options(LookOptions, arguments)
    check_together(options)
    protect(*filter(None, (path, options.onto, options.terrain, options.mapping)))
    named_body(options)  # A fault in it is told once, and before any work.
    several = path.is_dir() or options.all_takes
    call, files = _Call(look, tell, several), list[list[Job]]()
    if path.is_dir():
        for file, own in folder_jobs(path, options).items():
            try:
                files.append(_jobs(file, own, controls))
            except (InputError, OSError) as error:
                call.fail(file, None, error)
    else:
        for output, check in ((options.output, check_writable), (options.video, check_video_name)):
            if output:
                check(output)
                check_output(output)
        files.append(_jobs(path, options, controls))
    # The takes of a file share its seconds.
    seconds = options.max_time - (time.time() - started) * (not several)
    timed = [(job, seconds / len(jobs)) for jobs in files for job in jobs]
    with outcomes(timed, options.num_workers) as waits:
        first = 0
        for jobs in files:
            call.file(jobs, waits[first : first + len(jobs)], first + 1, len(timed))
            first += len(jobs)
    return call.results if several else call.results[0]


def simulate(
    source: File,
    output: File | None = None,
    *,
    push: Sequence[Sequence[float]] = (),
    hit: Rows = (),
    strength: Rows = (),
    **flags: Any,
) -> Any:
    """Follow an animation with physics, as `deepmimic simulate` does, and write it on the same rig.

    `hit` has rows of seconds, a part and three newtons, and `push` the same without the part.
    `strength` has rows of a part, a share, and if you like the seconds at which that starts and ends.
    Every other flag of the command is a keyword. Returns a `Simulation`, or a list of them for a folder
    or `all_takes`. Raises `InputError` for bad input; a fall is in `fell_at`.
    """
    return run_simulation(
        find(str(Path(source)), "motions"),
        from_values({**flags, "output": output}, "simulate"),
        read_controls(push, hit, strength),
        time.time(),
    )

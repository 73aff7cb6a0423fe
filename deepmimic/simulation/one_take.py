"""One take, from its file to its result. This is what a worker process does."""

import contextlib
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from deepmimic.anim.formats.registry import read_figure
from deepmimic.anim.retarget.back_to_rig import Footing
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.simulation.bodies import bodies_for, read_take
from deepmimic.simulation.budget import Budget
from deepmimic.simulation.closeness import unlikeness
from deepmimic.simulation.controls import Controls
from deepmimic.simulation.cycles import repeated
from deepmimic.simulation.film import Shot, View
from deepmimic.simulation.finishing import Draft, drafted, finished_rig
from deepmimic.simulation.leeway import leeway_of
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.parts import roles_of
from deepmimic.simulation.performance import Performance, perform
from deepmimic.simulation.planning import Planned, planned
from deepmimic.simulation.reporting import simulation_of
from deepmimic.simulation.result import Simulation
from deepmimic.simulation.source import Source, load_source
from deepmimic.simulation.transfer import on_other_body, other_footing
from deepmimic.util.protection import check_output

TIGHTNESSES, WORTH_MORE_ASSIST, MAX_RETRIED_SECONDS = (1, 2, 5), 0.92, 20.0


class Job(NamedTuple):
    path: Path
    options: SimulateOptions
    controls: Controls


class Outcome(NamedTuple):
    result: Simulation
    shot: Shot  # Its `after` is what is written.
    stop: KeyboardInterrupt | None = None  # That hurried it.


def _view(footing: Footing) -> View:
    own = footing.alignment
    return View(own.rotation, own.scale, own.joints, footing.floor)


def _loaded(job: Job) -> tuple[PoseFitter, Source]:
    """The body that is simulated, and the take on it."""
    path, options, controls = job
    rig = read_take(path, options)
    own, simulated = bodies_for(path, rig, options)
    fitter = PoseFitter(own)
    source = load_source(rig, fitter, options, bool(controls.hits))
    if simulated is own:
        return fitter, source
    fitter = PoseFitter(simulated)
    return fitter, on_other_body(source, own, fitter)


def _performed(
    fitter: PoseFitter, source: Source, job: Job, onto: Footing | None, budget: Budget
) -> tuple[Planned, Performance, Draft]:
    """A take on a mesh is tried again with less leeway, while that brings it nearer to its source."""
    (_, options, controls), soles = job, source.footing.soles
    is_judged = soles.from_skin and options.assist is None and not (onto or any(controls))
    tries, least = [], math.inf
    for tightness in TIGHTNESSES:
        leeway = leeway_of(source, (onto or source.footing).soles, tightness)
        plan = planned(fitter, source, options, controls, leeway)
        done = perform(fitter.character, plan, options, budget)
        draft = drafted(fitter, source, done, plan, options, onto)
        own = unlikeness(source.footing, draft.rig, draft.original) if is_judged else 0.0
        if own < WORTH_MORE_ASSIST * least or own <= 1:
            tries.append((plan, done, draft))
            least = own
        if own <= 1 or budget.is_spent or source.rig.length > MAX_RETRIED_SECONDS:
            break
    return tries[-1]


def simulate_take(job: Job, budget: Budget) -> Outcome:
    path, options, _ = job
    # The products are small, so more threads would only wait for each other.
    with threadpool_limits(1), contextlib.closing(budget):
        fitter, source = _loaded(job)
        onto = other_footing(options.onto, fitter, source) if options.onto else None
        for part in options.parts or ():
            roles_of(part, source.read, "parts")
        for output in filter(None, (options.output, options.video)):
            check_output(output)
        started = time.time()
        plan, done, draft = _performed(fitter, source, job, onto, budget)
        result = simulation_of(
            fitter.character, source, done, plan.supports, options, time.time() - started
        )
        rig = finished_rig(source, draft, options, onto)
    footing = onto or source.footing
    boxes = plan.plan.boxes.copy()
    boxes[:, :3:2] += footing.shift[::2]
    skipped = (source.first + source.kept.start) * bool(onto)
    start, joints = source.start - skipped * rig.frame_time, footing.alignment.joints
    hits = [
        (start + seconds, joints.get(role, joints["chest"]), force)
        for seconds, role, force in plan.hits
    ]
    before = source.rig.select(slice(skipped, None))
    if source.cycle and options.extend and not source.read.frames.start:
        before = repeated(source.read, source.cycle, np.arange(rig.frames))
    views = _view(source.footing), _view(footing)
    return Outcome(
        replace(result, source=path),
        Shot(before, rig, views, boxes, hits),
    )


def _with_layouts(outcome: Outcome, before: object, after: object) -> Outcome:
    shot = outcome.shot
    return outcome._replace(
        shot=shot._replace(
            before=replace(shot.before, layout=before), after=replace(shot.after, layout=after)
        )
    )


def simulate_apart(job: Job, seconds: float) -> Outcome:
    """For another process. A rig's layout may be its whole file, so it stays behind."""
    return _with_layouts(simulate_take(job, Budget(time.time() + seconds)), None, None)


def rejoined(job: Job, outcome: Outcome) -> Outcome:
    """What `simulate_apart` gave, ready to be written."""
    layout = read_take(job.path, job.options).layout
    return _with_layouts(
        outcome, layout, read_figure(job.options.onto).layout if job.options.onto else layout
    )

"""Measuring a performance against its take, and saying what was done to the take."""

from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import stretches
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.performance import Performance
from deepmimic.simulation.plan import RATE
from deepmimic.simulation.result import Departure, Help, Simulation
from deepmimic.simulation.source import Source
from deepmimic.simulation.supports import Support
from deepmimic.util.arrays import Array

DEPARTURE, DEPARTURE_SECONDS = 0.1, 0.1  # A pose error that is worth telling, and for how long.
MAX_NAMED = 6
FLOATING = 0.02  # Metres of it that are worth telling.
_SUPPORTS = {
    "seat": "seat: it sits on one",
    "platform": "platforms: it stands",
    "flight": "flight: it flies or swims, and keeps its height by assist",
}


def _departures(character: Character, times: Array, gaps: Array) -> list[Departure]:
    found = []
    for part in stretches(gaps.mean(axis=1) > DEPARTURE):
        (first, last), worst = times[part][[0, -1]].tolist(), gaps[part].max(axis=0)
        if last - first > DEPARTURE_SECONDS - 1e-6:
            found.append(
                Departure(first, last, character.bodies[worst.argmax()].name, float(worst.max()))
            )
    return found


def _support_lines(supports: list[Support], size: float, helped: bool) -> list[str]:
    lines = []
    for kind, opening in _SUPPORTS.items():
        places = [
            f"{f'{size * height:.2f} m up ' * (kind != 'flight')}from {start:.2f} s to {end:.2f} s"
            for own, start, end, height in supports
            if own == kind
        ]
        if places:
            more = f" and {len(places) - MAX_NAMED} more times" * (len(places) > MAX_NAMED)
            opening = opening if helped or kind != "flight" else "flight: nothing holds it up"
            lines.append(f"{opening} {', '.join(places[:MAX_NAMED])}{more}")
    return lines


def _remarks(source: Source, supports: list[Support], options: SimulateOptions) -> list[str]:
    lines = source.remarks + _support_lines(supports, source.size, options.assist != 0)
    if source.treadmill is not None:
        speed = (
            np.linalg.norm(source.treadmill[-1] - source.treadmill[0])
            / source.footing.alignment.rig.length
        )
        lines.append(
            f"travel: it steps on the spot at {source.size * speed:.1f} m/s, and "
            + (
                "now travels"
                if options.restore_travel
                else "stays there. --restore_travel makes it travel"
            )
        )
    if source.footing.floor and not any(own.kind == "flight" for own in supports):
        lines.append(
            "floor: the take does not stand on the file's zero, "
            f"so a floor was put at {source.footing.floor * source.size:.2f} m"
        )
    if source.footing.floating > FLOATING:
        lowered = 100 * source.size * source.footing.floating
        lines.append(f"floating: brought down to the floor, by {lowered:.0f} cm on average")
    return lines


def simulation_of(
    character: Character,
    source: Source,
    done: Performance,
    supports: list[Support],
    options: SimulateOptions,
    seconds: float,
) -> Simulation:
    """Of the frames that go into the result."""
    step, times = source.rig.frame_time, source.start + np.arange(len(done.poses)) / RATE
    start, end = (
        source.start + step * frame for frame in (source.kept.start, source.kept.stop - 1)
    )
    rising = (len(times) - 1 - done.frames[-1]) / RATE
    end += rising
    first, last = (int(np.abs(times - time).argmin()) for time in (start, end))
    falls = [max(fall, first) for fall in done.falls]
    upright = slice(first, max(min([last, *falls]), first + 1) + 1)
    own, wanted = (
        posed(character, poses[upright]).bodies[:, :, CENTER : CENTER + 3]
        for poses in (done.poses, done.wanted)
    )
    gaps = own - wanted
    errors = np.linalg.norm(gaps - gaps[:, :1], axis=2)
    # A force is that of the action which leads to its row.
    forces, moments = (
        done.forces[first + 1 : max(last, first + 1) + 1],
        times[first:].clip(start, end),
    )
    helps = [
        Help(
            float(moments[part.start]),
            float(moments[part.stop]),
            float(forces[part].mean()),
            float(forces[part].max()),
        )
        for part in stretches(done.assist[first : first + len(forces)] + forces > 0)
        if forces[part].any()
    ]
    supports = [
        own._replace(
            start=float(max(own.start + source.start, start)),
            end=float(min(own.end + source.start, end)),
        )
        for own in supports
        if own.start + source.start < end and start < own.end + source.start
    ]
    remarks = _remarks(source, supports, options)
    if rising > 0:
        remarks.append(f"getting up: it makes the take {rising:.1f} s longer")
    return Simulation(
        Path(source.rig.source),
        options.output,
        float(np.clip(times[falls[0]], start, end)) if falls else None,
        float(errors.mean()),
        float(np.linalg.norm(gaps[:, 0, ::2], axis=1).max()),
        _departures(character, times[upright].clip(start, end), errors),
        seconds,
        [*source.conclusions, *remarks],
        size=source.size,
        remarks=remarks,
        take=source.rig.take,
        assist=float(forces.mean()),
        helps=helps,
        supports=supports,
    )

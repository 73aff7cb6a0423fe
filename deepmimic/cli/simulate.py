"""`deepmimic simulate`."""

from collections.abc import Sequence

from deepmimic import _IMPORTED_AT
from deepmimic.anim.retarget.part_names import BONES, GROUPS
from deepmimic.cli.help import COMMON, flags_in, page, paragraph, sections
from deepmimic.cli.parsing import table
from deepmimic.render.look import LookOptions
from deepmimic.simulation.api import run_simulation
from deepmimic.simulation.controls import Controls, read_controls
from deepmimic.simulation.options import FLAGS, SimulateOptions
from deepmimic.simulation.result import Simulation
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import BAD_INPUT, InputError, say
from deepmimic.util.interrupts import orderly_termination
from deepmimic.util.options import read_options
from deepmimic.util.resources import find

FELL, MAX_LINES = 3, 10
_HITS = "Hits and falls"
_CONTROLS = {
    "hit TIME PART X Y Z": (
        _HITS,
        "Hit a part at that second, with those newtons in the file's axes. "
        "60 is a tap, 250 a shove and 800 a blow.",
    ),
    "push TIME X Y Z": (_HITS, "Hit the pelvis."),
    "strength PART S [FROM TO]": (
        _HITS,
        "Set a part's strength, from 0 for limp through 1 as usual to 4, between those seconds or throughout.",
    ),
}
HELP = page(
    "simulate ANIMATION_OR_FOLDER -o OUTPUT [--flag value ...]",
    """Plays an animation with physics, and writes the result on the same rig. It mends floating and
    sliding feet, and makes the character react when you hit it. It needs no training.""",
    [
        "dance.fbx -o dance.glb --video dance.mp4",
        "hero.glb --take Idle --hit 0.5 head 150 0 0 -o hit.glb",
    ],
    sections(
        _CONTROLS | flags_in(SimulateOptions, LookOptions, keys=FLAGS),
        {
            COMMON: "output video take hit assist",
            _HITS: "push strength get_up extend",
            "What is simulated": "all_takes interval parts onto character_files terrain",
            "Travel": "in_place restore_travel",
        },
    ),
    paragraph(
        f"""--hit, --push and --strength may be repeated. A PART is a bone of the rig, or one of
        {", ".join([*BONES, *GROUPS])}."""
    ),
    f"The exit status is {FELL} if the character falls. The result is written all the same.",
)


def _take_controls(words: Sequence[str]) -> tuple[list[str], Controls]:
    """The other words, and the flags that may be given twice."""
    rows: dict[str, list[list[str]]] = {"--push": [], "--hit": [], "--strength": []}
    own = others = list[str]()
    most = 0
    for word in words:
        if word.lower() in rows:
            rows[word.lower()].append(own := [])
            most = 5 if word.lower() == "--hit" else 4
            continue
        if word.startswith("--") or word == "-o" or len(own) >= most:
            own = others
        own.append(word)
    return others, read_controls(*rows.values())


def _lines(result: Simulation) -> list[str]:
    worst = sorted(sorted(result.departures, key=lambda found: -found.metres)[:MAX_LINES])
    greatest = sorted(result.helps, key=lambda own: (own.start - own.end) * own.mean)[:MAX_LINES]
    fewer = f", in {len(result.helps)} stretches. The greatest:" * (len(result.helps) > MAX_LINES)
    return [
        *result.report,
        f"physics: {100 * result.size * result.pose_error:.1f} cm from the source's pose on average, "
        f"and at most {100 * result.size * result.path_gap:.0f} cm from its path",
        f"assist: {result.assist:.1%} of the body's weight on average{fewer}"
        if result.helps
        else "assist: none",
        *(
            f"  from {start:.2f} s to {end:.2f} s, {mean:.0%} of the weight, and at most {peak:.0%}"
            for start, end, mean, peak in sorted(greatest)
        ),
        *(
            f"departs: from {start:.2f} s to {end:.2f} s, {body} by up to {100 * result.size * metres:.0f} cm"
            for start, end, body, metres in worst
        ),
        *([] if result.fell_at is None else [f"The character falls at {result.fell_at:.2f} s."]),
        *([f"Wrote {result.output}"] if result.output else []),
    ]


def _row(result: Simulation, with_take: bool) -> list[str]:
    name = result.source.name + (f", {result.take}" if with_take and result.take else "")
    if result.error:
        return [name, "not written", "", "", ""]
    outcome = "finished" if result.fell_at is None else f"falls at {result.fell_at:.2f} s"
    figures = (
        f"{100 * result.size * result.pose_error:.1f}",
        f"{100 * result.size * result.path_gap:.0f}",
        f"{100 * result.assist:.0f}",
    )
    return [name, outcome, *figures]


def run(words: Sequence[str]) -> int:
    words, controls = _take_controls(words)
    if not words or words[0].startswith("--"):
        raise InputError(
            "Name an animation or a folder first, as in: simulate dance.fbx -o dance.glb"
        )
    path, results = find(words[0], "motions"), list[Simulation]()
    arguments = parse_command_line(words[1:])
    all_takes = read_options(SimulateOptions, arguments).all_takes
    with orderly_termination():
        try:
            run_simulation(path, arguments, controls, _IMPORTED_AT, results.append)
        finally:  # After a stop, what was done is told all the same.
            if results and (path.is_dir() or all_takes):
                heads = ["file", "result", "pose (cm)", "path (cm)", "assist (% of weight)"]
                say(table([heads, *(_row(result, all_takes) for result in results)]))
            elif results:
                say("\n".join(_lines(results[0])))
    if any(result.error for result in results):
        return BAD_INPUT
    return FELL if any(result.fell_at is not None for result in results) else 0

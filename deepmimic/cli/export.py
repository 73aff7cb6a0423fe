"""`deepmimic export`."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.formats.registry import WRITERS
from deepmimic.assembly.problems import clip_problem
from deepmimic.cli.help import COMMON, flags_in, page, sections
from deepmimic.cli.parsing import REPLAY_FLAGS, REPLAY_NOTE, files_and_flags
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Purpose
from deepmimic.config.sources import checked
from deepmimic.control.switching import load_skills
from deepmimic.export.bundle import export_bundle
from deepmimic.export.game_bundle import export_game_bundle
from deepmimic.export.motion import simulate, simulate_skills, write_simulation
from deepmimic.export.policy import export_policy
from deepmimic.export.robot import ROBOT_FORMATS, UNITREE, RobotOptions, export_for_robot
from deepmimic.export.web.gaits import GAITS
from deepmimic.export.web.site import export_site
from deepmimic.interfaces.environment import End
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError, brief, note, program, say
from deepmimic.util.files import unused_name
from deepmimic.util.options import (
    Group,
    check_keys,
    choice,
    destination,
    existing,
    fields_of,
    number,
    option,
    read_options,
    text,
)
from deepmimic.util.resources import NATIVE, find

RIG_FORMATS = ("bundle", "web")


@dataclass(frozen=True)
class RigOptions(Group):
    HEADING = "Exporting a rig, for a game or a web page"

    output: Path | None = option(
        None,
        destination,
        "The bundle's file, or the page's folder (default: the rig's name with .bundle, or site).",
    )
    format: str = option(
        "bundle",
        choice(RIG_FORMATS),
        "bundle for the C runtime, or web for a page (default: bundle).",
    )
    height: float | None = option(
        None, number(0.2, 20), "The figure's height in metres (default: the file's)."
    )
    mapping: Path | None = option(
        None,
        existing("motions"),
        "A JSON file that says which of the rig's bones is the left knee, the head and so on.",
    )
    model_files: Path | None = option(
        None,
        existing("policies"),
        "A policy that was fine-tuned from the general one, to use in its place.",
    )
    idle: str | None = option(
        None, text, "The take in which the page's character stands (default: found by its name)."
    )
    walk: str | None = option(None, text, "The take with which it walks.")
    run: str | None = option(None, text, "The take with which it runs.")


@dataclass(frozen=True)
class ExportOptions(Group):
    HEADING = "What is written"

    output: Path | None = option(
        None,
        destination,
        "The file to write. Its ending says what it holds: "
        ".bvh, .glb or .txt the motion, and .onnx or .bundle the policy.",
    )
    seconds: float | None = option(
        None,
        number(0.1, 3600),
        "How much motion to write (default: 10, or the whole of a clip that ends).",
    )
    format: str = option(
        "deepmimic",
        choice(["deepmimic", *ROBOT_FORMATS, *RIG_FORMATS]),
        "The layout of an ONNX policy: deepmimic, beyondmimic for BeyondMimic's robot controller, or "
        "unitree for a folder that Unitree's runner reads (default: deepmimic).",
    )
    skills: list[str] | None = option(
        None,
        lambda given: given.words,
        "Write the motion of these shipped skills, run_ files or models, one after another.",
    )


HELP = page(
    "export [RIG] [--flag value ...]",
    """Writes a policy, or its motion, for use in other programs. If you name a rig first (a GLB,
    glTF, VRM, FBX or BVH file), it makes that rig a physical character for a game or a web page.""",
    [
        "--model_files output -o motion.glb",
        "--model_files output -o policy.onnx",
        "--model_files output --format unitree -o my_policy",
        "hero.glb --format web -o site",
    ],
    sections(
        flags_in(ExportOptions, RobotOptions) | REPLAY_FLAGS, {COMMON: "model_files output seconds"}
    ),
    sections(flags_in(RigOptions), {}),
    REPLAY_NOTE,
)


def _output(options: ExportOptions) -> Path:
    if options.format == UNITREE and not options.skills:
        if not (path := options.output) or path.suffix.lower() == ".onnx" or os.path.isfile(path):
            raise options.error("format", "unitree writes a folder. Give -o and a folder's name.")
        return path
    suffixes = (
        *WRITERS,
        ".txt",
        ".json",
        *([] if options.skills else [".onnx", ".bundle", ".csv", ".npz"]),
    )
    if "format" in options.places and not str(options.output).lower().endswith(".onnx"):
        raise options.error("format", "is for a policy. Give -o and a name that ends in .onnx.")
    if not options.output or options.output.suffix.lower() not in suffixes:
        policy = "" if options.skills else ", or .onnx or .bundle (policy)"
        raise InputError(
            f"Give -o and a name that ends in .bvh or .glb (motion), or .txt (clip){policy}."
        )
    return options.output


def _export_skills(options: ExportOptions, skills: list[str]) -> int:
    path, switcher = _output(options), load_skills(skills)
    write_clip(switcher.character, motion := simulate_skills(switcher, options.seconds), path)
    say(f"Wrote {path}: {motion.length:.2f} s")
    return 0


def _export_page(rig: Path, options: RigOptions, gaits: dict[str, str]) -> int:
    folder = options.output or Path("site")
    mapped, page = export_site(
        rig, folder, options.model_files, options.mapping, options.height, gaits
    )
    chosen = ", ".join(f"--{gait} {brief(page.takes[take])}" for gait, take in page.gaits.items())
    server = f"python3 -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(folder))}"
    lines = f"Wrote {folder}: {len(page.takes)} takes, with {chosen}", f"To see it, run: {server}"
    say("\n".join([*mapped.body.remarks, *lines]))
    return 0


def _export_rig(words: Sequence[str]) -> int:
    files, arguments = files_and_flags(words)
    if len(files) != 1:
        raise InputError(f"export takes one rig's file, but got {brief(files)}")
    check_keys(arguments, fields_of(RigOptions))
    options, rig = read_options(RigOptions, arguments), find(files[0], "characters")
    gaits = {gait: getattr(options, gait) for gait in GAITS if gait in options.places}
    if options.format == "web":
        return _export_page(rig, options, gaits)
    if gaits:
        raise options.error(next(iter(gaits)), "is for --format web")
    path = options.output or unused_name(Path(f"{rig.stem}.bundle"))
    if path.suffix.lower() != ".bundle":
        raise options.error("output", "must end in .bundle")
    mapped = export_game_bundle(rig, path, options.model_files, options.mapping, options.height)
    body = mapped.body
    mass = sum(own.mass for own in body.character.bodies)
    facts = f"{len(mapped.bones)} bones, {body.measures.height:.2f} m tall and {mass:.0f} kg"
    say("\n".join([*body.remarks, f"Wrote {path}: {facts}", f"The C runtime is in {NATIVE}"]))
    return 0


def run(words: Sequence[str]) -> int:
    if words and not words[0].startswith("-"):
        return _export_rig(words)
    arguments = parse_command_line(words)
    options = read_options(ExportOptions, arguments)
    if options.format in RIG_FORMATS:
        example = f"{program()} export hero.glb --format {options.format}"
        raise options.error("format", f"is for a rig, whose file comes first: {example}")
    if options.skills:
        check_keys(arguments, fields_of(ExportOptions))
        return _export_skills(options, options.skills)
    robot_options = read_options(RobotOptions, arguments)
    for key in robot_options.places if options.format not in ROBOT_FORMATS else ():
        raise robot_options.error(key, f"is for --format {' or '.join(ROBOT_FORMATS)}")
    config = resolve(Purpose.REPLAY, checked(arguments, fields_of(ExportOptions, RobotOptions)))
    problem = clip_problem(config)
    if config.model is None:
        raise config.task.error(
            "scene", "kin_char has no policy. `motion resample` writes a clip as BVH."
        )
    if config.task.roams:
        raise config.task.error(
            "scene", "roam has no clip to export. Name one with --motion_file alone."
        )
    path = _output(options)
    if options.format in ROBOT_FORMATS:
        export_for_robot(problem, options.format, path, options.seconds, robot_options)
        return 0
    if path.suffix.lower() == ".bundle":
        export_bundle(problem, path)
        say(f"Wrote {path}")
        return 0
    if path.suffix.lower() == ".onnx":
        say("Wrote " + " and ".join(map(str, export_policy(problem, path))))
        if problem.assets.character.robot:
            note(
                "That is the network alone, which no robot's controller reads. "
                f"For one, give --format {' or '.join(ROBOT_FORMATS)}."
            )
        return 0
    motion, end = simulate(problem, options.seconds)
    write_simulation(problem, motion, path)
    cause = "the clip ends" if end == End.SUCCESS else "the character falls"
    cut_short = end != End.TIMEOUT and (options.seconds or end != End.SUCCESS)
    say(f"Wrote {path}: {motion.length:.2f} s" + (f", up to where {cause}" if cut_short else ""))
    return 0

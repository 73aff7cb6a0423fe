"""`deepmimic export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.formats.registry import FORMATS
from deepmimic.assembly.problems import clip_problem
from deepmimic.cli.parsing import REPLAY_HELP
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Purpose
from deepmimic.config.sources import checked
from deepmimic.export.motion import simulate
from deepmimic.export.policy import export_policy
from deepmimic.interfaces.environment import End
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.errors import InputError, say
from deepmimic.util.options import (
    Group,
    describe,
    destination,
    fields_of,
    number,
    option,
    read_options,
)


@dataclass(frozen=True)
class ExportOptions(Group):
    output: Path | None = option(None, destination, "or -o: motion.bvh, clip.txt or policy.onnx")
    seconds: float | None = option(
        None, number(0.1, 3600), "of motion (10; a clip that ends is played to its end at most)"
    )


HELP = f"""usage: deepmimic export --arg_file FILE | --motion_file CLIP | --model_files MODEL -o OUTPUT

{REPLAY_HELP}
{describe(ExportOptions)}"""


EXAMPLES = [
    "--model_files output --seconds 0.2 -o motion.bvh",
    "--model_files output -o policy.onnx",
]


def run(words: Sequence[str]) -> int:
    arguments = parse_command_line(["--output" if word == "-o" else word for word in words])
    config = resolve(Purpose.REPLAY, checked(arguments, fields_of(ExportOptions)))
    options, problem = read_options(ExportOptions, arguments), clip_problem(config)
    if config.model is None:
        raise config.task.error(
            "scene", "kin_char has no policy. `motion resample` writes a clip as BVH."
        )
    if config.task.roams:
        raise config.task.error(
            "scene", "roam has no clip to export. Name one with --motion_file alone."
        )
    if not (path := options.output) or path.suffix.lower() not in (
        *FORMATS,
        ".txt",
        ".json",
        ".onnx",
    ):
        raise InputError(
            "Give -o and a name that ends in .bvh (motion), .txt (clip) or .onnx (policy)."
        )
    if path.suffix.lower() == ".onnx":
        say("Wrote " + " and ".join(map(str, export_policy(problem, path))))
        return 0
    motion, end = simulate(problem, options.seconds)
    write_clip(problem.assets.character, motion, path)
    cause = "the clip ends" if end == End.SUCCESS else "the character falls"
    cut_short = end != End.TIMEOUT and (options.seconds or end != End.SUCCESS)
    say(f"Wrote {path}: {motion.length:.2f} s" + f", up to where {cause}" * bool(cut_short))
    return 0

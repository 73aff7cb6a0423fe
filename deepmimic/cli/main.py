"""Choosing the subcommand, and turning errors into messages and exit statuses."""

import io
import os
import sys
from collections.abc import Sequence

from deepmimic import __version__
from deepmimic.util.errors import BAD_INPUT, InputError, program, reporting_errors, say, suggestion
from deepmimic.util.imports import import_lasting
from deepmimic.util.interrupts import prompt_interrupts
from deepmimic.util.protection import protecting_inputs

COMMANDS = {
    "simulate": ("simulate", "Give an animation physics, and write it back on its own rig."),
    "train": ("train", "Train a policy on a motion, or on a Gymnasium environment."),
    "play": ("play", "Show a policy or a clip in a window, or draw it into a video."),
    "eval": ("evaluate", "Score a policy."),
    "export": ("export", "Write a policy, its motion or a rig for a game, a web page or a robot."),
    "motion": ("motion", "Import, check and edit motions."),
    "character": ("character", "Fit a simulated body to a rig, and save it to edit."),
    "general": ("general", "Teach the general policy a folder of your own takes."),
    "plot": ("plot", "Draw how the scores of training runs rose."),
}


def _overview() -> str:
    listing = "\n".join(f"  {name:<11}{purpose}" for name, (_, purpose) in COMMANDS.items())
    return f"""usage: {program()} COMMAND [--flag value ...]

Teaches a simulated character to perform motion capture.

Examples:
  {program()} play --arg_file run_humanoid3d_backflip_args.txt
  {program()} simulate dance.fbx -o dance.glb

Commands:
{listing}

For a command's flags, run: {program()} COMMAND --help
In place of a command, --version prints the version, and --native_folder where the C runtime is."""


@prompt_interrupts()
def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        say(_overview())
        return 0 if words else BAD_INPUT
    if words[0] == "--version":
        print(__version__)
        return 0
    if words[0] == "--native_folder":
        print(import_lasting("deepmimic.util.resources").NATIVE)
        return 0
    if words[0] not in COMMANDS:
        raise InputError(
            f"unknown command {words[0]}.{suggestion(words[0], COMMANDS)} Choose from {', '.join(COMMANDS)}."
        )
    module = import_lasting(f"deepmimic.cli.{COMMANDS[words[0]][0]}")
    if {"-h", "--help"} & set(words) and hasattr(module, "HELP"):
        say(module.HELP)
        return 0
    with protecting_inputs():
        return module.run(words[1:])


def _open_streams() -> None:
    """A closed one would lend its descriptor to the next file that is opened. Names print as their bytes."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            setattr(sys, name, open(descriptor, "w", closefd=False))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape")


def main(words: Sequence[str] | None = None) -> int:
    _open_streams()
    return reporting_errors(lambda: _dispatch(sys.argv[1:] if words is None else words))


def optimizer_main() -> int:
    """`DeepMimic_Optimizer.py`: one rank of whatever job it is in. It never starts workers."""
    from deepmimic.cli import train

    if {"-h", "--help"} & set(sys.argv):
        return main(["train", "--help"])
    _open_streams()
    return reporting_errors(prompt_interrupts()(lambda: train.run(sys.argv[1:], may_launch=False)))

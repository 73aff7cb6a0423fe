"""Choosing the subcommand, and turning errors into messages and exit statuses."""

import importlib
import sys
from collections.abc import Sequence

from deepmimic import __version__
from deepmimic.util.errors import BAD_INPUT, InputError, program, reporting_errors, suggestion

COMMANDS = {
    "train": ("train", "learn a clip, or a Gymnasium environment"),
    "play": ("play", "replay a policy or a clip, in a window or into a video"),
    "eval": ("evaluate", "score a policy in PyBullet"),
    "motion": ("motion", "import a BVH file; check and edit clips"),
    "export": ("export", "write a policy's motion as BVH or a clip, or the policy as ONNX"),
    "plot": ("plot", "draw the learning curves of runs"),
}


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        listing = "\n".join(f"  {name:<8}{purpose}" for name, (_, purpose) in COMMANDS.items())
        print(
            f"usage: {program()} COMMAND [--key value ...]\n\n{listing}\n\nEach command has --help."
        )
        return 0 if words else BAD_INPUT
    if words[0] == "--version":
        print(__version__)
        return 0
    if words[0] not in COMMANDS:
        raise InputError(
            f"unknown command {words[0]}.{suggestion(words[0], COMMANDS)} Choose from {', '.join(COMMANDS)}."
        )
    module = importlib.import_module(f"deepmimic.cli.{COMMANDS[words[0]][0]}")
    if {"-h", "--help"} & set(words) and hasattr(module, "HELP"):
        print(module.HELP)
        return 0
    return module.run(words[1:])


def main(words: Sequence[str] | None = None) -> int:
    return reporting_errors(lambda: _dispatch(sys.argv[1:] if words is None else words))


def optimizer_main() -> int:
    """`DeepMimic_Optimizer.py`: one rank of whatever job it is in. It never starts workers."""
    from deepmimic.cli import train

    if {"-h", "--help"} & set(sys.argv):
        return main(["train", "--help"])
    return reporting_errors(lambda: train.run(sys.argv[1:], may_launch=False))

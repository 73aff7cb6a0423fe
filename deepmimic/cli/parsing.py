"""What the commands share in reading their words and printing their results."""

import itertools
from collections.abc import Collection, Sequence

from deepmimic.cli.help import flags_in, paragraph
from deepmimic.config.schema import GROUPS
from deepmimic.util.arguments import Arguments, parse_command_line


def files_and_flags(
    words: Sequence[str], switches: Collection[str] = ()
) -> tuple[list[str], Arguments]:
    """For commands whose files may stand anywhere. So each flag takes one word, and `switches` none."""
    files, flags, remaining = list[str](), [], iter(words)
    for word in remaining:
        if word == "--":
            files += remaining
        elif word == "-o" or word.startswith("--"):
            flags += [
                word,
                *itertools.islice(remaining, 0 if "=" in word or word in switches else 1),
            ]
        else:
            files.append(word)
    return files, parse_command_line(flags)


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


_POLICY_KEYS = """model_files arg_file motion_file character_files take mapping goal terrain env engine
rand_seed"""
REPLAY_FLAGS = {
    key: ("What is played", explanation)
    for key, (_, explanation) in flags_in(*GROUPS.values(), keys=_POLICY_KEYS.split()).items()
}
REPLAY_NOTE = paragraph(
    """A model brings its own motion and character. With a motion and no model, the general policy
    follows it. The flags of train that describe the task, such as --randomize, work here too."""
)

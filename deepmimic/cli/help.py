"""The layout of every `--help`: what the command is for, examples, the common flags, then the rest in groups."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from deepmimic.util.errors import program
from deepmimic.util.options import Group, fields_of

WIDTH, FLAG_WIDTH = 100, 28
COMMON = "Common flags"
Flags = dict[str, tuple[str, str]]  # By key: its heading and its text.


def flags_in(*kinds: type[Group], keys: Iterable[str] | None = None) -> Flags:
    """Each flag stands under the heading of the class that declares it."""
    flags = {}
    for kind in kinds:
        for key, field in fields_of(kind).items():
            owner = next(base for base in kind.mro() if key in vars(base))
            assert issubclass(owner, Group)
            flags[key] = owner.HEADING, field.metadata["help"]
    return flags if keys is None else {key: flags[key] for key in keys}


def _line(key: str, explanation: str) -> str:
    flag = "-o, --output" if key == "output" else f"--{key}"
    return textwrap.fill(
        explanation,
        WIDTH,
        initial_indent=f"  {flag:<{FLAG_WIDTH - 1}} ",
        subsequent_indent=" " * (FLAG_WIDTH + 2),
        break_on_hyphens=False,
    )


def sections(flags: Flags, first: Mapping[str, str]) -> str:
    """`first` has headings that come before the flags' own, each with the keys that move under it."""
    lines: dict[str, list[str]] = {heading: [] for heading in first}
    moved = {key: heading for heading, keys in first.items() for key in keys.split()}
    names = {key.split()[0]: key for key in flags}  # A key may go on with what it takes.
    for name in dict.fromkeys([*moved, *names]):
        heading, explanation = flags[names[name]]
        lines.setdefault(moved.get(name, heading), []).append(_line(names[name], explanation))
    return "\n\n".join("\n".join([f"{heading}:", *own]) for heading, own in lines.items())


def paragraph(words: str) -> str:
    return textwrap.fill(" ".join(words.split()), WIDTH, break_on_hyphens=False)


def page(usage: str, purpose: str, examples: Sequence[str], *parts: str) -> str:
    """`usage` starts with the command's name, and each example with what follows that name."""
    command = f"{program()} {usage.split()[0]}"
    shown = "\n".join(["Examples:", *(f"  {command} {line}" for line in examples)])
    return "\n\n".join([f"usage: {program()} {usage}", paragraph(purpose), shown, *parts])

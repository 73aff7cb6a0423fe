"""The `--key value ...` syntax that argument files and the command line share."""

import inspect
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import InputError, brief, note
from deepmimic.util.files import read_text

_TOKEN = re.compile(
    r"""(?P<comment>\#.*) | (?P<key>--[^\s=]+)=? | "(?P<double>[^"]*)" | '(?P<single>[^']*)'
    | \$(?P<escaped>"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")
    | (?P<unclosed>["']) | (?P<word>\S+)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Argument:
    """The words that follow one key, and where they were written."""

    words: list[str]
    place: str
    file: Path | None = None


Arguments = dict[str, Argument]


class ClassName(str):
    """The word `module:Class` for a class that was given itself, and so need not be imported."""

    kind: type


def _group(tokens: Iterable[tuple[bool, str, str]], file: Path | None) -> Arguments:
    """Group (is a key, text, place) tokens. As in the original, a key's first occurrence wins."""
    given: list[tuple[str, Argument]] = []
    for is_key, text, place in tokens:
        if is_key:
            given.append((text[2:].lower().replace("-", "_"), Argument([], place, file)))
        elif not given:
            raise InputError(f"{place}: expected a key that starts with --, found {brief(text)}")
        else:
            given[-1][1].words.append(text)
    arguments: Arguments = {}
    for key, argument in given:
        first = arguments.setdefault(key, argument)
        if first.words != argument.words and is_first_rank():
            note(
                f"{argument.place}: --{key} is given again. Its first value holds, "
                f"and {brief(' '.join(argument.words))} is ignored."
            )
    return arguments


def _file_tokens(path: Path) -> Iterator[tuple[bool, str, str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        place = f"{path}, line {number}"
        # A command that is pasted from a shell has a backslash at the end of each line.
        for match in _TOKEN.finditer(re.sub(r"\s\\\s*$", "", line)):
            kind = str(match.lastgroup)
            if kind == "unclosed":
                raise InputError(f"{place}: a quotation mark is not closed")
            if kind == "word":
                # The original's reader takes commas for separators.
                if word := match[kind].strip(","):
                    yield False, word, place
            elif kind == "escaped":
                yield False, json.loads(match[kind]), place
            elif kind != "comment":
                yield kind == "key", match[kind], place


def read_argument_file(path: Path) -> Arguments:
    return _group(_file_tokens(path), path)


def _quoted(word: str) -> str:
    if re.fullmatch(r"(?!--)[\w./:{}+-]+", word):
        return word
    return f'"{word}"' if word.isprintable() and '"' not in word else f"${json.dumps(word)}"


def argument_lines(arguments: Arguments) -> str:
    """The text of an argument file that reads back as these."""
    return "".join(
        " ".join([f"--{key}", *map(_quoted, argument.words)]) + "\n"
        for key, argument in arguments.items()
    )


def parse_command_line(words: Sequence[str]) -> Arguments:
    tokens = []
    for word in words:
        if word == "-o":
            tokens.append((True, "--output"))
        elif word.startswith("--") and len(word) > 2:
            key, equals, value = word.partition("=")
            tokens += [(True, key), (False, value)] if equals else [(True, key)]
        else:
            tokens.append((False, word))
    return _group(((is_key, text, "command line") for is_key, text in tokens), None)


def _words(value: object) -> list[str]:
    if inspect.isclass(value):
        name = ClassName(f"{value.__module__}:{value.__name__}")
        name.kind = value
        return [name]
    if isinstance(value, os.PathLike | bytes):
        return [os.fsdecode(value)]
    if isinstance(value, list | tuple | range) or getattr(value, "shape", ()) != ():
        return [word for part in cast(Iterable[object], value) for word in _words(part)]
    return [str(value)]


def from_values(values: Mapping[str, object], place: str, file: Path | None = None) -> Arguments:
    """Arguments from JSON or keyword values. `None` means not given."""
    return {
        key.lower(): Argument(_words(value), place, file)
        for key, value in values.items()
        if value is not None
    }


def only(arguments: Arguments, keys: Collection[str]) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key in keys}


def without(arguments: Arguments, keys: Collection[str]) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key not in keys}

"""Typed options: dataclass fields that know how to read themselves from argument words."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from deepmimic.util.arguments import Argument, Arguments
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import BOOLEANS
from deepmimic.util.resources import find

# A reader raises ValueError with what it wanted.
Reader = Callable[[Argument], Any]
Options = TypeVar("Options")


def option(default: Any, reader: Reader, explanation: str) -> Any:
    return dataclasses.field(default=default, metadata={"reader": reader, "help": explanation})


def text(argument: Argument) -> str:
    if len(argument.words) != 1 or not argument.words[0] or "\0" in argument.words[0]:
        raise ValueError("one value (put quotation marks around a path with spaces)")
    return argument.words[0]


def boolean(argument: Argument) -> bool:
    value = BOOLEANS.get(" ".join(argument.words).lower() or "true")
    if value is None:
        raise ValueError("true or false")
    return value


def number(low: float = 0, high: float = math.inf, whole: bool = False) -> Reader:
    def read(argument: Argument) -> float:
        try:
            value = float(text(argument))
        except ValueError:
            value = math.nan
        if not low <= value <= high or (whole and not value.is_integer()):
            bounds = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
            raise ValueError(f"a {'whole ' * whole}number {bounds}")
        return int(value) if whole else value

    return read


def choice(names: Iterable[str]) -> Reader:
    def read(argument: Argument) -> str:
        if (word := " ".join(argument.words).lower()) not in names:
            raise ValueError("one of " + ", ".join(names))
        return word

    return read


def several(reader: Reader) -> Reader:
    def read(argument: Argument) -> tuple[Any, ...]:
        words = " ".join(argument.words).replace(",", " ").split()
        try:
            return tuple(reader(Argument([word], argument.place)) for word in words)
        except ValueError as error:
            raise ValueError(f"a list, each entry {error}") from None

    return read


def existing(kind: str) -> Reader:
    def read(argument: Argument) -> Path | None:
        name = text(argument)
        return None if name.lower() == "none" else find(name, kind, argument.file, argument.place)

    return read


def destination(argument: Argument) -> Path:
    return Path(text(argument)).expanduser()


def keys_of(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if "reader" in field.metadata]


def check_keys(arguments: Arguments, known: Iterable[str]) -> None:
    known = list(known)
    for key, argument in arguments.items():
        if key not in known:
            raise InputError(
                f"{argument.place}: unknown key --{key[:60]}.{suggestion(key, known, '--')}"
            )


def read_value(key: str, argument: Argument, reader: Reader) -> Any:
    try:
        return reader(argument)
    except InputError:
        raise
    except ValueError as error:
        found = brief(" ".join(argument.words)) if argument.words else "nothing"
        raise InputError(f"{argument.place}: --{key} takes {error}, but got {found}") from None


def read_options(kind: type[Options], arguments: Arguments) -> Options:
    """Build the dataclass from those arguments that it knows."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    given = [field for field in fields if field.name in arguments and "reader" in field.metadata]
    return kind(
        **{
            field.name: read_value(field.name, arguments[field.name], field.metadata["reader"])
            for field in given
        }
    )


def describe(kind: type, keys: Iterable[str] | None = None) -> str:
    """Help text: a line per option."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    return "\n".join(
        f"  --{key:<26}{fields[key].metadata['help']}" for key in keys or keys_of(kind)
    )

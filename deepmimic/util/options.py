"""Typed options: dataclass fields that know how to read themselves from argument words."""

import dataclasses
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from deepmimic.util.arguments import Argument, Arguments
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import BOOLEANS
from deepmimic.util.resources import expanded, find

# A reader raises ValueError with what it wanted.
Reader = Callable[[Argument], Any]
Options = TypeVar("Options", bound="Group")
STORED = Path("stored")  # In place of a file: the copy that a run's model holds.


class Mark(Enum):
    """How a key is treated when sources of settings are stacked and saved."""

    UNSAVED = "not kept in models or in settings.txt"
    TASK = "a model brings it along, to be replayed or fine-tuned"
    CLIP = "the same, unless the user names a clip to train on, or an argument file does"
    CODING = "a model's weights depend on it"
    BUDGET = "one of these replaces all from weaker sources"
    TIMING = "describes the lengths of episodes"
    TRUSTED = (
        "chooses what is imported or run, or where we write: never taken from a stranger's model"
    )
    REPLAY = "means something in a replay, though the model does not bring it along"
    ANY_ENV = "also means something with --env"


@dataclasses.dataclass(frozen=True)
class Group:
    """Settings that one part reads, with where each was written."""

    HEADING: ClassVar[str] = "Other flags"  # What its flags stand under in `--help`.

    places: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False, kw_only=True)

    def error(self, key: str, problem: str) -> InputError:
        place = f"{self.places[key]}: " if key in self.places else ""
        return InputError(f"{place}--{key} {problem}")

    def span(self, least: str, most: str) -> tuple[float, float]:
        """The values of two keys, of which the first must not be the greater."""
        low, high = getattr(self, least), getattr(self, most)
        if low and high is not None and low > high:
            raise self.error(least, f"is above --{most} ({high:g})")
        return low, high

    def ids(self, key: str, count: int) -> tuple[int, ...] | None:
        """A list of bodies, of which there are `count`."""
        if (listed := getattr(self, key)) and max(listed) >= count:
            raise self.error(
                key, f"names body {max(listed)}, but the ids run from 0 to {count - 1}"
            )
        return listed


def option(default: Any, reader: Reader, explanation: str, *marks: Mark) -> Any:
    """Declare a field of a `Group` as a flag, an argument-file key and a keyword."""
    metadata = {"reader": reader, "help": explanation, "marks": marks}
    return dataclasses.field(default=default, metadata=metadata)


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
    """A reader of one number from `low` to `high`."""

    def read(argument: Argument) -> float:
        try:
            value = float(text(argument))
        except ValueError:
            value = math.nan
        if not low <= value <= high or (whole and not value.is_integer()):
            bounds = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
            raise ValueError(f"a {'whole number' if whole else 'number'} {bounds}")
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
        if len(argument.words) > 1 and any(re.search(r"\d,\d", word) for word in argument.words):
            raise ValueError(
                "a list with decimal points, set apart by spaces or by commas but not both"
            )
        words = " ".join(argument.words).replace(",", " ").split()
        try:
            return tuple(reader(Argument([word], argument.place)) for word in words)
        except ValueError as error:
            raise ValueError(f"a list, each entry {error}") from None

    return read


def is_stored(argument: Argument) -> bool:
    return argument.words == [STORED.name] and not STORED.exists()


def existing(kind: str) -> Reader:
    def read(argument: Argument) -> Path | None:
        name = text(argument)
        return None if name.lower() == "none" else find(name, kind, argument.file, argument.place)

    return read


def destination(argument: Argument) -> Path:
    return Path(expanded(text(argument), argument.file))


def fields_of(*kinds: type[Group]) -> dict[str, dataclasses.Field[Any]]:
    return {
        field.name: field for kind in kinds for field in dataclasses.fields(kind) if field.metadata
    }


def check_keys(
    arguments: Arguments, known: Collection[str], tolerated: Collection[str] = ()
) -> None:
    """`tolerated` keys pass, but are never suggested."""
    for key, argument in arguments.items():
        if key not in known and key not in tolerated:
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
    """Build the group from those arguments that it knows."""
    readers = {
        key: field.metadata["reader"] for key, field in fields_of(kind).items() if key in arguments
    }
    values = {key: read_value(key, arguments[key], reader) for key, reader in readers.items()}
    return kind(**values, places={key: arguments[key].place for key in values})

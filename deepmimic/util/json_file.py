"""JSON files, read with tolerance for comments, trailing commas and letter case, and checked field by field."""

import contextlib
import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from deepmimic.util.errors import InputError, brief, note, suggestion
from deepmimic.util.files import MEGABYTE, read_text

# Strings are matched too, so that what is inside them is left alone.
_STRING = r'"(?:[^"\\\n]|\\.)*"?'
_STRING_OR_COMMENT = re.compile(_STRING + r"|(?://|#).*|/\*[\s\S]*?(?:\*/|\Z)")
_STRING_OR_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_REQUIRED: Any = object()
BOOLEANS = dict.fromkeys(["true", "t", "1", "yes", "on"], True)
BOOLEANS |= dict.fromkeys(["false", "f", "0", "no", "off"], False)


def _repeated(place: object, key: str, first: Any, second: Any) -> InputError:
    return InputError(
        f"{place}: the key {brief(key)} is given twice, as {brief(first)} and as {brief(second)}. "
        "Keep one, or join them."
    )


class Fields:
    """A JSON object whose getters name the file and key when a value is wrong."""

    def __init__(self, content: object, place: str) -> None:
        if not isinstance(content, dict):
            raise InputError(f"{place}: expected an object in braces, found {brief(content)}")
        self.place = place
        self.content: dict[str, Any] = content
        self._values = {key.lower(): value for key, value in content.items()}
        # Names of the user's may differ only in case, so this is a fault only in a key that is read.
        self._clashing = {
            key.lower(): value
            for key, value in content.items()
            if value is not self._values[key.lower()] and value != self._values[key.lower()]
        }
        self.asked: dict[str, None] = {}  # The keys that a reader has looked for, in order.

    def __contains__(self, key: str) -> bool:
        self.asked[key] = None
        return key.lower() in self._values

    def error(self, key: str, wanted: str) -> InputError:
        return InputError(f"{self.place}: {key} must be {wanted}, not {brief(self.get(key, None))}")

    def allow_only(self, known: Iterable[str]) -> None:
        known = list(known)
        lowered = {name.lower() for name in known}
        for key in self.content:
            if key.lower() not in lowered:
                raise InputError(f"{self.place}: unknown key {brief(key)}.{suggestion(key, known)}")

    def expect(self, known: Sequence[str], unused: Sequence[str] = ()) -> None:
        """For formats that other programs add to: refuse a misspelt key, and name any other that is not read."""
        lowered = {key.lower() for key in (*known, *unused)}
        missing = [key for key in known if key not in self]
        for key in (key for key in self.content if key.lower() not in lowered):
            if hint := suggestion(key, missing):
                raise InputError(f"{self.place}: unknown key {brief(key)}.{hint}")
            note(f"{self.place}: the key {brief(key)} is not used.")

    def ignore(self, *keys: str) -> None:
        """Count these as asked for."""
        self.asked |= dict.fromkeys(keys)

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        value = self._values[key.lower()] if key in self else default
        if key.lower() in self._clashing:
            raise _repeated(self.place, key, self._clashing[key.lower()], value)
        if value is _REQUIRED:
            raise InputError(f"{self.place}: the key {key} is missing")
        return value

    def number(
        self, key: str, default: Any = _REQUIRED, low: float = -1e15, high: float = 1e15
    ) -> float:
        value = unquoted(self.get(key, default))
        if key in self and not (is_number(value) and low <= value <= high):
            bounds = f" from {low:g} to {high:g}" if high < 1e15 else f" of at least {low:g}"
            raise self.error(key, "a number" + (bounds if low > -1e15 else ""))
        return float(value)

    def integer(
        self, key: str, default: Any = _REQUIRED, low: float = 0, high: float = 1e15
    ) -> int:
        value = self.number(key, default, low, high)
        if not value.is_integer():
            raise self.error(key, "a whole number")
        return int(value)

    def numbers(self, key: str, count: int, default: Any = _REQUIRED) -> tuple[float, ...]:
        values = unquoted(self.get(key, default))
        if not (
            isinstance(values, list | tuple)
            and len(values) == count
            and all(map(is_number, values))
        ):
            raise self.error(key, f"a list of {count} numbers")
        return tuple(map(float, values))

    def boolean(self, key: str, default: bool = False) -> bool:
        given = self.get(key, default)
        # The original DeepMimic reads its flags as numbers.
        value = given != 0 if is_number(given) else BOOLEANS.get(str(given).lower())
        if value is None:
            raise self.error(key, "true or false")
        return value

    def text(self, key: str, default: Any = _REQUIRED) -> str:
        value = self.get(key, default)
        if not isinstance(value, str):
            raise self.error(key, "text in quotes")
        return value

    def choice(self, key: str, choices: Iterable[str], default: Any = _REQUIRED) -> str:
        value = self.text(key, default).strip().lower()
        if value not in choices:
            raise self.error(key, "one of " + ", ".join(choices))
        return value

    def child(self, key: str, default: Any = _REQUIRED) -> "Fields":
        return Fields(self.get(key, default), f"{self.place}, {key}")

    def children(self, key: str) -> list["Fields"]:
        items = self.get(key)
        if not isinstance(items, list) or not items:
            raise self.error(key, "a list with at least one entry")
        return [Fields(item, f"{self.place}, {key}[{index}]") for index, item in enumerate(items)]


def unquoted(value: Any) -> Any:
    """With numbers in place of those that stand in quotes, in a list too."""
    if isinstance(value, list):
        return [part if isinstance(part, list) else unquoted(part) for part in value]
    with contextlib.suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)


def _blanked(match: re.Match[str]) -> str:
    """Blanks take the place of all but a string, so that line and column numbers stay true."""
    return match[0] if match[0].startswith('"') else re.sub(r".", " ", match[0])


def _object(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON alone would keep the last value of a repeated key, and lose the others."""
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content and content[key] != value:
            raise _repeated(path, key, content[key], value)
        content[key] = value
    return content


def read_json(path: Path, limit: int = MEGABYTE) -> Fields:
    text = read_text(path, limit)
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_TRAILING_COMMA):
        text = pattern.sub(_blanked, text)
    try:
        return Fields(json.loads(text, object_pairs_hook=partial(_object, path)), str(path))
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: brackets are nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{path}: a number has too many digits") from None

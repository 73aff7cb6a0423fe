"""Finding and reading agent files, each of which may start from another."""

from pathlib import Path
from typing import Any

from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import find


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged, spellings = dict(base), {key.lower(): key for key in base}
    for written, value in changes.items():
        key = spellings.get(written.lower(), written)
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlay(base[key], value) if nested else value
    return merged


def _checked(fields: Fields, outermost: bool = True) -> dict[str, Any]:
    """Its content. Each key is read here, as overlaying would hide one that is given in two spellings."""
    return {
        key: _checked(fields.child(key), False)
        if outermost and isinstance(fields.get(key), dict)
        else fields.get(key)
        for key in fields.content
    }


def read_agent_file(path: Path, depth: int = 0) -> dict[str, Any]:
    """Its content, laid over that of its `Base`."""
    fields = read_json(path)
    own = {key: value for key, value in _checked(fields).items() if key.lower() != "base"}
    if "Base" not in fields:
        return own
    if depth == 8:
        raise InputError(f"{path}: the chain of Base files runs in a circle or is longer than 8")
    return _overlay(
        read_agent_file(find(fields.text("Base"), "agents", path, str(path)), depth + 1), own
    )

"""The character, clips and physics as a model or a bundle keeps them, so that it needs no other file.

The readers raise KeyError, TypeError or ValueError on foreign content.
"""

import dataclasses
import json
import math
import types
import typing
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.bodies.builder import MeasuredBody
from deepmimic.anim.character import Character
from deepmimic.anim.motion import Motion
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.util.arrays import Array
from deepmimic.util.errors import brief
from deepmimic.util.json_file import Fields, is_number


def clip_arrays(motions: list[Motion]) -> dict[str, Array]:
    """The clips end to end: times (frames,) and poses (frames, pose size), then an entry per clip."""
    return {
        "times": np.concatenate([motion.times for motion in motions]),
        "poses": np.concatenate([motion.poses for motion in motions]),
        "frames": np.array([len(motion.times) for motion in motions]),
        "loops": np.array([motion.loops for motion in motions]),
        "weights": np.array([motion.weight for motion in motions]),
    }


def read_clips(arrays: Mapping[str, Array], name: str) -> list[Motion]:
    times, poses = arrays["times"].astype(float), arrays["poses"].astype(float)
    frames, loops, weights = (np.ravel(arrays[key]) for key in ("frames", "loops", "weights"))
    if poses.ndim != 2 or times.shape != poses.shape[:1] or not weights.min() >= 0 < weights.max():
        raise ValueError("its clips are not usable")
    if not all((np.abs(values) < 1e9).all() for values in (times, poses, weights)):
        raise ValueError("its clips are not finite")
    cuts = np.cumsum(frames)[:-1]
    rows = zip(
        np.split(times, cuts),
        np.split(poses, cuts),
        loops.astype(bool).tolist(),
        weights.tolist(),
        strict=True,
    )
    motions = [Motion(name, *row) for row in rows]
    if not all(np.diff(motion.times).min() > 0 for motion in motions):
        raise ValueError("its clips' times do not rise")
    return motions


def _typed(kind: Any, value: Any, length: int | None = None) -> Any:
    """JSON as the dataclass, tuple or plain value that `kind` is."""
    if isinstance(kind, types.UnionType):
        return value if value is None else _typed(typing.get_args(kind)[0], value)
    if dataclasses.is_dataclass(kind):
        values = {}
        for field in (field for field in dataclasses.fields(kind) if field.name in value):
            size = len(field.default) if isinstance(field.default, tuple) else None
            values[field.name] = _typed(field.type, value[field.name], size)
        return kind(**values)  # type: ignore[operator]
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list) or len(value) != (length or len(value)):
            raise ValueError(f"its character holds {brief(value)} in place of a list")
        return tuple(_typed(typing.get_args(kind)[0], part) for part in value)
    if not (is_number(value) if kind is float else isinstance(value, kind)):
        raise ValueError(f"its character holds {brief(value)} in place of a {kind.__name__}")
    return value


def character_content(character: Character) -> dict[str, Any]:
    content = {**asdict(character), "name": Path(character.name).name}
    content = {key: value for key, value in content.items() if value and key != "visuals"}
    return json.loads(json.dumps(content, default=np.generic.item))


def read_character(content: Any) -> Character:
    return _typed(MeasuredBody if "measures" in content else Character, {**content, "visuals": []})


def same_bodies(first: Character, second: Character) -> bool:
    """Apart from the last digits, which depend on the processor that read the files."""

    def leaves(value: Any) -> list[Any]:
        return (
            [leaf for part in value for leaf in leaves(part)]
            if isinstance(value, tuple)
            else [value]
        )

    ours, theirs = (leaves(dataclasses.astuple(character)[1:3]) for character in (first, second))
    return len(ours) == len(theirs) and all(
        a == b
        or (
            isinstance(a, float)
            and isinstance(b, float)
            and math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6)
        )
        for a, b in zip(ours, theirs, strict=True)
    )


def read_physics(fields: Fields) -> Physics:
    return Physics(
        fields.integer("actions_per_second", STOCK_PHYSICS.actions_per_second, 1, 10_000),
        fields.integer("substeps", STOCK_PHYSICS.substeps, 1, 10_000),
        fields.number("gravity", STOCK_PHYSICS.gravity, 0, 1000),
        fields.number("friction", STOCK_PHYSICS.friction, 0, 100),
    )

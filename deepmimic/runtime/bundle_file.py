"""A bundle as a file. `docs/runtime.md` lists its arrays.

Python reads back the sources. The rest is worked out from those for readers that lack our code.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from deepmimic.anim.motion import fits
from deepmimic.physics.rates import Physics
from deepmimic.runtime.actor import ACTIVATIONS, OUTPUTS, Actor, DenseLayers, Scaling
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.codings import Conventions
from deepmimic.runtime.flat_file import read_arrays, write_arrays
from deepmimic.runtime.layout import Layout, width
from deepmimic.runtime.stored_inputs import (
    character_content,
    read_character,
    read_clips,
    read_physics,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, File
from deepmimic.util.json_file import Fields
from deepmimic.util.lanes import aligned_copy

Sections = Mapping[str, Mapping[str, Any]]


def _as_declared(record: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Each field in its own type, so that a gravity of 10 is stored as any other."""
    return {name: kind(values[name]) for name, kind in get_type_hints(record).items()}


def _layout_arrays(layout: Layout) -> dict[str, Any]:
    rows = [(run.offset, run.size, run.repeats, run.stride, len(run.constants)) for run in layout]
    return {
        "names": "\n".join(run.name for run in layout),
        "axes": "\n".join(run.axes for run in layout),
        "runs": rows,
        "constants": np.array([value for run in layout for value in run.constants], float),
    }


def save_bundle(bundle: Bundle, further: Sections, path: Path) -> None:
    """Its network must be dense. `further` has what the runtime does not build, such as the step's constants."""
    character, actor, codings = bundle.character, bundle.actor, bundle.codings()
    network, scaling, scan = actor.network, actor.scaling, codings.scan
    assert isinstance(network, DenseLayers)
    sections: Sections = {
        "character": {
            "law": character.law,
            "names": "\n".join(body.name for body in character.bodies),
            "description": json.dumps(character_content(character)),
        },
        "skeleton": character.skeleton._asdict(),
        "physics": _as_declared(Physics, bundle.physics._asdict()),
        **further,
        "conventions": _as_declared(Conventions, bundle.conventions._asdict()),
        "clips": bundle.library._asdict(),
        "layout": _layout_arrays(codings.layout),
        "normalizer": {"shift": scaling.shift, "gain": scaling.gain, "clip": float(scaling.clip)},
        "actor": {
            "widths": network.widths,
            "activation": network.activation,
            "parameters": network.parameters,
            "output": actor.output,
            "action_mean": actor.action_mean,
            "action_deviation": actor.action_deviation,
        },
        "tables": {**codings.tables._asdict(), "motors": character.motors}
        if codings.tables
        else {},
        "balance": codings.balance._asdict() if codings.balance else {},
        "scan": scan.arrays() if scan else {},
    }
    write_arrays(
        path,
        {f"{part}.{name}": sections[part][name] for part in sections for name in sections[part]},
    )


def _section(arrays: dict[str, Array], part: str) -> dict[str, Any]:
    """Text and single numbers as Python's own."""
    found = {}
    for name, array in arrays.items():
        if name.startswith(f"{part}."):
            plain = array if array.ndim else array.item()
            found[name[len(part) + 1 :]] = (
                plain.tobytes().decode() if array.dtype == "u1" else plain
            )
    return found


def _actor(actor: dict[str, Any], normalizer: dict[str, Any]) -> Actor:
    parameters = aligned_copy(actor["parameters"])
    network = DenseLayers(actor["widths"].tolist(), actor["activation"], parameters)
    scaling = Scaling(normalizer["shift"], normalizer["gain"], float(normalizer["clip"]))
    size = OUTPUTS[actor["output"]](np.zeros((1, network.output_size))).shape[1]
    scales = actor["action_mean"], actor["action_deviation"]
    if not (
        network.activation in ACTIVATIONS
        and scaling.clip > 0
        and scaling.shift.shape == scaling.gain.shape == (network.input_size,)
        and scales[0].shape == scales[1].shape == (size,)
        and np.isfinite(np.hstack([parameters, scaling.shift, scaling.gain, *scales])).all()
    ):
        raise ValueError("its actor is not usable")
    return Actor(scaling, network, actor["output"], *scales)


def _bundle(arrays: dict[str, Array], place: str) -> Bundle:
    character = read_character(json.loads(_section(arrays, "character")["description"]))
    clips, stated = _section(arrays, "clips"), _section(arrays, "conventions")
    clips |= {"frames": np.diff(clips["first_frame"]), "weights": clips["chance"]}
    bundle = Bundle(
        character,
        read_physics(Fields(_section(arrays, "physics"), place)),
        read_clips(clips, place),
        Conventions(**_as_declared(Conventions, stated)),
        _actor(_section(arrays, "actor"), _section(arrays, "normalizer")),
    )
    # Compiled code checks no bounds, so all sizes must agree before any of it runs.
    if not all(fits(motion, character) for motion in bundle.motions):
        raise ValueError("its clips do not fit its character")
    codings, actor = bundle.codings(), bundle.actor
    wanted = width(codings.layout), len(codings.actions.space.mean)
    if (len(actor.scaling.shift), len(actor.action_mean)) != wanted:
        raise ValueError("its actor does not fit its codings")
    return bundle


def load_bundle(file: File) -> Bundle:
    """What `deepmimic export -o policy.bundle` wrote. Raises `InputError` if the file is bad."""
    path = Path(file)
    try:
        return _bundle(read_arrays(path), str(path))
    except InputError:
        raise
    except ARCHIVE_ERRORS as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is a damaged bundle: {cause}. Export it again.") from None

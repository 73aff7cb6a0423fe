"""Finding the runs in folders, and grouping those that differ only by seed."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deepmimic.models.model_file import read_header
from deepmimic.models.run_folder import LATEST_MODEL, PROGRESS, STOCK_LOG
from deepmimic.util.arguments import from_values
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS

MAX_DEPTH, MAX_RUNS = 4, 1000
# These change nothing that is learned. `Arguments` are already among the settings.
_INCIDENTAL = ("rand_seed", "int_output_path", "rank_timeout", "Arguments")


def is_run(path: Path) -> bool:
    return any((path / name).exists() for name in (LATEST_MODEL, STOCK_LOG, PROGRESS))


def find_runs(path: Path, depth: int = 0) -> list[Path]:
    """`path` itself, unless it is a folder that only holds runs."""
    if not path.is_dir() or is_run(path):
        return [path]
    folders = sorted(path.glob("[!.]*/")) if depth < MAX_DEPTH else []
    runs = [run for folder in folders if folder.is_dir() for run in find_runs(folder, depth + 1)]
    if not depth and not 0 < len(runs) <= MAX_RUNS:
        raise InputError(
            f"{path}: is no run, and holds {len(runs)} within {MAX_DEPTH} levels. Expected 1 to {MAX_RUNS}."
        )
    return runs


def _description(run: Path) -> tuple[dict[str, str], Any]:
    """A run's settings as words, and its seed. A log alone has none."""
    try:
        header = read_header(run / LATEST_MODEL if run.is_dir() else run)
        settings, record = header["settings"], header["record"]
        values = {**settings, **(header["agent"] or {}), **record.get("rewards", {})}
        values |= {key: record.get(key) for key in ("network", "clips")}
    except (*ARCHIVE_ERRORS, OSError):
        return {"": str(run)}, None
    words = from_values({key: value for key, value in values.items() if key not in _INCIDENTAL}, "")
    texts = {key: " ".join(argument.words) for key, argument in words.items()}
    spellings = {key.lower(): key for key in values}
    # A file's name depends on where the run is, so only its last part counts.
    return {spellings[key]: text.rpartition("/")[2] for key, text in texts.items()}, settings.get(
        "rand_seed"
    )


def _short_names(runs: list[Path]) -> dict[Path, str]:
    """Labels end up in pictures, which are shared. So no absolute path is given whole."""
    above = os.path.commonpath([Path(os.path.abspath(run)).parent for run in runs])
    return {run: os.path.relpath(run, above) if run.is_absolute() else str(run) for run in runs}


def group_runs(runs: Iterable[Path]) -> dict[str, list[Path]]:
    """By a label that names the settings in which the groups differ.

    Runs with equal settings and the same seed differ in what is not recorded, such as a function's code.
    They go by their folders' names.
    """
    groups: list[tuple[dict[str, str], dict[Any, Path]]] = []
    for run in dict.fromkeys(runs):
        values, seed = _description(run)
        members = next((own for other, own in groups if other == values and seed not in own), None)
        if members is None:
            groups.append((values, members := {}))
        members[seed] = run
    described = [values for values, _ in groups if "" not in values]
    keys = dict.fromkeys(key for values in described for key in values)
    differing = [key for key in keys if len({values.get(key) for values in described}) > 1]
    differing = [key for key in differing if key != "clips" or "motion_file" not in differing]
    labels = [
        ", ".join(f"{key}={values[key]}" for key in differing if key in values)
        for values, _ in groups
    ]
    labelled, names = {}, _short_names([run for _, own in groups for run in own.values()])
    for label, (values, members) in zip(labels, groups, strict=True):
        paths = list(members.values())
        if "" in values or not differing:
            common = Path(os.path.commonpath(list(map(os.path.abspath, paths))))
            label = names[paths[0]] if len(paths) == 1 else common.name
        label = label or "base"
        labelled[f"{label} ({names[paths[0]]})" if label in labelled else label] = paths
    return labelled

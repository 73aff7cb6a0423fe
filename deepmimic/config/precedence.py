"""The one order of the sources of settings, and what each purpose takes from each."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from deepmimic.anim.formats.choice import CHOICE_KEYS
from deepmimic.config.saving import was_trained_on
from deepmimic.config.schema import IGNORED_KEYS, KEYS, Purpose, marked
from deepmimic.config.sources import value_of
from deepmimic.env.tasks.random_settings import RandomSettings
from deepmimic.models.model_file import SavedModel
from deepmimic.util.arguments import Arguments, only, without
from deepmimic.util.options import STORED, Mark, fields_of

TRAIN, RESUME, REPLAY, ENVIRONMENT = Purpose
ALL, NONE = {*KEYS, *IGNORED_KEYS}, set[str]()
TASK, CODINGS = marked(Mark.TASK, Mark.CLIP), marked(Mark.CODING)
_RESUMED, _REPLAYED = ALL - {"model_files"}, ALL - {"agent_files"}
_NO_POLICY = _RESUMED & _REPLAYED
# In a file, these are for training.
_FILE_REPLAYED = _REPLAYED - {"enable_rand_perturbs", "engine", *fields_of(RandomSettings)}
_PLACES = {"output_path", "mpi_args"}

# The keys that are taken from each source, the weakest first. The levels are those of docs/files.md.
ORDER: dict[str, tuple[Collection[str], ...]] = {
    #                TRAIN     RESUME    REPLAY          ENVIRONMENT
    "scene":        (ALL,      ALL,      ALL,            ALL),         # 1
    "defaults":     (ALL,      ALL,      ALL,            ALL),         # 1
    "agent":        (ALL,      NONE,     NONE,           NONE),        # 2
    "model":        (TASK,     _RESUMED, TASK,           NONE),        # 3
    "named scene":  (["goal"], NONE,     ["goal"],       ["goal"]),    # 4
    "file":         (ALL,      _PLACES,  _FILE_REPLAYED, _NO_POLICY),  # 4
    "command":      (ALL,      _RESUMED, _REPLAYED,      _NO_POLICY),  # 5
    "id":           (NONE,     NONE,     NONE,           ALL),         # 6
    "codings":      (NONE,     NONE,     CODINGS,        NONE),        # 6
}  # fmt: skip


class Request(NamedTuple):
    """What the user has asked for, and of which model."""

    purpose: Purpose
    model: SavedModel | None
    file: Arguments
    command: Arguments

    @property
    def written(self) -> Arguments:
        return self.file | self.command


def _names_other_clip(request: Request) -> bool:
    if not request.model or "motion_file" not in request.written:
        return False
    named = value_of(request.written, "motion_file")
    return not (named == STORED or (named and was_trained_on(request.model, named)))


def _changes_engine(request: Request) -> bool:
    trained = request.model and request.model.settings.get("engine", value_of({}, "engine"))
    return "engine" in request.command and value_of(request.command, "engine") != trained


# For these purposes, that source gives up those keys, on that condition.
EXCEPTIONS: list[tuple[set[Purpose], str, Collection[str], Callable[[Request], bool]]] = [
    ({TRAIN, REPLAY}, "model", ALL, lambda request: "env" in request.written),
    ({REPLAY}, "codings", ALL, lambda request: "env" in request.written),
    ({TRAIN, REPLAY}, "model", ["env"], lambda request: "motion_file" in request.written),
    # A file that names a clip describes its task too. Only training may name another on the command line.
    ({TRAIN}, "model", marked(Mark.CLIP), lambda request: "motion_file" in request.written),
    ({REPLAY}, "model", marked(Mark.CLIP), lambda request: "motion_file" in request.file),
    ({TRAIN, REPLAY}, "model", CHOICE_KEYS, _names_other_clip),
    # What suits one engine would swamp the other.
    ({RESUME}, "model", ["num_envs"], _changes_engine),
]
SPANS = (("time_lim_min", "time_lim_max"), ("time_end_lim_min", "time_end_lim_max"))


def taken(request: Request, source: str, arguments: Arguments) -> Arguments:
    """What counts of a source's arguments."""
    arguments = only(arguments, ORDER[source][list(Purpose).index(request.purpose)])
    for purposes, excepted, keys, holds in EXCEPTIONS:
        if request.purpose in purposes and source == excepted and only(arguments, keys):
            arguments = without(arguments, keys) if holds(request) else arguments
    return arguments


def _with_spans(stacked: Arguments, layer: Arguments) -> Arguments:
    """`layer` over `stacked`. One bound of a range keeps the other, unless it would cross it."""
    both = stacked | layer
    for least, most in SPANS:
        for given, other in ((least, most), (most, least)):
            if given not in layer or other in layer:
                continue
            # A late limit that nothing states is the early one.
            if bound := stacked.get(other) or stacked.get(other.replace("time_end_", "time_")):
                both[other] = bound
                if value_of(both, least) > value_of(both, most):
                    both[other] = layer[given]
    return both


def stack(request: Request, sources: dict[str, Arguments]) -> Arguments:
    """Stronger sources win. A budget of either kind replaces any weaker budget."""
    stacked, budgets = Arguments(), marked(Mark.BUDGET)
    for source in ORDER:
        layer = taken(request, source, sources[source])
        stacked = _with_spans(without(stacked, budgets) if only(layer, budgets) else stacked, layer)
    return stacked

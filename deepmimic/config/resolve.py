"""The one place where sources of settings are stacked, and the one order in which they are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.agents.registry import load_agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.config.checks import check_roaming, check_training, idle_keys
from deepmimic.config.general import general_model
from deepmimic.config.robots import named_robot
from deepmimic.config.saving import OUTPUT, named_path, saved_in, with_stored_inputs
from deepmimic.config.schema import GROUPS, Config, Purpose, marked
from deepmimic.config.sources import (
    agent_of,
    checked,
    choose_agent,
    from_agent,
    from_checkpoint,
    from_file,
    from_model,
    from_scene,
    recipe_for,
    value_of,
)
from deepmimic.config.terrains import is_course
from deepmimic.env.tasks.robot.settings import RobotSettings
from deepmimic.models.model_file import SavedModel, find_run, load_model
from deepmimic.models.run_folder import LATEST_MODEL, run_files
from deepmimic.physics.rates import STOCK_PHYSICS, physics_of
from deepmimic.runtime.inputs.height_scan import FOOTFALLS, NEAR
from deepmimic.util.arguments import Arguments, from_values, only, without
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import InputError, note
from deepmimic.util.options import Mark, fields_of, read_options
from deepmimic.util.protection import protect

SPANS = (("time_lim_min", "time_lim_max"), ("time_end_lim_min", "time_end_lim_max"))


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


def _stack(*layers: Arguments) -> Arguments:
    """Later layers win. A budget of either kind replaces any earlier budget."""
    stacked: Arguments = {}
    for layer in layers:
        budgets = marked(Mark.BUDGET)
        stacked = _with_spans(without(stacked, budgets) if only(layer, budgets) else stacked, layer)
    return stacked


def _with_true_parent(file: Arguments, repeated: SavedModel) -> Arguments:
    """A run's settings, naming the model that it was fine-tuned from wherever that is now."""
    parent = repeated.record.get("fine_tuned_from", {})
    if "model_files" not in file or not parent.get("run"):
        return file
    named = named_path(file["model_files"])
    path = (find_run(named.parent, parent["run"]) or named.parent) / named.name
    if path.exists():
        record = load_model(path).record
        if any(record.get(key) != parent.get(key) for key in ("run", "samples")):
            raise InputError(
                f"{file['model_files'].place}: {path} is no longer the model that this run was "
                "fine-tuned from. Name a model with --model_files."
            )
    return file | {"model_files": replace(file["model_files"], words=[str(path)])}


def _true_purpose(purpose: Purpose, written: Arguments) -> tuple[Purpose, SavedModel | None]:
    """And the model that it works with."""
    if purpose is Purpose.TRAIN and value_of(written, "resume"):
        if (checkpoint := value_of(written, "output_path") / LATEST_MODEL).exists():
            return Purpose.RESUME, load_model(checkpoint)
        if not only(written, ["motion_file", "model_files", "env"]):
            raise InputError(f"{checkpoint}: there is no run to resume")
    if purpose is Purpose.ENVIRONMENT or (
        purpose is Purpose.REPLAY and value_of(written, "scene") == "kin_char"
    ):
        return Purpose.ENVIRONMENT, None
    if path := value_of(written, "model_files"):
        return purpose, load_model(path)
    if purpose is Purpose.REPLAY:
        raise InputError(
            "Name a policy with --model_files, a run_ argument file with --arg_file, or a clip with --motion_file."
        )
    return purpose, None


def resolve(
    purpose: Purpose,
    command: Arguments,
    defaults: Arguments | None = None,
    fixed: Arguments | None = None,
) -> Config:
    """`command` is the user's words or keywords. `defaults` and `fixed` are the caller's weakest and strongest."""
    command = checked(command)
    written_file, repeated = from_file(command)
    if repeated and purpose is Purpose.TRAIN and not only(command, ["model_files", "resume"]):
        written_file = _with_true_parent(written_file, repeated)
    general = general_model(purpose, written_file | command)
    purpose, model = _true_purpose(purpose, written_file | command | general)
    file, agent, notices = written_file, None, list[str]()
    if general and purpose is not Purpose.RESUME:
        command = command | general
    brought, saved, fixed = Arguments(), Arguments(), fixed or {}

    if purpose is Purpose.RESUME and model:
        file, saved = (
            only(file, ["output_path", "mpi_args"]),
            from_checkpoint(model, command, notices),
        )
        path = value_of(command, "agent_files")
        agent = load_agent_settings(path) if path else agent_of(model)
    elif model:
        # A file that names a clip describes its task too. Only training may name another on the command line.
        new_clip = "motion_file" in (file | command if purpose is Purpose.TRAIN else file)
        saved = from_model(model, file | command, new_clip)
    stored = model if purpose is Purpose.RESUME else repeated or model
    if purpose is Purpose.TRAIN:
        named = saved | file | command
        present = with_stored_inputs(named, stored)[0] if stored else named
        robot = bool(named_robot(present, stored))
        course = is_course(value_of(present, "terrain"), stored)
        if value_of(file | command, "recipe"):
            replaced = without(from_agent(recipe_for(named, robot, course)), marked(Mark.BUDGET))
            file = without(file, ["agent_files", *marked(Mark.TIMING), *replaced])
        agent, brought = choose_agent(file | command, saved, model, robot, course)
    elif purpose is Purpose.REPLAY and model:
        file = without(
            file, ["enable_rand_perturbs", "engine", *fields_of(RobotSettings)]
        )  # In a file, they are for training.
        fixed = {} if "env" in file | command else only(saved_in(model), marked(Mark.CODING))
        protect(*run_files(model.path.parent) if model.path else ())
    if purpose is not Purpose.RESUME:  # A scene that the user names brings its goal.
        file = only(from_scene(file | command), ["goal"]) | file

    scene = from_scene(saved | file | command)
    arguments = _stack(scene, defaults or {}, brought, saved, file, command, fixed)

    remembered = dict[str, Path]()
    if stored:
        arguments, remembered = with_stored_inputs(arguments, stored)
    if purpose is Purpose.RESUME and "model_files" in saved:
        remembered["model_files"] = named_path(saved["model_files"])
    unread = {Purpose.RESUME: ["model_files"], Purpose.ENVIRONMENT: ["model_files", "agent_files"]}
    arguments = without(arguments, unread.get(purpose, [] if agent else ["agent_files"]))
    config = build_config(purpose, arguments, remembered, agent, model, stored)
    check_roaming(config, written_file, command)
    if agent:
        check_training(config)
    if general and purpose is Purpose.REPLAY and "motion_file" in written_file:
        notices.append(
            f"{config.sources.arg_file}: names no model, so the general policy follows its clip."
        )
    for line in [*notices, *idle_keys(config, written_file, command)] if is_first_rank() else ():
        note(line)
    return config


def build_config(
    purpose: Purpose,
    arguments: Arguments,
    remembered: dict[str, Path],
    agent: AgentSettings | None,
    model: SavedModel | None,
    stored: SavedModel | None,
) -> Config:
    """Reads each group from arguments that are already stacked."""
    groups: dict[str, Any] = {name: read_options(kind, arguments) for name, kind in GROUPS.items()}
    run, numbered = groups["run"], groups["run"].int_output_path
    if numbered and numbered.is_relative_to(OUTPUT):
        numbered = run.output_path / numbered.relative_to(OUTPUT)
    # A user's function may change the working directory during the run.
    groups["run"] = replace(
        run,
        output_path=run.output_path.absolute(),
        int_output_path=numbered and numbered.absolute(),
    )
    for key, argument in (
        without(arguments, marked(Mark.ANY_ENV)).items() if groups["inputs"].env else ()
    ):
        raise InputError(
            f"{argument.place}: --{key} is for imitating a clip, and means nothing with --env"
        )
    ground, task = groups["ground"], groups["task"]
    # A replayed policy sees what it learned to see, which its model brings along.
    if not (ground.height_scan or (purpose is Purpose.REPLAY and model)) and is_course(
        ground.terrain, stored
    ):
        steps_by_clip = task.follows_clip and not task.is_general
        groups["ground"] = replace(ground, height_scan=FOOTFALLS if steps_by_clip else NEAR)
    physics = model.physics if model else STOCK_PHYSICS
    if not model and (robot := named_robot(arguments, stored)):
        physics = physics_of(robot)
    return Config(purpose, arguments, remembered, agent, model, stored, physics, **groups)


def resolve_keywords(purpose: Purpose, place: str, **flags: Any) -> Config:
    """For a function's keywords. Messages name `place`."""
    return resolve(purpose, from_values(flags, place))

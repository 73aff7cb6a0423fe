"""Gathering the sources of settings, and reading a `Config` from their stack."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.agents.registry import load_agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.anim.character import Character
from deepmimic.config.checks import check_roaming, check_training, idle_keys
from deepmimic.config.inputs import is_course, named_character
from deepmimic.config.precedence import Request, stack, taken
from deepmimic.config.recipes import choose_agent, general_model, recipe_for
from deepmimic.config.saving import named_path, saved_in, with_stored_inputs
from deepmimic.config.schema import GROUPS, Config, InputSettings, Purpose, marked
from deepmimic.config.sources import agent_of, checked, from_agent, from_file, from_scene, value_of
from deepmimic.models.migrations import character_as_trained
from deepmimic.models.model_file import SavedModel, find_run, load_model
from deepmimic.models.run_folder import LATEST_MODEL, OUTPUT, run_files
from deepmimic.physics.rates import STOCK_PHYSICS, physics_of
from deepmimic.runtime.inputs.height_scan import FOOTFALLS, NEAR, STEPS
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING
from deepmimic.util.arguments import Arguments, from_values, only, without
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import InputError, note
from deepmimic.util.options import Mark, read_options
from deepmimic.util.protection import protect
from deepmimic.util.resources import location

_CHARACTER_KEYS = "character_files", "char_ctrl_files"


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


def _from_model(request: Request, notices: list[str]) -> Arguments:
    """All the settings of a run that goes on, or else the model's task where the user has written no other."""
    if not (model := request.model):
        return {}
    assert model.path
    saved, folder = taken(request, "model", saved_in(model)), model.path.parent
    if request.purpose is not Purpose.RESUME:
        saved = without(saved, request.written)
        for key in only(saved, marked(Mark.TRUSTED)):
            if ":" in (name := str(model.settings[key])):
                raise InputError(
                    f"{model.path}: its {key} is in a module. To import that, give --{key} {name}"
                )
    elif not model.training:
        raise InputError(
            f"{model.path}: holds a policy but no training state. Use --model_files to fine-tune it."
        )
    numbered = without(saved, request.command).get("int_output_path")
    has_moved = model.record.get("location") != location(folder)
    if numbered and has_moved and not "".join(numbered.words).startswith(OUTPUT):
        saved["int_output_path"] = replace(numbered, words=[f"{OUTPUT}/intermediate"])
        notices.append(
            f"The run has been moved or copied, so its numbered models now go to {folder / 'intermediate'}."
        )
    return saved


def _traits(named: Arguments, stored: SavedModel | None) -> tuple[set[str], Character | None]:
    """What a new run's recipe depends on, and the character that was read to tell."""
    if "env" in named:
        return {"env"}, None
    present = with_stored_inputs(named, stored)[0] if stored else named
    character = named_character(read_options(InputSettings, only(present, _CHARACTER_KEYS)), stored)
    course = is_course(value_of(present, "terrain"), stored)
    return {character.law, "course"} if course else {character.law}, character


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
    if purpose is not Purpose.RESUME:
        command = command | general
    request, notices = Request(purpose, model, written_file, command), list[str]()
    file, saved = taken(request, "file", written_file), _from_model(request, notices)
    stored = model if purpose is Purpose.RESUME else repeated or model

    agent, brought, character = None, Arguments(), None
    if purpose is Purpose.TRAIN:
        traits, character = _traits(saved | file | command, stored)
        if "recipe" in request.written:
            recipe = from_agent(recipe_for(saved | file | command, traits))
            replaced = without(recipe, marked(Mark.BUDGET))
            file = without(file, ["agent_files", *marked(Mark.TIMING), *replaced])
        agent, brought = choose_agent(file | command, saved, model, traits)
        if only(brought, _CHARACTER_KEYS):  # The agent file may have named another.
            character = None
    elif purpose is Purpose.RESUME and model:
        path = value_of(command, "agent_files")
        agent = load_agent_settings(path) if path else agent_of(model)
    elif model and model.path:
        protect(*run_files(model.path.parent))

    recorded = saved_in(model) if model else {}
    sources = {
        "scene": from_scene(saved | file | command),
        "defaults": defaults or {},
        "agent": brought,
        "model": saved,
        "named scene": from_scene(file | command),
        "file": file,
        "command": command,
        "id": fixed or {},
        "codings": recorded,
    }
    arguments = stack(request, sources)
    arguments, remembered = with_stored_inputs(arguments, stored) if stored else (arguments, {})
    if purpose is Purpose.RESUME and "model_files" in recorded:
        remembered["model_files"] = named_path(recorded["model_files"])
    config = build_config(purpose, arguments, remembered, agent, model, stored, character)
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
    character: Character | None = None,
) -> Config:
    """Reads each group from arguments that are already stacked, and the character unless it is given."""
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
    inputs, ground, task = groups["inputs"], groups["ground"], groups["task"]
    for key, argument in without(arguments, marked(Mark.ANY_ENV)).items() if inputs.env else ():
        raise InputError(
            f"{argument.place}: --{key} is for imitating a clip, and means nothing with --env"
        )
    # A replayed policy sees what it learned to see, which its model brings along.
    has_scan = ground.height_scan or (purpose is Purpose.REPLAY and model)
    if not has_scan and is_course(ground.terrain, stored):
        steps_by_clip = task.follows_clip and not task.is_general
        near = STEPS if task.observation_coding == ANY_BODY_CODING else NEAR
        groups["ground"] = replace(ground, height_scan=FOOTFALLS if steps_by_clip else near)
    character = None if inputs.env else character or named_character(inputs, stored)
    if character and model and purpose is not Purpose.TRAIN:
        character = character_as_trained(character, model.character, model.path)
    physics = model.physics if model else physics_of(character) if character else STOCK_PHYSICS
    return Config(
        purpose, arguments, remembered, agent, model, stored, character, physics, **groups
    )


def resolve_keywords(purpose: Purpose, place: str, **flags: Any) -> Config:
    """For a function's keywords. Messages name `place`."""
    return resolve(purpose, from_values(flags, place))

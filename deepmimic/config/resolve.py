"""A request to train: which agent, and whether it starts afresh, from a model or from a checkpoint."""

from dataclasses import dataclass
from typing import Any

from deepmimic.agents.settings.common import (
    AMP_AGENT,
    FAST_AGENT,
    GYM_AGENT,
    STOCK_AGENT,
    AgentSettings,
    load_agent_settings,
)
from deepmimic.assembly.assets import Request
from deepmimic.config.schema import (
    BUDGET_KEYS,
    CODING_KEYS,
    RUN_KEYS,
    TIME_LIMIT_KEYS,
    Settings,
)
from deepmimic.config.sources import (
    argument_file,
    checked,
    only,
    peek,
    saved_in,
    scene_defaults,
    stack,
    task_of,
    without,
)
from deepmimic.models.model_file import LATEST_MODEL, Model, load_model
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields
from deepmimic.util.options import read_options
from deepmimic.util.resources import BULLET_DATA, DATA


@dataclass(kw_only=True)
class TrainingRequest(Request):
    agent: AgentSettings
    resuming: bool = False
    # Whether --max_time counts from this command's start, not from the run's.
    fresh_clock: bool = True

    def earlier_record(self) -> dict[str, Any]:
        return self.model.record if self.model and self.resuming else {}


def _agent_of(model: Model) -> AgentSettings:
    if model.agent is None:
        return load_agent_settings(BULLET_DATA / STOCK_AGENT)
    return AgentSettings(Fields(model.agent, str(model.path)))


def _brought_by(agent: AgentSettings) -> Arguments:
    return checked(from_values(agent.arguments, f"{agent.place}, Arguments"))


def _brought_by_model(agent: AgentSettings) -> Arguments:
    """A file from someone else must not choose what is imported or run, or where we write."""
    return without(_brought_by(agent), "goal", "env", "mpi_args", "output_path", "int_output_path")


def _same_codings(model: Model, arguments: Arguments) -> bool:
    return all(
        peek(arguments, key) == model.settings[key] for key in CODING_KEYS if key in model.settings
    )


def _resumed(model: Model, command: Arguments) -> TrainingRequest:
    if not model.training:
        raise InputError(
            f"{model.path}: holds a policy but no training state. Use --model_files to fine-tune it."
        )
    saved = saved_in(model)
    if peek(saved | command, "engine") != peek(saved, "engine"):
        saved = without(saved, "num_envs")  # What suits one engine would swamp the other.
    arguments = without(stack(saved, command), "model_files")
    settings = read_options(Settings, arguments)
    agent = load_agent_settings(settings.agent_files) if settings.agent_files else _agent_of(model)
    return TrainingRequest(
        settings, arguments, model, agent=agent, resuming=True, fresh_clock="max_time" in command
    )


def _for_gym(written: Arguments, model: Model | None) -> TrainingRequest:
    path = peek(written, "agent_files")
    if model and model.agent and not path:
        agent = _agent_of(model)
        brought = _brought_by_model(agent)
    else:
        agent = load_agent_settings(path or DATA / GYM_AGENT)
        brought = _brought_by(agent)
    arguments = stack(only(brought, *RUN_KEYS), written)
    return TrainingRequest(read_options(Settings, arguments), arguments, model, agent=agent)


def _for_clip(written: Arguments, model: Model | None, fast: AgentSettings) -> TrainingRequest:
    path = peek(written, "agent_files")
    agent = load_agent_settings(path) if path else fast
    brought = _brought_by(agent)
    suits = not model or (_same_codings(model, brought) and model.policy.output == "linear")
    if model and not path and "recipe" not in written and not suits:
        # The recipe's noise and step sizes only suit its own codings and kind of policy.
        agent = _agent_of(model)
        brought = _brought_by_model(agent) | only(saved_in(model), *CODING_KEYS)
    if only(written, *TIME_LIMIT_KEYS):
        brought = without(brought, *TIME_LIMIT_KEYS)  # They only make sense as a set.
    arguments = stack(scene_defaults(written), brought, written)
    return TrainingRequest(read_options(Settings, arguments), arguments, model, agent=agent)


def _fresh(file: Arguments, command: Arguments) -> TrainingRequest:
    fast = load_agent_settings(DATA / (AMP_AGENT if scene_defaults(file | command) else FAST_AGENT))
    if peek(file | command, "recipe"):
        replaced = without(_brought_by(fast), *BUDGET_KEYS)
        file = without(file, "agent_files", *TIME_LIMIT_KEYS, *replaced)
    written = stack(file, command)
    path = peek(written, "model_files")
    model = load_model(path) if path else None
    written = stack(task_of(model, written), only(scene_defaults(written), "goal"), written)
    return _for_gym(written, model) if "env" in written else _for_clip(written, model, fast)


def _check(request: TrainingRequest) -> None:
    if request.settings.scene == "kin_char":
        raise request.error("scene", "kin_char only plays a clip. Use `deepmimic play`.")
    if not request.settings.train_agents:
        raise request.error(
            "train_agents", "is false. Use `deepmimic play`, or add --train_agents true."
        )
    if request.agent.memory_size and not request.settings.env:
        raise InputError(
            f"{request.agent.place}: MemorySize needs --env. The imitation task hides nothing."
        )
    if (
        request.model
        and not request.settings.env
        and not _same_codings(request.model, request.arguments)
    ):
        theirs, ours = (
            " and ".join(values[key] for key in CODING_KEYS)
            for values in (request.model.settings, vars(request.settings))
        )
        remedy = (
            f"--agent_files {STOCK_AGENT}"
            if request.model.agent is None
            else "the agent file that trained it, or --recipe fast"
        )
        raise InputError(
            f"{request.model.path}: uses the codings {theirs}, but this run uses {ours}. Use {remedy}."
        )


def training_request(command: Arguments) -> TrainingRequest:
    file, command = argument_file(command), checked(command)
    written = file | command
    checkpoint = peek(written, "output_path") / LATEST_MODEL
    if peek(written, "resume") and checkpoint.exists():
        request = _resumed(load_model(checkpoint), only(file, "output_path", "mpi_args") | command)
    elif peek(written, "resume") and not only(written, "motion_file", "model_files", "env"):
        raise InputError(f"{checkpoint}: there is no run to resume")
    else:
        request = _fresh(file, command)
    _check(request)
    return request

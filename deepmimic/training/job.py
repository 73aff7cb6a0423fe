"""All that a rank needs to train, and its form on the way to launched workers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.initial_policy import check_fit, initial_policy, output_kind
from deepmimic.agents.networks.device import Device
from deepmimic.agents.networks.network import NetworkBuilder
from deepmimic.agents.policy import Policy
from deepmimic.agents.registry import agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.assembly.problems import Problem
from deepmimic.config.resolve import build_config
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.user_functions import names_in
from deepmimic.models.model_file import MAX_SIZE, SavedModel, load_model
from deepmimic.util.arguments import Argument
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import InputError, note
from deepmimic.util.files import MEGABYTE
from deepmimic.util.json_file import Fields


@dataclass(frozen=True)
class Job:
    problem: Problem
    policy: Policy  # To start from.
    command: str
    started: float  # As `time.time` has it.

    @property
    def config(self) -> Config:
        return self.problem.config

    @property
    def agent(self) -> AgentSettings:
        assert self.config.agent
        return self.config.agent

    @property
    def resumed(self) -> SavedModel | None:
        return self.config.model if self.config.purpose is Purpose.RESUME else None

    @property
    def python_parts(self) -> dict[str, Any]:
        """What a model records of the user's functions: never their code."""
        network = getattr(self.policy.actor, "summary", None)
        return {**names_in(self.problem.functions), "network": network}


def _for_discount(policy: Policy, model: SavedModel, discount: float) -> Policy:
    """A critic whose values are all too high or too low would mislead the first updates."""
    earlier = Fields(model.agent or {}, str(model.path)).number("Discount", discount, 0, 0.9999)
    factor = (1 - earlier) / (1 - discount)
    return replace(
        policy,
        value_mean=factor * policy.value_mean,
        value_deviation=factor * policy.value_deviation,
    )


def _starting_policy(problem: Problem, network: NetworkBuilder | None) -> Policy:
    config, spec = problem.config, problem.spec()
    agent, model, random = config.agent, config.model, np.random.default_rng(config.run.rand_seed)
    assert agent
    if not model:
        return initial_policy(spec, agent, random, network)
    check_fit(spec, agent)
    policy = problem.policy(spec)
    remembers = policy.feature_count < policy.actor.input_size
    if policy.output != output_kind(spec, agent) or remembers != bool(agent.own.memory_size):
        raise InputError(f"{model.path}: was trained by another kind of agent than {agent.place}")
    if network:
        wanted = getattr(initial_policy(spec, agent, random, network).actor, "summary", None)
        if wanted != getattr(policy.actor, "summary", None):
            raise InputError(
                f"{model.path}: has other layers than `network` builds. Leave `network` out to use the model's."
            )
    return _for_discount(policy, model, agent.discount) if spec.reward_range else policy


def prepare_job(
    problem: Problem, network: NetworkBuilder | None, command: str, started: float
) -> Job:
    """Finds all that can be wrong with a run before anything is written."""
    config = problem.config
    Device(config.run.device)
    job = Job(problem, _starting_policy(problem, network), command, started)
    # A checkpoint holds each weight and up to two moments of it, in float32.
    size = 12 * (job.policy.actor.parameters.size + job.policy.critic.parameters.size)
    if size > 0.9 * MAX_SIZE:
        raise InputError(
            f"{job.agent.place}: its networks would make checkpoints of {size // MEGABYTE} MB, too near "
            f"the limit of {MAX_SIZE // MEGABYTE} MB to be read again. Give fewer or narrower layers."
        )
    for kind, given in names_in(problem.functions).items():
        if job.resumed and (earlier := job.resumed.record.get(kind, type(given)())) != given:
            raise InputError(
                f"{job.resumed.path}: was trained with the {kind} {earlier}, not {given}. Give the "
                f"same to deepmimic.train(resume=True, {kind}=...), or fine-tune it with --model_files."
            )
    if (repeated := config.stored) and repeated is not config.model and is_first_rank():
        for key in (
            key for key, value in job.python_parts.items() if repeated.record.get(key) and not value
        ):
            note(
                f"{config.sources.arg_file}: its run also had the Python argument `{key}`, which this one lacks."
            )
    return job


def config_to_json(config: Config) -> dict[str, Any]:
    assert config.agent
    return {
        "purpose": config.purpose.name,
        "arguments": {
            key: [given.words, given.place, given.file] for key, given in config.arguments.items()
        },
        "remembered": config.remembered,
        "agent": [config.agent.content, config.agent.place],
        "models": [model and model.path for model in (config.model, config.stored)],
    }


def config_from_json(content: dict[str, Any]) -> Config:
    """The same `Config` on a worker. Nothing is stacked again."""
    models = {name: load_model(Path(name)) for name in set(content["models"]) if name}
    model, stored = map(models.get, content["models"])
    return build_config(
        Purpose[content["purpose"]],
        {
            key: Argument(words, place, file and Path(file))
            for key, (words, place, file) in content["arguments"].items()
        },
        {key: Path(name) for key, name in content["remembered"].items()},
        agent_settings(*content["agent"]),
        model,
        stored,
    )

"""The untrained policy that an agent's settings call for, if the agent suits the environment."""

from dataclasses import replace

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.encoders import (
    Convolutions,
    EncodedNetwork,
    Encoder,
    Recurrence,
    with_memory_columns,
)
from deepmimic.agents.networks.network import Network, NetworkBuilder
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.policy import Policy, value_range
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.symmetry import symmetries
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.util.errors import InputError

# A squashed action reaches this many deviations from its mean, or its bounds if they are nearer.
SQUASHED_REACH = 2.0
MAX_REPLAY_BYTES = 16 * 2**30


def output_kind(spec: EnvSpec, settings: AgentSettings) -> str:
    return "categorical" if spec.action.choices else settings.own.output


def check_fit(spec: EnvSpec, settings: AgentSettings) -> None:
    """Refuses an agent that cannot learn in the environment."""
    for problem, found in settings.own.misfits(spec).items():
        if found:
            raise InputError(f"{settings.place}: {problem.format(settings.kind.upper())}")
    replay_bytes = 8 * settings.replay_size * len(spec.observation.mean)
    if not settings.own.on_policy and replay_bytes > MAX_REPLAY_BYTES:
        raise InputError(
            f"{settings.place}: the replay buffer would take {replay_bytes / 2**30:.0f} GB, and the limit is "
            f"{MAX_REPLAY_BYTES // 2**30}. Lower ReplayBufferSize."
        )


def initial_policy(
    spec: EnvSpec,
    settings: AgentSettings,
    random: np.random.Generator,
    build: NetworkBuilder | None = None,
) -> Policy:
    """With the networks of `settings`, or those that `build` makes."""
    check_fit(spec, settings)
    if build and settings.own.memory_size:
        raise InputError(
            f"{settings.place}: MemorySize cannot be used with a `network` of your own"
        )
    space, actions, kind = spec.observation, spec.action, output_kind(spec, settings)
    features, count = len(space.mean), actions.choices or len(actions.mean)
    bounded = kind in (
        "tanh",
        "squashed",
    )  # Such an actor learns from a critic that takes the action.

    def network(slot: int, inputs: int, widths: tuple[int, ...], scale: float | None) -> Network:
        if build:
            from deepmimic.agents.networks.keras_network import KerasNetwork

            return KerasNetwork.initial(build, (inputs, widths[-1]), random, scale)
        encoder: Encoder | None = None
        if settings.own.memory_size:
            encoder = Recurrence(inputs, settings.own.memory_size, slot)
        elif space.image:
            encoder = Convolutions.for_image(inputs, space.image)
        head = DenseNetwork.initial(
            (encoder.output_size if encoder else inputs, *widths),
            settings.activation,
            random,
            scale,
        )
        for kernel in head.kernels[:-1]:
            kernel *= settings.hidden_scale
        return EncodedNetwork.initial(encoder, head, random) if encoder else head

    actor = network(
        0,
        features,
        (*settings.actor.layers, count * (1 + (kind == "squashed"))),
        settings.actor_output_scale,
    )
    critic = network(1, features + count * bounded, (*settings.critic.layers, 1), None)
    mean, deviation = actions.mean, actions.deviation
    if bounded:
        deviation = np.minimum(
            SQUASHED_REACH * deviation, np.minimum(actions.high - mean, mean - actions.low)
        )
    if settings.own.memory_size:
        space = with_memory_columns(space, settings.own.memory_size)
    low, high = value_range(spec, settings.discount)
    values = (
        ((low + high) / 2, (high - low) / 2 / settings.value_scale)
        if spec.reward_range
        else (0.0, 1.0)
    )
    normalizer = Normalizer(space.mean, space.deviation, space.groups, settings.normalizer_clip)
    policy = Policy(
        actor, critic, normalizer, mean, deviation, *values, np.zeros(count, np.float32), kind
    )
    found = symmetries(policy, spec) if settings.own.symmetric else []
    for symmetry in [] if isinstance(found, str) else found:
        symmetry.impose()
    return policy


def widened(policy: Policy, space: ObservationSpace, extra: slice) -> Policy:
    """The same policy with the inputs `extra` of `space` put in, which it ignores until it learns better."""
    old = policy.normalizer

    def wider(network: Network) -> DenseNetwork:
        if not isinstance(network, DenseNetwork):
            raise InputError(
                "a Keras model cannot be given a goal's inputs or heights afterwards. Train it with them."
            )
        count, cut = len(space.mean[extra]), extra.start * network.widths[1]
        parameters = np.insert(network.parameters, cut, np.zeros(count * network.widths[1]))
        return DenseNetwork(
            (network.widths[0] + count, *network.widths[1:]), network.activation, parameters
        )

    statistics = (
        np.insert(getattr(old, name), extra.start, getattr(space, name)[extra])
        for name in ("mean", "deviation", "groups")
    )
    # A long history would keep the new inputs' statistics from settling.
    normalizer = Normalizer(
        next(statistics), next(statistics), next(statistics), old.clip, min(old.count, 1e5)
    )
    return replace(
        policy, actor=wider(policy.actor), critic=wider(policy.critic), normalizer=normalizer
    )

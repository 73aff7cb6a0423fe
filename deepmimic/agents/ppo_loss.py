"""PPO's losses and their gradients. Observations, actions and values are all normalized."""

from typing import NamedTuple

import numpy as np

from deepmimic.agents.network import Network
from deepmimic.agents.policy import Policy
from deepmimic.agents.settings import AgentSettings
from deepmimic.records import ActionSpace
from deepmimic.util.compiled import Array

# What follows the gradients in the flat result. All are sums over samples.
STATISTICS = (
    "actor_count", "critic_count", "noise_count", "actor_loss", "critic_loss", "clipped", "kl",
)  # fmt: skip


class ActorBatch(NamedTuple):
    inputs: Array
    actions: Array
    old_means: Array
    advantages: Array


def _add_decay(network: Network, weight: float, gradient: Array) -> float:
    """Add the gradient of `weight` times half the squared kernels, and return that loss."""
    if not weight:
        return 0.0
    slopes = Network(network.widths, network.activation, gradient)
    for slope, kernel in zip(slopes.kernels, network.kernels, strict=True):
        slope += weight * kernel
    return weight / 2 * sum(float(np.vdot(kernel, kernel)) for kernel in network.kernels)


class PPOLoss:
    def __init__(self, policy: Policy, space: ActionSpace, settings: AgentSettings) -> None:
        self._policy, self._settings = policy, settings
        self._bounds = [
            ((bound - policy.action_mean) / policy.action_deviation).astype(np.float32)
            for bound in (space.low, space.high)
        ]

    def __call__(
        self,
        noise: Array,
        old_noise: Array,
        batch: ActorBatch,
        critic_inputs: Array,
        targets: Array,
    ) -> Array:
        """The flat vector that `Solver.step` takes."""
        policy, settings, clip = self._policy, self._settings, self._settings.ratio_clip
        actor, count = policy.actor.trace(batch.inputs), len(batch.inputs)
        means = actor.outputs
        # The densities' constant factors cancel, as the noise's geometric mean is fixed.
        old, new = (batch.actions - batch.old_means) / old_noise, (batch.actions - means) / noise
        ratios = np.exp(np.minimum(np.einsum("ij,ij->i", old - new, old + new) / 2, 20))
        free, held = ratios * batch.advantages, ratios.clip(1 - clip, 1 + clip) * batch.advantages
        weights = -free * (free <= held)  # The loss's slope in each log-probability.
        overshoot = means - means.clip(*self._bounds)
        actor_gradient = actor.gradient(
            weights[:, None] * new / noise + settings.bound_loss_weight * overshoot
        )
        noise_gradient = weights @ np.square(new)
        actor_loss = (
            settings.bound_loss_weight * np.vdot(overshoot, overshoot) / 2
            - np.minimum(free, held).sum()
            + _add_decay(policy.actor, count * settings.actor.weight_decay, actor_gradient)
        )

        critic = policy.critic.trace(critic_inputs)
        errors = critic.outputs - targets[:, None]
        critic_gradient = critic.gradient(errors)
        critic_loss = np.vdot(errors, errors) / 2 + _add_decay(
            policy.critic, len(errors) * settings.critic.weight_decay, critic_gradient
        )

        moves = (means - batch.old_means) / old_noise
        clipped, kl = np.sum(np.abs(ratios - 1) > clip), np.vdot(moves, moves) / 2
        statistics = [count, len(errors), count, actor_loss, critic_loss, clipped, kl]
        return np.concatenate(
            [actor_gradient, critic_gradient, noise_gradient - noise_gradient.mean(), statistics],
            dtype=np.float32,
        )

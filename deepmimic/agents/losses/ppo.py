"""PPO's losses and their gradients. Observations, actions and values are all normalized."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.agents.losses.distributions import Distribution
from deepmimic.agents.networks.device import Device
from deepmimic.agents.optimizers import add_decay
from deepmimic.agents.policy import Policy
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.settings.ppo import PPOSettings
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.util.arrays import Array

# What follows the gradients in the flat result. All are sums over samples.
STATISTICS = (
    "actor_count", "critic_count", "noise_count", "actor_loss", "critic_loss", "clipped", "kl", "entropy",
)  # fmt: skip


class ActorBatch(NamedTuple):
    inputs: Array
    actions: Array
    old_outputs: Array
    advantages: Array
    neighbours: Array | None = None  # See `neighbouring_outputs`.
    smoothness_weight: float = 0.0


class CriticBatch(NamedTuple):
    inputs: Array
    targets: Array
    old_values: Array


def neighbouring_outputs(outputs: Array, rows: Array) -> Array:
    """For each step of a `Batch`, the mean of the outputs before and after it, or its own at a path's end.

    A pull towards that has the slope of the summed squared changes. Unlike a reward for small
    changes, it does not see the exploration noise.
    """
    changes = np.diff(outputs, axis=0) * (np.diff(rows) == 1)[:, None]
    return outputs + np.diff(changes, axis=0, prepend=np.float32(0), append=np.float32(0)) / 2


class PPOLoss:
    def __init__(
        self,
        policy: Policy,
        space: ActionSpace,
        distribution: Distribution,
        settings: AgentSettings,
        device: Device,
    ) -> None:
        self._policy, self._distribution, self._settings = policy, distribution, settings
        self._own: PPOSettings = settings.own
        self._actor, self._critic = device.tracer(policy.actor), device.tracer(policy.critic)
        self._bounds = policy.normalized_bounds(space)

    def _value_errors(self, values: Array, batch: CriticBatch) -> tuple[Array, float]:
        """The loss's slopes, and the loss. A value gains nothing by moving further than the clip."""
        errors, reach = values - batch.targets, self._own.value_clip
        if reach == math.inf:
            return errors, float(errors @ errors) / 2
        moves = values - batch.old_values
        held = errors + moves.clip(-reach, reach) - moves
        free = (np.abs(moves) <= reach) | (np.abs(errors) >= np.abs(held))
        return errors * free, float(np.maximum(errors**2, held**2).sum()) / 2

    def __call__(self, batch: ActorBatch, judged: CriticBatch) -> Array:
        """The flat vector that `SyncedOptimizer.step` takes."""
        policy, settings, clip = self._policy, self._settings, self._own.ratio_clip
        actor, count = self._actor(batch.inputs), len(batch.inputs)
        found = self._distribution.compare(actor.outputs, batch.old_outputs, batch.actions)
        ratios = np.exp(np.minimum(found.log_ratios, 20))
        free, held = ratios * batch.advantages, ratios.clip(1 - clip, 1 + clip) * batch.advantages
        weights = -free * (free <= held)  # The loss's slope in each log-probability.
        overshoot = actor.outputs - actor.outputs.clip(*self._bounds)
        slopes = weights[:, None] * found.scores + self._own.bound_loss_weight * overshoot
        roughness = 0.0
        if batch.neighbours is not None:
            bends = actor.outputs - batch.neighbours
            slopes += 2 * batch.smoothness_weight * bends
            roughness = batch.smoothness_weight * float(np.vdot(bends, bends))
        actor_gradient = actor.gradient(slopes - self._own.entropy_weight * found.entropy_slopes)
        noise_gradient = self._distribution.noise_gradient(
            weights @ found.noise_scores, count * self._own.entropy_weight
        )
        actor_loss = (
            self._own.bound_loss_weight * np.vdot(overshoot, overshoot) / 2
            + roughness
            - np.minimum(free, held).sum()
            - self._own.entropy_weight * found.entropy
            + add_decay(policy.actor, count * settings.actor.weight_decay, actor_gradient)
        )

        critic = self._critic(judged.inputs)
        errors, critic_loss = self._value_errors(critic.outputs[:, 0], judged)
        critic_gradient = critic.gradient(errors[:, None])
        critic_loss += add_decay(
            policy.critic, len(errors) * settings.critic.weight_decay, critic_gradient
        )

        clipped = np.sum(np.abs(ratios - 1) > clip)
        statistics = [
            count,
            len(errors),
            count,
            actor_loss,
            critic_loss,
            clipped,
            found.kl,
            found.entropy,
        ]
        return np.concatenate(
            [actor_gradient, critic_gradient, noise_gradient, statistics], dtype=np.float32
        )

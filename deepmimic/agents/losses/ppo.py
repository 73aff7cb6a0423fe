"""PPO's losses and their gradients. Observations, actions and values are all normalized."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.agents.losses.distributions import Distribution
from deepmimic.agents.networks.device import Device
from deepmimic.agents.networks.passes import Passes
from deepmimic.agents.optimizers import add_decay
from deepmimic.agents.policy import Policy
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.settings.ppo import PPOSettings
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import aligned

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


@kernel
def _actor_slopes(
    outputs: Array,
    log_ratios: Array,
    scores: Array,
    advantages: Array,
    neighbours: Array,
    bounds: Array,
    constants: tuple[float, float, float],
    weights: Array,
    slopes: Array,
) -> tuple[float, int]:
    """The actor's loss, without entropy and decay, and the number of clipped ratios.

    It fills `weights` with the loss's slope in each log-probability, and `slopes` with that in the outputs.
    """
    clip, bound_weight, smoothness = constants
    for_bounds, for_bends = np.float32(bound_weight), np.float32(2 * smoothness)
    loss, clipped = 0.0, 0
    for row in range(len(outputs)):
        ratio = math.exp(20.0 if log_ratios[row] > 20 else log_ratios[row])  # NaN stays.
        free, held = ratio * advantages[row], min(max(ratio, 1 - clip), 1 + clip) * advantages[row]
        weights[row] = 0 if free > held else -free
        penalty = np.float32(0)
        for at in range(outputs.shape[1]):
            output = outputs[row, at]
            overshoot = output - min(max(output, bounds[0, at]), bounds[1, at])
            bend = output - neighbours[row, at]
            slopes[row, at] = (
                weights[row] * scores[row, at] + for_bounds * overshoot + for_bends * bend
            )
            penalty += for_bounds * overshoot * overshoot + for_bends * bend * bend
        loss += penalty / 2 - min(free, held)
        clipped += abs(ratio - 1) > clip
    return loss, clipped


class PPOLoss:
    """`passes` are the actor's and the critic's, if the caller has them already."""

    def __init__(
        self,
        policy: Policy,
        space: ActionSpace,
        distribution: Distribution,
        settings: AgentSettings,
        device: Device,
        passes: tuple[Passes, Passes] | None = None,
    ) -> None:
        self._policy, self._distribution, self._settings = policy, distribution, settings
        self._own: PPOSettings = settings.own
        self._actor, self._critic = passes or device.passes(policy.actor, policy.critic)
        self._bounds = np.empty((2, policy.actor.output_size), np.float32)
        self._bounds[0], self._bounds[1] = policy.normalized_bounds(space)
        parts = policy.actor.parameters, policy.critic.parameters, policy.noise_shares
        ends = np.cumsum([len(part) for part in parts])
        self._flat = aligned(ends[-1] + len(STATISTICS))
        self._parts = np.split(self._flat, ends)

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
        """The flat vector that `SyncedOptimizer.step` takes. The next call overwrites it."""
        policy, settings, own, count = self._policy, self._settings, self._own, len(batch.inputs)
        actor_gradient, critic_gradient, noise_gradient, statistics = self._parts
        self._actor.take_weights()
        outputs = self._actor.forward(batch.inputs)
        found = self._distribution.compare(outputs, batch.old_outputs, batch.actions)
        weights, slopes = np.empty(count, np.float32), np.empty_like(outputs)
        actor_loss, clipped = _actor_slopes(
            outputs,
            found.log_ratios,
            found.scores,
            batch.advantages,
            outputs if batch.neighbours is None else batch.neighbours,
            self._bounds,
            (float(own.ratio_clip), float(own.bound_loss_weight), float(batch.smoothness_weight)),
            weights,
            slopes,
        )
        if own.entropy_weight:
            slopes -= own.entropy_weight * found.entropy_slopes
            actor_loss -= own.entropy_weight * found.entropy
        self._actor.backward(slopes, actor_gradient)
        actor_loss += add_decay(policy.actor, count * settings.actor.weight_decay, actor_gradient)
        noise_gradient[:] = self._distribution.noise_gradient(
            weights @ found.noise_scores, count * own.entropy_weight
        )

        self._critic.take_weights()
        values = self._critic.forward(judged.inputs, seen=judged.inputs is batch.inputs)
        errors, critic_loss = self._value_errors(values[:, 0], judged)
        self._critic.backward(errors[:, None], critic_gradient)
        critic_loss += add_decay(
            policy.critic, len(errors) * settings.critic.weight_decay, critic_gradient
        )
        counts = count, len(errors), count
        statistics[:] = *counts, actor_loss, critic_loss, clipped, found.kl, found.entropy
        return self._flat

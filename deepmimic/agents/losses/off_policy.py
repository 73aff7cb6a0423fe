"""The losses of DDPG, TD3 and SAC, their gradients, and the slow copies that give their targets."""

import numpy as np

from deepmimic.agents.losses.bounded_actions import Deterministic, Squashed
from deepmimic.agents.networks.device import Device
from deepmimic.agents.networks.network import Network
from deepmimic.agents.optimizers import add_decay
from deepmimic.agents.policy import Policy, terminal_range
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.settings.off_policy import OffPolicySettings
from deepmimic.agents.transitions import Transitions, terminal_values
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

# What follows the gradients and their counts in the flat result. All are sums over samples.
STATISTICS = ("critic_count", "actor_count", "critic_loss", "actor_loss", "q", "v", "entropy")


@kernel
def _blend(slow: Array, fast: Array, share: float) -> None:
    for index in range(len(slow)):
        slow[index] += np.float32(share) * (fast[index] - slow[index])


class OffPolicyLoss:
    def __init__(
        self,
        policy: Policy,
        critics: list[Network],
        spec: EnvSpec,
        settings: AgentSettings,
        device: Device,
    ) -> None:
        self._policy, self._settings = policy, settings
        self._own: OffPolicySettings = settings.own
        self._soft = policy.output == "squashed"
        self.draw = Squashed if self._soft else Deterministic
        self.log_temperature = np.log([self._own.temperature], dtype=np.float32)
        self._terminal = terminal_range(spec, settings.discount)
        self._fast = [*critics, policy.actor]
        # SAC takes its next action from the actor itself.
        self.slow = [
            network.over(network.parameters.copy())
            for network in self._fast[: len(critics) + (not self._soft)]
        ]
        *self._critics, self._actor = map(device.tracer, self._fast)
        slow = [*map(device.tracer, self.slow), self._actor]
        self._slow_critics, self._slow_actor = slow[: len(critics)], slow[len(critics)]

    @property
    def temperature(self) -> float:
        """The weight of the entropy: 0 unless the learner is SAC."""
        return self._soft * float(np.exp(self.log_temperature[0]))

    def follow(self) -> None:
        """Move the slow copies a step towards the networks."""
        for slow, fast in zip(self.slow, self._fast, strict=False):
            _blend(slow.parameters, fast.parameters, self._own.target_blend)

    def _targets(self, batch: Transitions, random: np.random.Generator) -> tuple[Array, Array]:
        """The critics' normalized targets, and the next states' values."""
        policy, own = self._policy, self._own
        inputs = policy.normalizer.normalize(batch.following)
        drawn = self.draw(self._slow_actor(inputs).outputs, random)
        actions = drawn.actions
        if own.target_noise:
            noise = own.target_noise * random.standard_normal(actions.shape, np.float32)
            actions = (actions + noise.clip(-own.target_noise_clip, own.target_noise_clip)).clip(
                -1, 1
            )
        inputs = np.hstack([inputs, actions])
        lowest = np.min([critic(inputs).outputs for critic in self._slow_critics], axis=0)
        values = policy.to_value(lowest) - self.temperature * drawn.log_chances
        returns = batch.steps["reward"] + self._settings.discount * terminal_values(
            batch.ends, values, self._terminal
        )
        return policy.from_value(returns.clip(*own.return_clip)), values

    def _actor_part(self, inputs: Array, random: np.random.Generator) -> tuple[Array, float, float]:
        """The actor's gradient and loss, and its entropy."""
        policy, penalty = self._policy, self._own.action_penalty
        actor = self._actor(inputs)
        drawn = self.draw(actor.outputs, random)
        actions, both = drawn.actions, np.hstack([inputs, drawn.actions])
        traces = [critic(both) for critic in self._critics[: None if self._soft else 1]]
        values = np.hstack([trace.outputs for trace in traces])
        lowest = values.argmin(axis=1, keepdims=True)
        slopes = 2 * penalty * actions / actions.shape[1]
        for index, trace in enumerate(traces):
            slopes -= trace.input_gradient(
                np.float32(policy.value_deviation) * (lowest == index), inputs.shape[1]
            )
        gradient = actor.gradient(drawn.slopes(slopes, self.temperature))
        entropy = -float(drawn.log_chances.sum())
        loss = penalty * np.vdot(actions, actions) / actions.shape[1] - self.temperature * entropy
        loss += add_decay(policy.actor, len(inputs) * self._settings.actor.weight_decay, gradient)
        return gradient, loss - policy.to_value(values.min(axis=1, keepdims=True)).sum(), entropy

    def __call__(
        self, batch: Transitions, weights: Array, with_actor: bool, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """The flat vector for a solver of the critics, actor and temperature; and each row's error."""
        policy, count = self._policy, len(weights)
        targets, next_values = self._targets(batch, random)
        inputs = policy.normalizer.normalize(batch.observations)
        both = np.hstack([inputs, batch.steps["action"]])
        traces = [critic(both) for critic in self._critics]
        errors = [trace.outputs - targets[:, None] for trace in traces]
        gradients = [
            trace.gradient(error * weights[:, None])
            for trace, error in zip(traces, errors, strict=True)
        ]
        for network, gradient in zip(self._fast, gradients, strict=False):
            add_decay(network, count * self._settings.critic.weight_decay, gradient)
        critic_loss = np.sum(np.square(errors)[..., 0] @ weights) / 2 / len(errors)

        acted = count * with_actor
        actor_gradient, actor_loss, entropy = (
            self._actor_part(inputs, random)
            if with_actor
            else (np.zeros_like(policy.actor.parameters), 0.0, 0.0)
        )
        surplus = entropy - acted * self._own.target_entropy * len(policy.action_mean)
        counts = [count] * len(traces) + [acted, acted * self._soft]
        statistics = [
            count,
            acted,
            critic_loss,
            actor_loss,
            policy.to_value(traces[0].outputs).sum(),
            next_values.sum(),
            entropy,
        ]
        flat = np.concatenate(
            [*gradients, actor_gradient, [surplus, *counts, *statistics]], dtype=np.float32
        )
        return flat, errors[0][:, 0]

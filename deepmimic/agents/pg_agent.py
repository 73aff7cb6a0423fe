"""DeepMimic's actor-critic: move towards exploratory actions that did better than expected."""

import math
from typing import Any

import numpy as np

from deepmimic.agents.losses.distributions import Gaussian
from deepmimic.agents.networks.device import Device, Traced
from deepmimic.agents.optimizers import Optimizer, SyncedOptimizer, add_decay
from deepmimic.agents.policy import terminal_range, value_range
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.settings.ppo import PGSettings
from deepmimic.agents.transitions import TransitionBuffer, Transitions, terminal_values
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import share_of

# How many times the minibatch's size is looked through for exploratory samples, at most.
MAX_OVERDRAW = 100


class PGAgent(RLAgent):
    def prepare(self, device: Device) -> None:
        settings, policy = self.settings, self.policy
        self._own: PGSettings = settings.own
        self._actor, self._critic = device.tracer(policy.actor), device.tracer(policy.critic)
        self.solver = SyncedOptimizer(
            {
                "actor": Optimizer(policy.actor.parameters, settings.optimizer, settings.actor),
                "critic": Optimizer(policy.critic.parameters, settings.optimizer, settings.critic),
            },
            self.communicator,
        )
        self._noise = Gaussian(policy.noise_shares, settings.first_exploration.noise)
        self.transitions = self._buffer = TransitionBuffer(self.replay_buffer)

    def step_fields(self) -> list[tuple[Any, ...]]:
        return [("action", np.float32, self.env.spec.action.mean.shape), ("explored", np.float32)]

    def decide(self, observations: Array) -> tuple[Array, dict[str, Array]]:
        means = self.policy.actor(self.policy.normalizer.normalize(observations))
        explored = self.random.random(len(means)) < self.exploration.rate
        self._noise.set_level(self.exploration.noise)
        actions = self._noise.sample(means, explored, self.random)
        return self.policy.to_action(actions), {"action": actions, "explored": explored}

    def _judge(self, rows: Array) -> tuple[Transitions, Array, Traced, Array]:
        """The transitions, their inputs, the critic's pass, and its normalized one-step errors."""
        policy = self.policy
        discount = self.settings.discount
        batch = self._buffer.stored.take(rows)
        inputs, following = map(policy.normalizer.normalize, (batch.observations, batch.following))
        later = terminal_values(
            batch.ends,
            policy.to_value(self._critic(following).outputs),
            terminal_range(self.env.spec, discount),
        )
        returns = (batch.steps["reward"] + discount * later).clip(
            *value_range(self.env.spec, discount)
        )
        critic = self._critic(inputs)
        return batch, inputs, critic, critic.outputs - policy.from_value(returns)[:, None]

    def _step(self) -> Array:
        policy, settings, size = self.policy, self.settings, self._buffer.size
        count = share_of(self.communicator, settings.minibatch_size) * bool(size)
        _, _, critic, errors = self._judge(self.random.integers(max(size, 1), size=count))
        critic_gradient = critic.gradient(errors)
        add_decay(policy.critic, count * settings.critic.weight_decay, critic_gradient)

        overdraw = math.ceil(2 / max(self.exploration.rate, 2 / MAX_OVERDRAW))
        rows = self.random.integers(max(size, 1), size=count * overdraw)
        batch, inputs, _, shortfalls = self._judge(
            rows[self._buffer.stored.steps["explored"][rows] > 0][:count]
        )
        actor, advantages = self._actor(inputs), -policy.value_deviation * shortfalls
        gaps = actor.outputs - batch.steps["action"]
        overshoot = actor.outputs - actor.outputs.clip(
            *policy.normalized_bounds(self.env.spec.action)
        )
        bound_weight = self._own.bound_loss_weight / self.exploration.noise
        actor_gradient = actor.gradient(advantages * gaps + bound_weight * overshoot)
        add_decay(policy.actor, len(gaps) * settings.actor.weight_decay, actor_gradient)
        actor_loss = np.sum(advantages * gaps**2 + bound_weight * overshoot**2) / 2
        statistics = [
            len(gaps),
            count,
            actor_loss,
            np.sum(errors**2) / 2,
            policy.to_value(critic.outputs).sum(),
        ]
        return self.solver.step(
            np.concatenate([actor_gradient, critic_gradient, statistics], dtype=np.float32)
        )

    def update(self, learn: bool) -> dict[str, float]:
        batch, settings = self.take_batch(), self.settings
        self._buffer.add(batch)
        self.update_normalizer(batch)
        self.solver.set_schedule(self.schedule)
        # ItersPerUpdate steps for each update period that any worker has simulated.
        periods = self.communicator.sum(np.array([len(batch.steps)]))[0] / max(
            settings.update_period / self.env.spec.step_seconds, 1
        )
        steps = learn * max(round(periods), 1) * self._own.iterations_per_update
        acted, judged, actor_loss, critic_loss, values = sum(
            (self._step() for _ in range(steps)), np.zeros(5)
        ).tolist()
        return {
            **self.solver.step_sizes(),
            "Critic_Loss": critic_loss / (judged or math.nan),
            "Actor_Loss": actor_loss / (acted or math.nan),
            "V_Mean": values / (judged or math.nan),
        }

"""DDPG, TD3 and SAC: one learner, whose settings tell them apart."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from deepmimic.agents.losses.off_policy import STATISTICS, OffPolicyLoss
from deepmimic.agents.networks.device import Device
from deepmimic.agents.networks.network import Network
from deepmimic.agents.optimizers import Optimizer, SyncedOptimizer
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.samplers import Priorities, in_hindsight
from deepmimic.agents.settings.off_policy import OffPolicySettings
from deepmimic.agents.transitions import TransitionBuffer
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import share_of


def _twin(critic: Network, random: np.random.Generator) -> Network:
    """Each kernel's weights in another order: as good a start as the first's, but independent of it."""
    twin = critic.over(critic.parameters.copy())
    for kernel in twin.kernels:
        random.shuffle(kernel.reshape(-1))
    return twin


class OffPolicyAgent(RLAgent):
    def prepare(self, device: Device) -> None:
        settings, policy = self.settings, self.policy
        own: OffPolicySettings = settings.own
        self._own = own
        self._critics = [policy.critic]
        if own.twin_critics:
            self._critics.append(_twin(policy.critic, np.random.default_rng(self.seed)))
        self._loss = OffPolicyLoss(policy, self._critics, self.env.spec, settings, device)
        optimizers = {
            name: Optimizer(critic.parameters, settings.optimizer, settings.critic)
            for name, critic in zip(("critic", "twin"), self._critics, strict=False)
        }
        optimizers["actor"] = Optimizer(policy.actor.parameters, settings.optimizer, settings.actor)
        optimizers["temperature"] = Optimizer(
            self._loss.log_temperature,
            settings.optimizer,
            replace(settings.actor, step_size=own.temperature_step_size),
        )
        self.solver = SyncedOptimizer(optimizers, self.communicator)
        self.transitions = self._buffer = TransitionBuffer(
            self.replay_buffer, bool(own.relabel_share)
        )
        self._priorities = (
            Priorities(self._buffer.capacity, own.priority_exponent)
            if own.priority_exponent
            else None
        )
        self._owed = 0.0  # The part of an update that earlier samples have paid for.

    def step_fields(self) -> list[tuple[Any, ...]]:
        return [("action", np.float32, self.env.spec.action.mean.shape)]

    def decide(self, observations: Array) -> tuple[Array, dict[str, Array]]:
        policy, random, count = self.policy, self.random, len(observations)
        actions = self._loss.draw(
            policy.actor(policy.normalizer.normalize(observations)), random
        ).actions
        if policy.output == "tanh":
            noisy = random.random((count, 1)) < self.exploration.rate
            actions = (
                actions + noisy * random.normal(0, self.exploration.noise, actions.shape)
            ).clip(-1, 1)
        if rate := 1 if self.samples < self._own.warmup_samples else self._own.random_action_rate:
            actions = np.where(
                random.random((count, 1)) < rate, random.uniform(-1, 1, actions.shape), actions
            )
        return policy.to_action(actions), {"action": actions}

    def welcome(self, rows: Array) -> None:
        if self._priorities:
            self._priorities.welcome(rows)

    def _step(self) -> Array:
        own, buffer, random = self._own, self._buffer, self.random
        count = share_of(self.communicator, self.settings.minibatch_size) * bool(buffer.size)
        if self._priorities:
            correction = own.priority_correction + self.progress * (1 - own.priority_correction)
            rows, weights = self._priorities.draw(count, correction, random)
        else:
            rows = random.integers(max(buffer.size, 1), size=count)
            weights = np.ones(count, np.float32)
        batch = in_hindsight(buffer, rows, self.env.spec, own.relabel_share, random)
        with_actor = (self.solver.optimizers["critic"].steps + 1) % own.actor_delay == 0
        flat, errors = self._loss(batch, weights, with_actor, random)
        statistics = self.solver.step(flat)[-len(STATISTICS) :]
        if with_actor:
            self._loss.follow()
        if self._priorities:
            self._priorities.revise(rows, errors)
        return statistics

    def update(self, learn: bool) -> dict[str, float]:
        batch = self.take_batch()
        self.welcome(self._buffer.add(batch))
        self.update_normalizer(batch)
        new, stored = self.communicator.sum(np.array([len(batch.steps), self._buffer.size]))
        # A run that resumed without its buffer has to fill it again.
        if learn and stored >= min(self.settings.initial_samples, self.settings.replay_size // 2):
            self._owed += new * self._own.updates_per_sample
        steps, self._owed = divmod(self._owed, 1)
        self.solver.set_schedule(self.schedule)
        totals = sum((self._step() for _ in range(int(steps))), np.zeros(len(STATISTICS)))
        sums = dict(zip(STATISTICS, totals.tolist(), strict=True))
        judged, acted = (sums[name] or math.nan for name in ("critic_count", "actor_count"))
        figures = {
            **self.solver.step_sizes(),
            "Critic_Loss": sums["critic_loss"] / judged,
            "Actor_Loss": sums["actor_loss"] / acted,
            "Q_Mean": sums["q"] / judged,
            "V_Mean": sums["v"] / judged,
            "Replay_Size": float(stored),
        }
        soft = {"Entropy": sums["entropy"] / acted, "Temperature": self._loss.temperature}
        return figures | soft if self.policy.output == "squashed" else figures

    def _own_weights(self) -> dict[str, Array]:
        names = [*list(self.solver.optimizers)[: len(self._critics)], "actor"]
        return {
            **{
                f"slow_{name}": slow.parameters
                for name, slow in zip(names, self._loss.slow, strict=False)
            },
            **({"twin": self._critics[1].parameters} if self._own.twin_critics else {}),
            "log_temperature": self._loss.log_temperature,
        }

    def to_arrays(self) -> dict[str, Any]:
        return super().to_arrays() | self._own_weights()

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        for name, weights in self._own_weights().items():
            weights[:] = arrays.get(name, weights)

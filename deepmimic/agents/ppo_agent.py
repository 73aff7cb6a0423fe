"""Proximal policy optimization with TD(λ), as in DeepMimic."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from deepmimic.agents.policy import Policy, value_range
from deepmimic.agents.ppo_loss import STATISTICS, ActorBatch, PPOLoss
from deepmimic.agents.replay_buffer import Batch
from deepmimic.agents.returns import lambda_returns
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.settings import AgentSettings
from deepmimic.agents.solver import Optimizer, Solver
from deepmimic.records import Environment
from deepmimic.util.communicator import Communicator
from deepmimic.util.compiled import Array

_FIGURES = ("Critic_Loss", "Actor_Loss", "Clip_Frac", "KL", "Adv_Mean", "Adv_Std")


class PPOAgent(RLAgent):
    def __init__(
        self,
        env: Environment,
        policy: Policy,
        settings: AgentSettings,
        communicator: Communicator,
        seed: int,
    ) -> None:
        super().__init__(env, policy, settings, communicator, seed)
        self._actor = Optimizer(policy.actor.parameters, settings.optimizer, settings.actor)
        self._critic = Optimizer(policy.critic.parameters, settings.optimizer, settings.critic)
        # How the noise is shared out among the actions, as logarithms.
        self._noise = Optimizer(
            policy.noise_shares,
            settings.optimizer,
            replace(settings.actor, step_size=settings.noise_step_size),
        )
        self.solver = Solver(
            {"actor": self._actor, "critic": self._critic, "noise": self._noise}, communicator
        )
        self._loss = PPOLoss(policy, env.spec.action, settings)
        self.actor_step_size = settings.actor.step_size  # Steered, and before the schedule.

    def step_fields(self) -> list[tuple[Any, ...]]:
        shape = self.env.spec.action.mean.shape
        return [
            ("action", np.float32, shape),
            ("mean", np.float32, shape),
            ("explored", np.float32),
        ]

    def _deviations(self) -> Array:
        shares = self.policy.noise_shares
        return np.float32(self.exploration.noise) * np.exp(shares - shares.mean())

    def decide(self, observations: Array) -> tuple[Array, dict[str, Array]]:
        means = self.policy.actor(self.policy.normalizer.normalize(observations))
        explored = self.random.random(len(means)) < self.exploration.rate
        actions = self.random.standard_normal(means.shape, np.float32)
        actions *= self._deviations() * explored[:, None]
        actions += means
        return self.policy.to_action(actions), {
            "action": actions,
            "mean": means,
            "explored": explored,
        }

    def update(self, learn: bool) -> dict[str, float]:
        settings, batch = self.settings, self.replay_buffer.batch()
        self.replay_buffer.clear()
        schedule = 1 + self.progress * (settings.final_step_size_scale - 1)
        self._actor.step_size = schedule * self.actor_step_size
        self._critic.step_size = schedule * settings.critic.step_size
        self._noise.step_size = schedule * settings.noise_step_size
        figures = dict.fromkeys(_FIGURES, math.nan)
        if learn:
            figures |= self._learn(batch)
            # Unbounded, one action's noise can collapse. It then uses up the whole KL target.
            shares, bound = self.policy.noise_shares, math.log(settings.noise_spread)
            np.clip(shares - shares.mean(), -bound, bound, out=shares)
            self._steer(figures["Clip_Frac"], figures["KL"], schedule)
        # Only now, because the stored action means belong to the old statistics.
        if self.samples < settings.normalizer_samples:
            self.policy.normalizer.update(batch.observations, self.communicator)
        return {
            "Critic_Stepsize": self._critic.step_size,
            "Actor_Stepsize": self._actor.step_size,
            **figures,
        }

    def _learn(self, batch: Batch) -> dict[str, float]:
        settings, policy = self.settings, self.policy
        inputs = policy.normalizer.normalize(batch.observations)
        values = policy.to_value(policy.critic(inputs))
        extremes = value_range(self.env.spec, settings.discount)
        returns = lambda_returns(batch, values, settings.discount, settings.td_lambda, extremes)
        targets = ((returns.clip(*extremes) - policy.value_mean) / policy.value_deviation).astype(
            np.float32
        )

        # The actor learns from noisy actions only; the critic from all.
        explored = np.flatnonzero(batch.steps["explored"])
        advantages = returns - values[batch.rows]
        noisy = advantages[explored]
        moments = np.array([len(returns), len(noisy), noisy.sum(), noisy @ noisy])
        total, count, first, second = self.communicator.sum(moments)
        if not total:
            return {}
        mean = first / max(count, 1)
        deviation = math.sqrt(max(second / max(count, 1) - mean**2, 0))
        bound = settings.advantage_clip
        advantages = (
            ((advantages - mean) / (deviation + 1e-5)).clip(-bound, bound).astype(np.float32)
        )

        rounds = math.ceil(total / settings.minibatch_size)
        old_noise = self._deviations()
        actions, means = batch.steps["action"].copy(), batch.steps["mean"].copy()
        sums = np.zeros((settings.epochs, len(STATISTICS)))
        for epoch in range(settings.epochs):
            order = self.random.permutation(len(returns))
            for_critic = for_actor = np.array_split(order, rounds)
            if len(explored) < len(order):
                # Noisy samples are recycled to fill as many minibatches as the critic's.
                order = np.resize(
                    self.random.permutation(explored), len(order) * bool(len(explored))
                )
                for_actor = np.array_split(order, rounds)
            for chosen, judged in zip(for_actor, for_critic, strict=True):
                actor = ActorBatch(
                    inputs[batch.rows[chosen]], actions[chosen], means[chosen], advantages[chosen]
                )
                seen = actor.inputs if chosen is judged else inputs[batch.rows[judged]]
                flat = self._loss(self._deviations(), old_noise, actor, seen, targets[judged])
                sums[epoch] += self.solver.step(flat)

        last = dict(zip(STATISTICS, sums[-1].tolist(), strict=True))
        overall = dict(zip(STATISTICS, sums.sum(axis=0).tolist(), strict=True))
        return {
            "Critic_Loss": overall["critic_loss"] / max(overall["critic_count"], 1),
            "Actor_Loss": overall["actor_loss"] / max(overall["actor_count"], 1),
            "Clip_Frac": overall["clipped"] / max(overall["actor_count"], 1),
            "KL": last["kl"] / max(last["actor_count"], 1),
            "Adv_Mean": mean,
            "Adv_Std": deviation,
        }

    def _steer(self, clip_fraction: float, kl: float, schedule: float) -> None:
        """Adapt the actor's step size to how far this update moved the policy."""
        settings, factor = self.settings, 1.0
        if settings.target_kl and kl > 0:
            factor = min(max(math.sqrt(schedule * settings.target_kl / kl), 0.67), 1.2)
        elif settings.target_clip_fraction >= 0 and self.iteration > 5:
            if clip_fraction > 1.5 * settings.target_clip_fraction:
                factor = settings.step_size_decay
            elif clip_fraction < settings.target_clip_fraction / 1.5:
                factor = 1 / settings.step_size_decay
        if factor != 1:
            self.actor_step_size = min(max(self.actor_step_size * factor, 1e-8), 1e-2)

    def to_arrays(self) -> dict[str, Any]:
        return {
            **super().to_arrays(),
            **self.solver.to_arrays(),
            "actor_step_size": self.actor_step_size,
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.solver.restore(arrays)
        if self.settings.target_kl or self.settings.target_clip_fraction >= 0:
            self.actor_step_size = float(arrays["actor_step_size"])

"""Proximal policy optimization with TD(λ), as in DeepMimic."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from deepmimic.agents.discriminator import STYLE_FIGURES, Discriminator
from deepmimic.agents.losses.distributions import Categorical, Distribution, Gaussian
from deepmimic.agents.losses.ppo import (
    STATISTICS,
    ActorBatch,
    CriticBatch,
    PPOLoss,
    neighbouring_outputs,
)
from deepmimic.agents.memory import in_runs
from deepmimic.agents.networks.device import Device
from deepmimic.agents.networks.network import Layered
from deepmimic.agents.networks.passes import DensePasses
from deepmimic.agents.optimizers import Optimizer, SyncedOptimizer
from deepmimic.agents.policy import terminal_range, value_range
from deepmimic.agents.replay_buffer import Batch
from deepmimic.agents.returns import lambda_returns
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.settings.amp import AMPSettings
from deepmimic.agents.settings.ppo import PPOSettings
from deepmimic.agents.siblings import Siblings, against_siblings
from deepmimic.agents.symmetry import Symmetry, symmetries
from deepmimic.agents.whitening import Whitening
from deepmimic.util.arrays import Array
from deepmimic.util.errors import note
from deepmimic.util.lane_bits import HAS_BFLOAT16

_FIGURES = (
    "Critic_Loss",
    "Actor_Loss",
    "Clip_Frac",
    "KL",
    "Adv_Mean",
    "Adv_Std",
    "Entropy",
    "V_Mean",
)
# How fast the scale of values follows that of the returns, per iteration.
RETURN_SCALE_BLEND = 0.1
# Rounding the actor's outputs to bfloat16 looks like a change of policy, which grows as the noise falls.
# The actor goes back to float32 once that KL, as measured on so many rows, is this share of the target.
ROUNDING_ROWS, MOST_ROUNDING = 32, 0.03


class PPOAgent(RLAgent):
    def prepare(self, device: Device) -> None:
        policy, settings, spec = self.policy, self.settings, self.env.spec
        own: PPOSettings = settings.own
        self._own, optimizers = own, {}
        whitens = self._can("WhitenHidden", own.whiten_hidden, isinstance(policy.actor, Layered))
        self._scales_returns = self._can(
            "ReturnScaling", own.return_scaling, bool(policy.critic.output_layer)
        )
        paired = own.bfloat16 and HAS_BFLOAT16
        actor_symmetry, critic_symmetry = self._symmetries()
        for name, symmetry in (("actor", actor_symmetry), ("critic", critic_symmetry)):
            network = getattr(policy, name)
            whitening = (
                Whitening(network, self.communicator, bool(symmetry), paired) if whitens else None
            )
            optimizers[name] = Optimizer(
                network.parameters, settings.optimizer, getattr(settings, name), whitening, symmetry
            )
        noise = replace(settings.actor, step_size=own.noise_step_size)
        optimizers["noise"] = Optimizer(policy.noise_shares, settings.optimizer, noise)
        self.solver, self._actor = (
            SyncedOptimizer(optimizers, self.communicator),
            optimizers["actor"],
        )
        mirror = actor_symmetry.inputs if actor_symmetry and critic_symmetry else None
        self._passes = device.passes(policy.actor, policy.critic, mirror, own.bfloat16)
        level = settings.first_exploration.noise
        self._distribution: Distribution = (
            Categorical()
            if spec.action.choices
            else Gaussian(
                policy.noise_shares,
                level,
                own.learn_noise,
                own.noise_spread,
                bool(self.siblings) and own.siblings % 2 == 0,
            )
        )
        if isinstance(actor := self._passes[0], DensePasses) and paired and own.target_kl:
            actor.lay_out(forward_pairs=True)
        self.begin_rollout()
        self._loss, self._discriminator = self.make_loss(device), None
        if isinstance(own, AMPSettings) and spec.style:
            self._discriminator = Discriminator(
                spec.style, own, settings.optimizer, policy.normalizer, self.communicator, self.seed
            )

    def _symmetries(self) -> list[Symmetry | None]:
        """The actor's and the critic's, for each that is to be kept symmetric."""
        found = symmetries(self.policy, self.env.spec) if self._own.symmetric else ""
        if isinstance(found, str):
            cause, held = found, list[Symmetry | None]([None, None])
        else:
            cause, held = "the starting policy", [one if one.holds() else None for one in found]
        if self._own.symmetric and not any(held) and self.communicator.rank == 0:
            note(f"Symmetric is off, as {cause} has no mirror image.")
        return held

    def _can(
        self,
        key: str,
        wanted: bool,
        possible: bool,
        need: str = "to know the network's dense layers",
    ) -> bool:
        if wanted and not possible and self.communicator.rank == 0:
            note(f"{key} is off, as it needs {need}.")
        return wanted and possible

    def make_siblings(self) -> Siblings | None:
        own: PPOSettings = self.settings.own
        uncopied = self.env.spec.uncopied
        need = f"the vector engine, and to copy episodes, which {uncopied} does not allow"
        if self._can("Siblings", own.siblings > 1, not uncopied, need):
            return Siblings(self.env.size, own.siblings, own.sibling_steps)
        return None

    def make_loss(self, device: Device) -> Callable[[ActorBatch, CriticBatch], Array]:
        """From a minibatch to the flat vector that `SyncedOptimizer.step` takes. Override it for another loss."""
        space = self.env.spec.action
        return PPOLoss(self.policy, space, self._distribution, self.settings, device, self._passes)

    def step_fields(self) -> list[tuple[Any, ...]]:
        return [
            ("action", np.float32, self.env.spec.action.mean.shape),
            ("output", np.float32, (self.policy.actor.output_size,)),
            ("explored", np.float32),
        ]

    def _running_function(self, index: int) -> Callable[[Array], Array]:
        """The actor (0) or the critic (1) with its present weights, by the quickest way."""
        passes = self._passes[index]
        if not isinstance(passes, DensePasses):
            return (self.policy.actor, self.policy.critic)[index]
        passes.take_weights()
        return passes

    def begin_rollout(self) -> None:
        self._acting = self._running_function(0)

    def decide(self, observations: Array) -> tuple[Array, dict[str, Array]]:
        outputs = self._acting(self.policy.normalizer.normalize(observations))
        explored = self.random.random(len(outputs)) < self.exploration.rate
        self._distribution.set_level(self.exploration.noise)
        actions = self._distribution.sample(outputs, explored, self.random)
        return self.policy.to_action(actions), {
            "action": actions,
            "output": outputs,
            "explored": explored,
        }

    def update(self, learn: bool) -> dict[str, float]:
        batch = self.take_batch()
        figures = dict.fromkeys(_FIGURES + STYLE_FIGURES * bool(self._discriminator), math.nan)
        self.solver.set_schedule(self.schedule)
        if learn:
            self._distribution.begin_update()
            figures |= self._learn(batch)
            self._distribution.end_update()
        figures |= self.solver.step_sizes()
        self._steer(figures["Clip_Frac"], figures["KL"])
        # Only now, because the stored outputs belong to the old statistics.
        self.update_normalizer(batch)
        return figures

    def _moments(self, values: Array) -> tuple[float, float, float]:
        """The count, mean and deviation over all ranks."""
        count, first, second = self.communicator.sum(
            np.array([len(values), values.sum(), values @ values], float)
        )
        mean = first / max(count, 1)
        return count, mean, math.sqrt(max(second / max(count, 1) - mean**2, 0))

    def _rescale_values(self, mean: float, deviation: float) -> None:
        policy, blend = self.policy, max(RETURN_SCALE_BLEND, 1 / (1 + self.iteration))
        shift = mean - policy.value_mean
        variance = (1 - blend) * (
            policy.value_deviation**2 + blend * shift**2
        ) + blend * deviation**2
        policy.rescale_values(policy.value_mean + blend * shift, max(math.sqrt(variance), 1e-3))

    def _minibatches(
        self, rows: Array, explored: Array, rounds: int
    ) -> Iterator[tuple[Array, Array]]:
        """One epoch's steps for the actor and for the critic."""
        run = self._own.sequence_length
        order = (
            in_runs(rows, run, self.random)
            if self._own.memory_size
            else self.random.permutation(len(rows))
        )
        for_critic = for_actor = np.array_split(order, rounds)
        if len(explored) < len(order):
            # Noisy samples are recycled to fill as many minibatches as the critic's.
            order = np.resize(self.random.permutation(explored), len(order) * bool(len(explored)))
            for_actor = np.array_split(order, rounds)
        return zip(for_actor, for_critic, strict=True)

    def _gather(self, inputs: Array, rows: Array) -> Array:
        gathered = inputs.take(rows, axis=0)
        if self._own.memory_size:
            gathered[:, -1] = np.diff(rows, prepend=-2) != 1
        return gathered

    def _limit_rounding(self, inputs: Array, batch: Batch) -> None:
        actor = self._passes[0]
        if isinstance(actor, DensePasses) and actor.forward_pairs and len(batch.rows):
            chosen = np.arange(ROUNDING_ROWS) * len(batch.rows) // ROUNDING_ROWS
            exact, steps = self.policy.actor(inputs[batch.rows[chosen]]), batch.steps[chosen]
            found = self._distribution.compare(
                exact, steps["output"].copy(), steps["action"].copy()
            )
            if found.kl / ROUNDING_ROWS > MOST_ROUNDING * self.schedule * self._own.target_kl:
                actor.lay_out(forward_pairs=False)

    def _learn(self, batch: Batch) -> dict[str, float]:
        settings, policy, spec, rows = self.settings, self.policy, self.env.spec, batch.rows
        inputs = policy.normalizer.normalize(batch.observations)
        self._limit_rounding(inputs, batch)
        styled = self._discriminator and self._discriminator.rewrite(
            batch, inputs, bool(spec.observation.goal_size), self.random
        )
        values = policy.to_value(self._running_function(1)(inputs))
        terminal = terminal_range(spec, settings.discount)
        returns = lambda_returns(batch, values, settings.discount, self._own.td_lambda, terminal)
        total, *scale = self._moments(returns)
        if not total:
            return {}
        for optimizer in self.solver.optimizers.values():
            if optimizer.whitening:
                optimizer.whitening.refresh(inputs, self.iteration)
        if self._scales_returns:
            self._rescale_values(*scale)
        targets = policy.from_value(returns.clip(*value_range(spec, settings.discount)))
        old_values = policy.from_value(values[rows])

        # The actor learns from noisy actions only; the critic from all.
        explored, advantages = np.flatnonzero(batch.steps["explored"]), returns - values[rows]
        if self.siblings:
            advantages = against_siblings(advantages, batch.steps["family"])
        _, mean, deviation = self._moments(advantages[explored])
        bound = self._own.advantage_clip
        advantages = (
            ((advantages - mean) / (deviation + 1e-5)).clip(-bound, bound).astype(np.float32)
        )

        size = settings.minibatch_size * settings.growth(self.samples)
        rounds, epochs = math.ceil(total / size), list[Array]()
        actions, outputs = batch.steps["action"].copy(), batch.steps["output"].copy()
        smoothness = self._own.smoothness_weight * spec.smoothness_growth**self.progress
        neighbours = neighbouring_outputs(outputs, rows) if smoothness and len(rows) else None
        stopped = False
        while len(epochs) < self._own.epochs and not stopped:
            epochs.append(np.zeros(len(STATISTICS)))
            for chosen, judged in self._minibatches(rows, explored, rounds):
                actor = ActorBatch(
                    self._gather(inputs, rows[chosen]),
                    actions.take(chosen, axis=0),
                    outputs.take(chosen, axis=0),
                    advantages[chosen],
                    None if neighbours is None else neighbours.take(chosen, axis=0),
                    smoothness,
                )
                seen = actor.inputs if chosen is judged else self._gather(inputs, rows[judged])
                flat = self._loss(actor, CriticBatch(seen, targets[judged], old_values[judged]))
                if self.critic_columns:
                    self.critic_columns.blind_actor(flat)
                sums = self.solver.step(flat)
                epochs[-1] += sums
                if stopped := sums[STATISTICS.index("kl")] > self._own.stop_kl * max(sums[0], 1):
                    break

        last, overall = (
            dict(zip(STATISTICS, sums.tolist(), strict=True))
            for sums in (epochs[-1], np.sum(epochs, axis=0))
        )
        return {
            "Critic_Loss": overall["critic_loss"] / max(overall["critic_count"], 1),
            "Actor_Loss": overall["actor_loss"] / max(overall["actor_count"], 1),
            "Clip_Frac": overall["clipped"] / max(overall["actor_count"], 1),
            "KL": last["kl"] / max(last["actor_count"], 1),
            "Adv_Mean": mean,
            "Adv_Std": deviation,
            "Entropy": last["entropy"] / max(last["actor_count"], 1),
            "V_Mean": self._moments(values[rows])[1],
            **(styled or {}),
        }

    def _steer(self, clip_fraction: float, kl: float) -> None:
        """Adapt the actor's step size to how far this update moved the policy."""
        factor = 1.0
        if self._own.target_kl and kl > 0:
            factor = min(max(math.sqrt(self.schedule * self._own.target_kl / kl), 0.67), 1.2)
        elif self._own.target_clip_fraction >= 0 and self.iteration > 5:
            if clip_fraction > 1.5 * self._own.target_clip_fraction:
                factor = self._own.step_size_decay
            elif clip_fraction < self._own.target_clip_fraction / 1.5:
                factor = 1 / self._own.step_size_decay
        if factor != 1:
            self._actor.full_step_size = min(max(self._actor.full_step_size * factor, 1e-8), 1e-2)

    def prepare_to_save(self) -> None:
        super().prepare_to_save()
        if self._discriminator:
            self._discriminator.solver.pool()

    def to_arrays(self) -> dict[str, Any]:
        style = self._discriminator.to_arrays() if self._discriminator else {}
        return super().to_arrays() | style | {"actor_step_size": self._actor.full_step_size}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if self._discriminator:
            self._discriminator.restore(arrays)
        if self._own.target_kl or self._own.target_clip_fraction >= 0:
            self._actor.full_step_size = float(arrays["actor_step_size"])

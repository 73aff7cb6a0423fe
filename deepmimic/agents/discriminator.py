"""AMP (Peng et al. 2021): a network that tells the clips from the policy, and so pays for style."""

import math
from typing import Any

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.optimizers import Optimizer, SyncedOptimizer, add_decay
from deepmimic.agents.replay_buffer import Batch
from deepmimic.agents.settings.amp import AMPSettings
from deepmimic.interfaces.environment import Style
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator, share_of

_STATISTICS = ("count", "Disc_Loss", "Disc_Acc_Expert", "Disc_Acc_Agent", "Grad_Penalty")
STYLE_FIGURES = (*_STATISTICS[1:], "Disc_Reward_Mean")


class Discriminator:
    """It sees the style features of two states one action apart, and regresses to 1 on clips and -1 otherwise."""

    def __init__(
        self,
        style: Style,
        settings: AMPSettings,
        optimizer: str,
        normalizer: Normalizer,
        communicator: Communicator,
        seed: int,
    ) -> None:
        self._style = style
        self._settings = settings
        self._normalizer = normalizer
        self._communicator = communicator
        widths = (2 * len(style.columns), *settings.network.layers, 1)
        self._network = DenseNetwork.initial(
            widths, "relu", np.random.default_rng(seed), settings.output_scale
        )
        self.solver = SyncedOptimizer(
            {"discriminator": Optimizer(self._network.parameters, optimizer, settings.network)},
            communicator,
        )
        # Earlier policies' steps, so that it does not forget their faults.
        self._past = np.zeros(
            (math.ceil(settings.buffer_size / communicator.size), widths[0]), np.float32
        )
        self._seen = 0

    def _pairs(self, before: Array, after: Array) -> Array:
        """From normalized observations."""
        return np.hstack([before[:, self._style.columns], after[:, self._style.columns]])

    def gradient(self, expert: Array, own: Array) -> Array:
        """The flat vector that `SyncedOptimizer.step` takes."""
        network, settings, count = self._network, self._settings, len(own)
        real, fake = network.trace(expert), network.trace(own)
        penalty, penalty_gradient = real.steepness()
        gradient = real.gradient((real.outputs - 1) / 2) + fake.gradient((fake.outputs + 1) / 2)
        gradient += settings.gradient_penalty * penalty_gradient
        add_decay(network, count * settings.network.weight_decay, gradient)
        network.over(gradient).kernels[-1] += count * settings.logit_weight * network.kernels[-1]
        loss = (np.sum((real.outputs - 1) ** 2) + np.sum((fake.outputs + 1) ** 2)) / 4
        statistics: list[Any] = [
            count,
            loss,
            np.sum(real.outputs > 0),
            np.sum(fake.outputs < 0),
            penalty,
        ]
        return np.concatenate([gradient, statistics], dtype=np.float32)

    def _learn(self, pairs: Array, random: np.random.Generator) -> Array:
        settings, communicator, past = self._settings, self._communicator, self._past
        past[(self._seen + np.arange(len(pairs))) % len(past)] = pairs
        self._seen += len(pairs)
        steps = math.ceil(
            settings.steps_per_batch
            * communicator.sum(np.array([len(pairs)]))[0]
            / settings.batch_size
        )
        count = share_of(communicator, settings.batch_size) * bool(len(pairs))
        sums = np.zeros(len(_STATISTICS))
        for _ in range(steps):
            expert = self._pairs(
                *map(self._normalizer.normalize, self._style.demonstrate(count, random))
            )
            fresh = pairs[random.integers(max(len(pairs), 1), size=count // 2)]
            old = past[random.integers(max(min(self._seen, len(past)), 1), size=count - len(fresh))]
            sums += self.solver.step(self.gradient(expert, np.vstack([fresh, old])))
        return sums

    def rewrite(
        self, batch: Batch, inputs: Array, has_goal: bool, random: np.random.Generator
    ) -> dict[str, float]:
        """Learn from the batch, then blend style into its rewards, which stay between 0 and 1."""
        settings, pairs = self._settings, self._pairs(inputs[batch.rows], inputs[batch.rows + 1])
        sums = self._learn(pairs, random)
        style = np.maximum(1 - (1 - self._network(pairs)[:, 0]) ** 2 / 4, 0)
        task_share = settings.task_share * has_goal
        style_share = (1 - task_share) * settings.reward_scale
        batch.steps["reward"] = (style_share * style + task_share * batch.steps["reward"]) / (
            style_share + task_share
        )
        total, count = self._communicator.sum(np.array([style.sum(), len(style)], float))
        return dict(
            zip(STYLE_FIGURES, [*(sums[1:] / max(sums[0], 1)), total / max(count, 1)], strict=True)
        )

    def to_arrays(self) -> dict[str, Any]:
        return {"discriminator": self._network.parameters, **self.solver.to_arrays()}

    def restore(self, arrays: dict[str, Array]) -> None:
        if np.shape(arrays.get("discriminator", 0)) == self._network.parameters.shape:
            self._network.parameters[:] = arrays["discriminator"]
            self.solver.restore(arrays)

"""The part that all learners share: modes, collection of paths, tests and counters."""

import math
from abc import ABC, abstractmethod
from enum import Enum
from functools import partial
from typing import Any, cast

import numpy as np

from deepmimic.agents.critic_columns import CriticColumns
from deepmimic.agents.memory import as_seen_by
from deepmimic.agents.networks.device import CPU, Device
from deepmimic.agents.optimizers import SyncedOptimizer
from deepmimic.agents.path import PathRecorder
from deepmimic.agents.policy import Policy
from deepmimic.agents.replay_buffer import Batch, ReplayBuffer
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.siblings import Siblings
from deepmimic.agents.transitions import TransitionBuffer
from deepmimic.interfaces.environment import Copyable, End, Environment
from deepmimic.interfaces.rollout import Rollout, run_episodes
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator, check_agreement, on_every_rank, share_of
from deepmimic.util.compiled import kernel

NORMALIZER_CHECK_PERIOD = 25  # Iterations.


@kernel
def _take_step(
    rewards: Array, ends: Array, ids: Array, running: Array, ended: Array
) -> tuple[float, int]:
    """Add to the rows' returns and lengths, and list those that have ended. Gives their reward and that count."""
    total, count = 0.0, 0
    for env in ids:
        total += rewards[env]
        running[0, env] += rewards[env]
        running[1, env] += 1
        if ends[env]:
            ended[count] = env
            count += 1
    return total, count


class Mode(Enum):
    TRAIN = 0  # Collect with noise, then update.
    TRAIN_END = 1  # Let running episodes finish. Their paths join the next batch.
    TEST = 2  # Act without noise. Nothing is stored.


class RLAgent(ABC):
    """A subclass decides actions and updates weights.

    Ranks meet only between rollouts, never while stepping, so they cannot fall out of step.
    """

    solver: SyncedOptimizer
    transitions: TransitionBuffer | None = None  # Of a learner that keeps old steps.

    def __init__(
        self,
        env: Environment,
        policy: Policy,
        settings: AgentSettings,
        communicator: Communicator,
        seed: int,
        device: Device = CPU,
    ) -> None:
        space = env.spec.observation
        self.critic_columns = CriticColumns(policy, space) if space.critic_size else None
        policy = self.critic_columns.wide if self.critic_columns else policy
        self.env: Environment = as_seen_by(policy, env)
        self.policy, self.settings, self.communicator = policy, settings, communicator
        self.mode = Mode.TRAIN
        self.iteration = self.samples = self.episodes = self.exploded = 0
        self.progress = 0.0  # The share of the run's budget that is spent.
        self.exploration = settings.exploration(0, 0.0)
        self.seed = seed
        self.random = np.random.default_rng([seed, communicator.rank])

        # Every rank takes the same number of steps, in whole update periods of its own time.
        total_envs = int(communicator.sum(np.array([env.size]))[0])
        self._rate = 1 / env.spec.step_seconds
        period = max(
            1, math.ceil(settings.update_period * self._rate * communicator.size / total_envs)
        )
        self._first_length = period * math.ceil(settings.batch_size / total_envs / period)
        longest = self._first_length * settings.max_growth
        self.siblings = self.make_siblings()
        families = [("family", np.int64)] if self.siblings else []
        layout = (
            len(self.env.spec.observation.mean),
            np.dtype([("reward", np.float32), *self.step_fields(), *families]),
        )
        self._recorder = PathRecorder(env.size, longest, *layout)
        capacity = max(settings.replay_size * env.size // total_envs, longest * env.size)
        self.replay_buffer = ReplayBuffer(capacity, *layout)

        self._observations: Array | None = None  # None while no training episodes are running.
        self._running = np.zeros((2, env.size))  # Return and length so far.
        self._tally = dict.fromkeys(
            ("samples", "reward", "episodes", "return", "length", "falls", "exploded"), 0.0
        )
        self._extremes = np.full((2, 2), np.inf)  # Least return and length; minus the greatest.
        names = [
            f"Train_{name}{part}" for part in ("", "_Min", "_Max") for name in ("Return", "Length")
        ]
        self._episode_figures = dict.fromkeys(names, math.nan)
        self.latest_batch = self.replay_buffer.batch()
        self.prepare(device)

    @abstractmethod
    def prepare(self, device: Device) -> None:
        """Set `solver`, and whatever else the learner needs."""

    @abstractmethod
    def step_fields(self) -> list[tuple[Any, ...]]:
        """NumPy record fields for what `decide` wants kept."""

    @abstractmethod
    def decide(self, observations: Array) -> tuple[Array, dict[str, Array]]:
        """Exploring actions, and the values of `step_fields`."""

    @abstractmethod
    def update(self, learn: bool) -> dict[str, float]:
        """Use the replay buffer, only for normalizers unless `learn`. Returns figures to log."""

    def make_siblings(self) -> Siblings | None:
        """For a learner that compares environments with each other."""
        return None

    def begin_rollout(self) -> None:  # noqa: B027
        """The weights will not change until `update`."""

    def welcome(self, rows: Array) -> None:  # noqa: B027
        """Take note of new rows in `transitions`."""

    @property
    def plain_policy(self) -> Policy:
        """As it is now, for any environment but the learner's own, which may have inputs for the critic."""
        return self.critic_columns.narrow() if self.critic_columns else self.policy

    @property
    def rollout_length(self) -> int:
        return self._first_length * self.settings.growth(self.samples)

    @property
    def schedule(self) -> float:
        """The share of their full size that steps have now."""
        return 1 + self.progress * (self.settings.final_step_size_scale - 1)

    def take_batch(self) -> Batch:
        self.latest_batch = self.replay_buffer.batch()
        self.replay_buffer.clear()
        return self.latest_batch

    def update_normalizer(self, batch: Batch) -> None:
        if self.samples < self.settings.normalizer_samples:
            self.policy.normalizer.update(batch.observations, self.communicator)

    def set_progress(self, progress: float) -> None:
        """Move all schedules. Paths in the buffer keep the noise that they were drawn with."""
        self.progress = progress
        if not self.communicator.sum(np.array([self.replay_buffer.size]))[0]:
            self.exploration = self.settings.exploration(self.samples, progress)
        self.env.set_mode(False, self.samples, progress)

    def _quota(self, sample_limit: float) -> int:
        """This rank's share of the samples that are left."""
        taken = self.samples + self.communicator.sum(np.array([self._tally["samples"]]))[0]
        return share_of(self.communicator, int(min(sample_limit - taken, 2**53)))

    def _collect(self, quota: int) -> None:
        """Step for one rollout length, or for `quota` samples if that is less."""
        ids, recorder, tally = np.arange(self.env.size), self._recorder, self._tally
        observations = self._observations
        if observations is None:
            observations = self.env.reset(ids, self.random)
            self._running[:] = 0
        recorder.begin(observations)
        kept, restarts = dict[str, Array](), self.mode is Mode.TRAIN

        def explore(observations: Array) -> Array:
            actions, values = self.decide(observations)
            kept.update(values)
            return actions

        observations = self._restart(ids, ids[:0], 0, observations)
        rollout = Rollout(self.env, explore, self._cut(ids, quota), observations, restarts)
        for step, (ids, (observations, rewards, ends)) in enumerate(rollout, 1):
            if self.siblings:
                kept["family"] = self.siblings.next_families()
            recorder.record({"reward": rewards, **kept}, observations)
            ended = np.empty_like(ids)
            reward, count = _take_step(rewards, ends, ids, self._running, ended)
            tally["samples"] += len(ids)
            tally["reward"] += reward
            ended = ended[:count]
            if len(ended):
                self._end_episodes(ended, ends)
            if restarts:
                rollout.observations = self._restart(ids, ended, step, observations)
            quota -= len(ids)
            rollout.ids = self._cut(rollout.ids, quota if step < self.rollout_length else 0)
        self._observations = rollout.observations

    def _cut(self, ids: Array, count: int) -> Array:
        """The first `count` of the rows. The others' paths are closed and stored."""
        for env in ids[count:].tolist():
            self.replay_buffer.store(self._recorder.close(env))
        return ids[:count]

    def _restart(self, ids: Array, ended: Array, step: int, observations: Array) -> Array:
        """Begin new episodes in the rows that have `ended`, and bring siblings back together."""
        cut = copied = ids[:0]
        if self.siblings:
            cut, ended, copied = self.siblings.regroup(ids, ended, step)
        self._cut(cut, 0)
        if len(ended):
            observations = self.env.reset(ended, self.random)
            self._recorder.restart(ended, observations)
        if self.siblings and len(copied):
            leaders = self.siblings.leaders[copied]
            observations = cast(Copyable, self.env).copy_rows(leaders, copied)
            self._running[:, copied] = self._running[:, leaders]
            self._recorder.restart(copied, observations)
        return observations

    def _end_episodes(self, ended: Array, ends: Array) -> None:
        tally, (least, negated) = self._tally, self._extremes
        for env in ended.tolist():
            path = self._recorder.close(env, end := int(ends[env]))
            earned, length = self._running[:, env].tolist()
            self._running[:, env] = 0
            if end == End.EXPLODED:
                tally["exploded"] += 1
                continue
            self.replay_buffer.store(path)
            tally["episodes"] += 1
            tally["falls"] += end == End.FAIL
            tally["return"] += earned
            tally["length"] += length
            for column, value in enumerate((earned, length)):
                least[column], negated[column] = (
                    min(least[column], value),
                    min(negated[column], -value),
                )

    def _note_episodes(self, totals: dict[str, float]) -> None:
        extremes = np.zeros((self.communicator.size, 2, 2))
        extremes[self.communicator.rank], self._extremes = self._extremes, np.full((2, 2), np.inf)
        least, negated = self.communicator.sum(extremes).min(axis=0)
        means = [totals[name] / totals["episodes"] for name in ("return", "length")]
        self._episode_figures = dict(
            zip(self._episode_figures, np.r_[means, least, -negated].tolist(), strict=True)
        )

    def train(self, sample_limit: float = math.inf) -> dict[str, float]:
        """One iteration: collect a batch, or what is left of `sample_limit`, and update."""
        self.mode = Mode.TRAIN
        learn = self.samples >= self.settings.initial_samples
        self.begin_rollout()
        on_every_rank(self.communicator, partial(self._collect, self._quota(sample_limit)))
        figures = self.update(learn)

        totals = dict(
            zip(
                self._tally,
                self.communicator.sum(np.array([*self._tally.values()])).tolist(),
                strict=True,
            )
        )
        self._tally = dict.fromkeys(self._tally, 0.0)
        self.iteration += 1
        self.samples += int(totals["samples"])
        self.episodes += int(totals["episodes"])
        self.exploded += int(totals["exploded"])
        if totals["episodes"]:
            self._note_episodes(totals)

        normalizer = self.policy.normalizer
        if self.iteration % NORMALIZER_CHECK_PERIOD == 1:
            check_agreement(
                self.communicator, "normalizer", np.r_[normalizer.mean, normalizer.variance]
            )
        goal_end = len(normalizer.mean) - self.env.spec.observation.critic_size
        goal_start = goal_end - self.env.spec.observation.goal_size
        for name, part in (("State", slice(goal_start)), ("Goal", slice(goal_start, goal_end))):
            count = len(normalizer.mean[part]) or 1
            figures[f"{name}_Mean"] = normalizer.mean[part].sum() / count
            figures[f"{name}_Std"] = normalizer.deviation[part].sum() / count
        return {
            "Samples": self.samples,
            **self._episode_figures,
            "Train_Reward": totals["reward"] / totals["samples"],
            "Train_Fall_Rate": totals["falls"] / totals["samples"] * self._rate,
            "Episodes": self.episodes,
            "Exploded": self.exploded,
            "Exp_Rate": self.exploration.rate,
            "Exp_Noise": self.exploration.noise,
            "Exp_Temp": self.exploration.temperature,
            **figures,
        }

    def finish_episodes(self, sample_limit: float = math.inf) -> None:
        """TRAIN_END: start nothing new. What still runs after one rollout length is cut."""
        self.mode = Mode.TRAIN_END
        quota = self._quota(sample_limit - 1)  # The last sample must come with an update.
        if self._observations is not None:
            self.begin_rollout()
            on_every_rank(self.communicator, partial(self._collect, quota))
        self._observations = None

    def test(self, env: Environment, episodes: int) -> dict[str, float]:
        """TEST: mean return, score (return as a share of the most possible), survival and success."""
        self.mode = Mode.TEST
        # A stream of its own, and the same starts each time, so that tests can be compared.
        random = np.random.default_rng([self.seed, self.communicator.rank, 0, 1])
        env.set_mode(True)
        policy = self.policy if env is self.env else self.plain_policy
        seen = env if env is self.env else as_seen_by(policy, env)
        count = share_of(self.communicator, episodes)
        played = on_every_rank(
            self.communicator, lambda: run_episodes(seen, policy.act, count, random)
        )
        env.set_mode(False, self.samples, self.progress)
        if env is self.env:
            self._observations = None
        means = self.communicator.sum(np.sum(played, axis=1)) / episodes
        figures = dict(zip(("Return", "Score", "Survival", "Success"), means.tolist(), strict=True))
        if not math.isfinite(figures["Success"]):
            del figures["Success"]
        return figures

    def prepare_to_save(self) -> None:
        """Every rank calls it before the first calls `to_arrays`."""
        self.solver.check_agreement()
        self.solver.pool()

    def to_arrays(self) -> dict[str, Any]:
        """What a resumed run needs besides the policy."""
        return {
            "counters": [self.iteration, self.samples, self.episodes, self.exploded],
            **self.solver.to_arrays(),
            **(self.critic_columns.to_arrays() if self.critic_columns else {}),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take back what `to_arrays` gave."""
        counters = arrays["counters"].reshape(4).tolist()
        self.iteration, self.samples, self.episodes, self.exploded = counters
        self.random = np.random.default_rng([self.seed, self.communicator.rank, self.iteration])
        self.solver.restore(arrays)
        if self.critic_columns:
            self.critic_columns.restore(arrays)

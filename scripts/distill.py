"""Teach a skill's small network to act like a teacher (DAgger, Ross et al. 2011)."""

import contextlib
from collections.abc import Callable

import numpy as np

from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.optimizers import Optimizer
from deepmimic.agents.policy import Policy
from deepmimic.agents.whitening import Whitening
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.batch_env import BatchEnv
from deepmimic.interfaces.environment import End
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import connect

ENVS, ROUND_STEPS, KEPT_ROUNDS = 256, 32, 20
MINIBATCH, UPDATES, STEP_SIZE = 256, 120, 0.001  # Updates are per round.
TEACHER_ROUNDS = 4  # After these the student acts, and so meets its own mistakes.
NOISE = 0.15  # In the actor's units.

# From the student's observations to the actions and the values that it should learn.
Teacher = Callable[[Array], tuple[Array, Array]]


class Lessons:
    """Running episodes, with what the teacher would do in each state."""

    def __init__(
        self, env: BatchEnv, teacher: Teacher, noise: Array, random: np.random.Generator
    ) -> None:
        """`noise` is the deviation of what is added to each action."""
        self._env, self._teacher, self._noise, self.random = env, teacher, noise, random
        self._ids = np.arange(env.size)
        self._observations = env.reset(self._ids, random)

    def _step(self, student: Policy | None) -> tuple[Array, Array, Array]:
        env, observations = self._env, self._observations.copy()
        wanted, values = self._teacher(observations)
        noise = self._noise * self.random.normal(size=wanted.shape)
        actions = student.act(observations) if student else wanted
        self._observations, _, ends = env.step(actions + noise, self._ids)
        if len(ended := self._ids[ends != End.RUNNING]):
            self._observations = env.reset(ended, self.random)
        return observations, wanted, values

    def round(self, student: Policy | None) -> list[Array]:
        """The student's observations, and the teacher's actions and values, a row per sample."""
        steps = [self._step(student) for _ in range(ROUND_STEPS)]
        return [np.concatenate(part) for part in zip(*steps, strict=True)]

    def first_rounds(self) -> list[list[Array]]:
        return [self.round(None) for _ in range(TEACHER_ROUNDS)]


def _fit(
    network: DenseNetwork,
    optimizer: Optimizer,
    inputs: Array,
    targets: Array,
    random: np.random.Generator,
) -> None:
    for rows in random.integers(len(inputs), size=(UPDATES, MINIBATCH)):
        trace = network.trace(inputs[rows])
        # A Huber loss, so that states which are already lost do not outweigh the rest.
        optimizer.step(trace.gradient((trace.outputs - targets[rows]).clip(-0.5, 0.5)), MINIBATCH)


def teach(
    student: Policy, lessons: Lessons, kept: list[list[Array]], problem: ClipSetup, samples: int
) -> None:
    """`kept` are the first rounds."""
    settings, rounds = problem.config.agent, round(samples / ENVS / ROUND_STEPS)
    assert settings
    networks = student.actor, student.critic
    optimizers = [
        Optimizer(network.parameters, "adam", settings.actor, Whitening(network, connect()))
        for network in networks
    ]
    for index in range(TEACHER_ROUNDS, rounds):
        observations, actions, values = map(np.concatenate, zip(*kept, strict=True))
        inputs = student.normalizer.normalize(observations)
        targets = (
            ((actions - student.action_mean) / student.action_deviation).astype(np.float32),
            student.from_value(values)[:, None],
        )
        for network, optimizer, wanted in zip(networks, optimizers, targets, strict=True):
            optimizer.step_size = STEP_SIZE * (1 - index / rounds)
            optimizer.whitening.refresh(inputs, index - TEACHER_ROUNDS)
            _fit(network, optimizer, inputs, wanted, lessons.random)
        kept = [*kept, lessons.round(student)][-KEPT_ROUNDS:]


def distill(general: Policy, problem: ClipSetup, samples: int) -> Policy:
    """A policy with the codings and networks of `problem`, whose discount must be the teacher's."""
    settings, random = problem.config.agent, np.random.default_rng(problem.config.run.rand_seed)
    assert settings
    with contextlib.closing(problem.env(ENVS)) as env:
        coding = AnyBodyCoding(env.task.character)
        # The teacher's last inputs are heights, which are zero on a plane.
        seen = np.zeros((ENVS, general.feature_count), np.float32)

        def teacher(_: Array) -> tuple[Array, Array]:
            coding.encode(env.task.state, env.task.reference, np.arange(ENVS), seen)
            return general.act(seen), general.value(seen)

        student = initial_policy(env.spec, settings, random)
        student.noise_shares[:] = general.noise_shares
        lessons = Lessons(env, teacher, NOISE * general.action_deviation, random)
        kept = lessons.first_rounds()
        student.normalizer.update(np.concatenate([part[0] for part in kept]), connect())
        teach(student, lessons, kept, problem, samples)
    # Training goes on updating the statistics, and must not move them from under the weights.
    student.normalizer.count = float(100 * samples)
    return student

"""Random pushes, which make a policy harder to knock over."""

from dataclasses import dataclass

import numpy as np

from deepmimic.env.tasks.episodes import to_steps
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Event
from deepmimic.util.arrays import Array
from deepmimic.util.options import Group, boolean, number, option, several
from deepmimic.util.quaternions import to_rotations


@dataclass(frozen=True)
class PushSettings(Group):
    HEADING = "Random pushes"

    enable_rand_perturbs: bool = option(False, boolean, "Push the character at random.")
    perturb_time_min: float = option(
        2.0, number(0, 1e6), "The least seconds between pushes (default: 2)."
    )
    perturb_time_max: float = option(
        4.0, number(0, 1e6), "The most seconds between pushes (default: 4)."
    )
    min_perturb: float = option(50.0, number(0, 1e6), "The weakest push, in newtons (default: 50).")
    max_perturb: float = option(
        100.0, number(0, 1e6), "The strongest push, in newtons (default: 100)."
    )
    min_pertrub_duration: float = option(
        0.1,
        number(0, 1e6),
        "The shortest push, in seconds. The spelling is the original's (default: 0.1).",
    )
    max_perturb_duration: float = option(
        0.5, number(0, 1e6), "The longest push, in seconds (default: 0.5)."
    )
    perturb_part_ids: tuple[int, ...] = option(
        (), several(number(whole=True)), "The ids of the bodies that get pushed (default: all)."
    )
    start_perturb_share: float = option(
        0.0,
        number(0, 1),
        "Instead of pushing at random times, begin this share of training episodes with a level push "
        "that the policy can only just take, between --min_perturb and --max_perturb.",
    )


class RandomPushes(Event):
    """Pushes in any direction."""

    pushes, reads_states = True, False

    def __init__(
        self, settings: PushSettings, size: int, bodies: int, rate: int, in_tests: bool
    ) -> None:
        self._in_tests = in_tests
        self._choices, self._rate = settings.ids("perturb_part_ids", bodies) or range(bodies), rate
        self._pause = settings.span("perturb_time_min", "perturb_time_max")
        self._duration = settings.span("min_pertrub_duration", "max_perturb_duration")
        self._force = settings.span("min_perturb", "max_perturb")
        self._wait, self._left, self._body = np.zeros((3, size), np.int64)
        self._push = np.zeros((size, 3))

    def _plan(self, ids: Array) -> None:
        random, count = self._random, len(ids)
        self._wait[ids] = to_steps(random.uniform(*self._pause, count), self._rate)
        self._left[ids] = to_steps(random.uniform(*self._duration, count), self._rate)
        self._body[ids] = random.choice(self._choices, count)
        direction = random.normal(size=(count, 3))
        self._push[ids] = (
            direction
            * (random.uniform(*self._force, count) / np.linalg.norm(direction, axis=1))[:, None]
        )

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        if self._in_tests or not task.testing:
            self._random = random
            self._plan(ids)

    def rows(self) -> tuple[Array, ...]:
        return self._wait, self._left, self._body, self._push

    def push(self, task: TaskState, ids: Array, forces: Array) -> None:
        if task.testing and not self._in_tests:
            return
        self._wait[ids] -= 1
        pushed = ids[self._wait[ids] < 0]
        forces[pushed, self._body[pushed]] += self._push[pushed]
        self._left[pushed] -= 1
        if len(over := pushed[self._left[pushed] == 0]):
            self._plan(over)


class StartPushes(RandomPushes):
    """One level push as an episode begins, which grows for as long as the policy withstands it.

    What a policy can take depends on the part of the clip and the direction, so each has its own force.
    """

    PARTS, DIRECTIONS = 8, 8
    FALL_SHARE = 0.25  # Of the pushed episodes, once the forces have settled.
    # A fall shrinks a force, and a recovery raises it, by shares that add up to this.
    GROWTH = 0.04
    SPREAD = (0.6, 1.2)  # Of the pushes about their force.

    def __init__(self, settings: PushSettings, size: int, bodies: int, rate: int) -> None:
        super().__init__(settings, size, bodies, rate, in_tests=False)
        self._share = settings.start_perturb_share
        self.forces = np.full(self.PARTS * self.DIRECTIONS, sum(self._force) / 2)  # In newtons.
        # The place in `forces` of each episode's push, if it has one.
        self._kind = np.full(size, -1)

    def _plan(self, ids: Array) -> None:
        self._wait[ids] = np.iinfo(np.int64).max

    def arrange(
        self, task: TaskState, ids: Array, random: np.random.Generator, seconds: Array
    ) -> None:
        ended = ids[(self._kind[ids] >= 0) & (task.steps[ids] > 0)]
        failed = task.fallen[ended] | task.exploded[ended]
        changes = np.exp(self.GROWTH * (self.FALL_SHARE - failed))
        np.multiply.at(self.forces, self._kind[ended], changes)
        most = self._force[1]
        np.clip(self.forces, max(self._force[0], most / 100), most, out=self.forces)

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        self._kind[ids] = -1
        if task.testing:
            return
        self._random = random
        self._plan(ids)
        if not len(pushed := ids[random.random(len(ids)) < self._share]):
            return
        super()._plan(pushed)
        turns = random.random(len(pushed))  # From the way that the character faces.
        parts = np.minimum(task.reference.phase[pushed] * self.PARTS, self.PARTS - 1).astype(int)
        kinds = parts * self.DIRECTIONS + (turns * self.DIRECTIONS).astype(int)
        forces = self.forces[kinds] * random.uniform(*self.SPREAD, len(pushed))
        facing = to_rotations(task.state.pose[pushed, 3:7]).apply([1.0, 0.0, 0.0])
        angles = 2 * np.pi * turns + np.arctan2(facing[:, 2], facing[:, 0])
        directions = np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
        self._push[pushed] = np.clip(forces, *self._force)[:, None] * directions
        self._wait[pushed], self._kind[pushed] = 0, kinds

    def rows(self) -> tuple[Array, ...]:
        return *super().rows(), self._kind

"""Tests during a run: in the training engine and, if that is another, in PyBullet."""

import contextlib
import math
import time

import numpy as np

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.anim.character import MUJOCO
from deepmimic.assembly.problems import ClipSetup, Problem
from deepmimic.interfaces.environment import Environment
from deepmimic.physics.engines.registry import JUDGE
from deepmimic.training.logs import Row
from deepmimic.util.arrays import Array

# The share of the run's time that the checks may take.
TIME_SHARE = 0.06
# A fall in return beyond this is worth a warning.
NOTABLE_GAP = 0.1
# However short the run, its curve gets this many points. The added tests play at least the second
# number of episodes, or as many as the engine plays side by side.
CURVE_POINTS, CURVE_EPISODES = 10, 4


class CrossCheck:
    """Runs as many episodes as its share of the time has paid for. They never affect learning."""

    def __init__(self, problem: Problem, agent: RLAgent) -> None:
        self._problem, self._agent, self._started = problem, agent, time.monotonic()
        self._spent = 0.0
        self._round_seconds = 0.5  # For one episode on each rank; a guess until it is measured.

    def run(self, last: bool) -> Row:
        agent, started = self._agent, time.monotonic()
        ranks = agent.communicator.size
        affordable = (TIME_SHARE * (started - self._started) - self._spent) / self._round_seconds
        affordable = agent.communicator.sum(np.array([affordable]))[0] / ranks
        rounds = min(int(affordable), math.ceil(agent.settings.test_episodes / ranks))
        if rounds * ranks < min(4, agent.settings.test_episodes) and not last:
            return {}
        rounds = max(rounds, 1)
        with contextlib.closing(self._problem.training_env(1, JUDGE)) as env:
            figures = agent.test(env, rounds * ranks)
        seconds = time.monotonic() - started
        self._spent += seconds
        # Episodes grow longer as the policy improves, so never expect them to get cheaper.
        self._round_seconds = max(self._round_seconds, seconds / rounds)
        return {"PyBullet_Score": figures["Score"], "PyBullet_Episodes": rounds * ranks}


class Tester:
    def __init__(
        self, problem: Problem, agent: RLAgent, falls_by_phase: Array, earlier: Row
    ) -> None:
        self._problem, self._agent, self._falls = problem, agent, falls_by_phase
        self._names = ["Test_Return", "Test_Score", "Test_Survival"]
        self._names += ["Test_Success"] if problem.has_success else []
        self._cross_check = None
        if problem.config.run.engine != JUDGE:
            self._cross_check = CrossCheck(problem, agent)
            self._names += ["PyBullet_Score", "PyBullet_Episodes"]
        self.figures: Row = {name: earlier[name] for name in self._names if name in earlier}
        self.recent_falls = np.zeros_like(falls_by_phase)  # Over all ranks, halved at each test.
        self.seconds = 0.0  # That the latest test took.
        self._tested_at = -math.inf  # The run's progress then.

    def warning(self) -> str:
        problem = self._problem
        soft = isinstance(problem, ClipSetup) and problem.assets.character.law == MUJOCO
        return gap_warning(self.figures, problem.config.run.engine, soft)

    def columns(self) -> Row:
        return dict.fromkeys(self._names, math.nan) | self.figures

    def _test(self, env: Environment, episodes: int) -> None:
        self.figures |= {
            f"Test_{name}": value for name, value in self._agent.test(env, episodes).items()
        }

    def add_point(self, progress: float) -> None:
        """A test for the curve alone, if one is due. It has environments of its own, so learning never sees it."""
        agent, width = self._agent, self._problem.sizes.tested
        episodes = min(agent.settings.test_episodes, max(width, CURVE_EPISODES))
        if (
            episodes
            and 0 < progress < 1 - 0.5 / CURVE_POINTS
            and progress - self._tested_at >= 1 / CURVE_POINTS
        ):
            self._tested_at = progress
            with contextlib.closing(
                self._problem.training_env(
                    min(width, math.ceil(episodes / agent.communicator.size))
                )
            ) as env:
                self._test(env, episodes)

    def run(self, progress: float, sample_limit: float, last: bool) -> None:
        """The agent file's test, in the training environments."""
        agent, started, self._tested_at = self._agent, time.monotonic(), progress
        if agent.settings.test_episodes:
            if not last:
                agent.finish_episodes(sample_limit)
            self._test(agent.env, agent.settings.test_episodes)
            if self._cross_check:
                self.figures |= self._cross_check.run(last)
        self.recent_falls = self.recent_falls / 2 + agent.communicator.sum(self._falls.copy())
        self._falls[:] = 0
        self.seconds = time.monotonic() - started


def gap_warning(tests: Row, engine: str, has_mujoco_law: bool) -> str:
    own, judged = tests.get("Test_Score", 0), tests.get("PyBullet_Score", math.inf)
    if not own - judged > NOTABLE_GAP:
        return ""
    advice = (
        "PyBullet only approximates a robot's motors, so judge it with `eval --engine mujoco`."
        if has_mujoco_law
        else "If `eval` confirms the gap, go on with --resume --engine pybullet and a larger budget."
    )
    return (
        f"The return is {own:.2f} in the {engine} engine but {judged:.2f} in {tests['PyBullet_Episodes']:.0f} "
        f"PyBullet episodes. {advice}"
    )

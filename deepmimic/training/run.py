"""The training loop, as every rank runs it."""

import contextlib
import math
import os
import shlex
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.env.batch_env import BatchEnv
from deepmimic.request import TrainingRequest
from deepmimic.training import folder
from deepmimic.training.budget import Budget
from deepmimic.training.cross_check import CrossCheck, gap_warning
from deepmimic.training.logs import Row
from deepmimic.training.progress import ProgressDisplay
from deepmimic.training.recorder import Recorder
from deepmimic.util.communicator import Communicator, on_every_rank, on_root
from deepmimic.util.errors import note
from deepmimic.world import build_env, build_task, fitted_policy

# Per engine: environments in all, then the fewest and most per rank by default, then the most that
# may be asked for. A PyBullet client takes 30 MB, so that engine gets few, with long paths.
ENVIRONMENTS = {"pybullet": (16, 2, 8, 1000), "vector": (128, 8, 128, 65536)}


@dataclass
class Launch:
    """The circumstances of the command that started the run."""

    command: str = ""
    started: float = field(default_factory=time.time)
    columns: int = 0  # Of the terminal; 0 without one.
    program: str = "deepmimic"  # How the user calls us.
    stop: threading.Event = field(default_factory=threading.Event)


def starting_policy(request: TrainingRequest) -> Policy:
    """The policy to train. Building it finds all that can be wrong with the request."""
    spec = build_task(request, 1).spec
    if request.model:
        return fitted_policy(request, spec, any_clip=not request.resuming)
    return Policy.initial(spec, request.agent, np.random.default_rng(request.settings.rand_seed))


def _environment(request: TrainingRequest, communicator: Communicator) -> BatchEnv:
    usual, *per_rank = ENVIRONMENTS[request.settings.engine]
    fewest, most, limit = (count * communicator.size for count in per_rank)
    total = request.settings.num_envs or min(max(usual, fewest), most)
    if not communicator.size <= total <= limit:
        raise request.error(
            "num_envs",
            f"must give each of the {communicator.size} workers 1 to {per_rank[-1]} environments",
        )
    size = len(range(communicator.rank, total, communicator.size))

    def compile_kernels() -> None:
        with contextlib.closing(build_env(request, 1)) as env:
            env.reset(np.arange(1), np.random.default_rng(0))
            env.step(env.spec.action.mean[None], np.arange(1))

    # One rank fills the cache, rather than all at once.
    on_root(communicator, compile_kernels)
    return build_env(request, size)


class Run:
    def __init__(self, request: TrainingRequest, agent: RLAgent, launch: Launch) -> None:
        settings = request.settings
        earlier = request.model.record if request.model and request.resuming else {}
        self._agent, self._launch = agent, launch
        self._budget = Budget(
            settings.max_samples,
            settings.max_time,
            launch.started,
            earlier.get("seconds", 0),
            request.fresh_clock,
        )
        self._tests: Row = earlier.get("tests", {})
        self._test_seconds = 0.0
        self._cross_check = None if settings.engine == "pybullet" else CrossCheck(request, agent)
        if not self._cross_check:
            self._tests = {
                name: value for name, value in self._tests.items() if name.startswith("Test")
            }
        self._recorder = on_root(
            agent.communicator, lambda: Recorder(request, agent, launch.command)
        )
        self._first_samples, self._first_time = agent.samples, self._budget.elapsed()

    def _agree(self, expected_seconds: float) -> tuple[float, bool, bool]:
        """Progress, whether the budget is spent, and whether anyone was told to stop."""
        budget, samples = self._budget, self._agent.samples
        # Only rank 0's clock counts.
        elapsed = budget.elapsed()
        own = (
            [budget.progress(samples, elapsed), elapsed + expected_seconds >= budget.seconds]
            if self._recorder
            else [0, 0]
        )
        progress, late, stopped = self._agent.communicator.sum(
            np.array([*own, self._launch.stop.is_set()], float)
        )
        return float(progress), bool(late) or samples >= budget.samples, bool(stopped)

    def _test(self, last: bool) -> None:
        agent, started = self._agent, time.monotonic()
        if agent.settings.test_episodes:
            if not last:
                agent.finish_episodes(self._budget.samples)
            figures = agent.test(agent.env, agent.settings.test_episodes)
            self._tests |= {f"Test_{name}": value for name, value in figures.items()}
            if self._cross_check:
                self._tests |= self._cross_check.run(last)
        self._test_seconds = time.monotonic() - started

    def _report(
        self, figures: Row, display: ProgressDisplay, progress: float, tested: bool, last: bool
    ) -> None:
        assert self._recorder is not None
        agent, elapsed = self._agent, self._budget.elapsed()
        rate = (agent.samples - self._first_samples) / (elapsed - self._first_time)
        names = ["Test_Return", "Test_Score", "Test_Survival"]
        names += ["PyBullet_Score", "PyBullet_Episodes"] * bool(self._cross_check)
        tests = dict.fromkeys(names, math.nan) | self._tests
        row = {
            "Iteration": agent.iteration - 1,
            "Wall_Time": elapsed / 3600,
            **figures,
            **tests,
            "Samples_Per_Second": rate,
        }
        # The row comes first: resuming can drop a row, but could not make one up.
        self._recorder.logs.write(row)
        if tested:
            self._recorder.save_tested(self._tests, elapsed)
        if tested or last or agent.iteration % agent.settings.save_period == 0:
            self._recorder.save_checkpoint(elapsed)
        display.show(
            row,
            1.0 if last and tested else progress,
            rate,
            self._budget.time_left(agent.samples, rate),
            last,
        )

    def loop(self) -> None:
        agent, recorder = self._agent, self._recorder
        if recorder:
            recorder.save_checkpoint(self._budget.elapsed())
        progress, spent, stopped = self._agree(0.0)
        spent = spent and agent.iteration > 0
        if spent and recorder:
            note("The budget is spent. Give a larger --max_samples or --max_time to go on.")
        with contextlib.closing(
            ProgressDisplay(self._launch.columns if recorder and not spent else 0)
        ) as display:
            while not spent and not stopped:
                started = time.monotonic()
                agent.set_progress(progress)
                figures = agent.train(self._budget.samples)
                progress, spent, stopped = self._agree(
                    time.monotonic() - started + self._test_seconds
                )
                tested = not stopped and (
                    spent or (agent.iteration - 1) % agent.settings.test_period == 0
                )
                if tested:
                    self._test(spent)
                if recorder:
                    self._report(figures, display, progress, tested, spent or stopped)
        if recorder:
            recorder.draw_curve()
            program, output = self._launch.program, shlex.quote(str(recorder.latest.parent))
            if stopped:
                print(
                    f"Stopped and saved. Go on with:\n  {program} train --resume --output_path {output}"
                )
            elif warning := gap_warning(self._tests):
                print(warning)
            if agent.exploded:
                print(f"{agent.exploded} episodes exploded and were dropped.")
            print(
                f"Replay the result with:\n  {program} play --model_files {shlex.quote(str(recorder.latest))}",
                flush=True,
            )


def train(request: TrainingRequest, communicator: Communicator, launch: Launch) -> None:
    settings, policy = (
        request.settings,
        on_every_rank(communicator, lambda: starting_policy(request)),
    )
    with contextlib.ExitStack() as cleanup:
        env = cleanup.enter_context(contextlib.closing(_environment(request, communicator)))

        def open_folder() -> None:
            cleanup.callback(os.close, folder.claim(settings.output_path))
            if not request.resuming:
                folder.set_aside(settings.output_path, settings.int_output_path)
            if settings.action_coding == "classic-v1":
                note(
                    "These are the stock settings. Add --recipe fast to learn from scratch in far fewer samples."
                )

        on_root(communicator, open_folder)
        from deepmimic.agents.ppo_agent import PPOAgent

        agent = PPOAgent(env, policy, request.agent, communicator, settings.rand_seed)
        if request.model and request.resuming:
            agent.restore(request.model.training)
        Run(request, agent, launch).loop()

"""The training loop, as every rank runs it."""

import contextlib
import math
import shlex
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.config.resolve import TrainingRequest
from deepmimic.training.budget import Budget
from deepmimic.training.diagnosis import diagnose
from deepmimic.training.logs import Row
from deepmimic.training.progress import ProgressDisplay
from deepmimic.training.recorder import Recorder
from deepmimic.training.replay_files import save_replay
from deepmimic.training.tester import Tester, gap_warning
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import on_root
from deepmimic.util.errors import note


@dataclass
class Launch:
    """The circumstances of the command that started the run."""

    command: str = ""
    started: float = field(default_factory=time.time)
    columns: int = 0  # Of the terminal; 0 without one.
    program: str = "deepmimic"  # How the user calls us.
    stop: threading.Event = field(default_factory=threading.Event)


class TrainingLoop:
    def __init__(
        self, request: TrainingRequest, agent: RLAgent, falls_by_phase: Array, launch: Launch
    ) -> None:
        self._agent, self._launch, self._settings = agent, launch, request.settings
        self._budget = Budget(request, launch.started)
        self._tester = Tester(request, agent, falls_by_phase)
        self._recorder = on_root(
            agent.communicator, lambda: Recorder(request, agent, launch.command)
        )
        self._first_samples, self._first_time = agent.samples, self._budget.elapsed()
        self._fall_rates: list[float] = []
        self._warned = False

    def _agree(self, expected_seconds: float) -> tuple[float, bool, bool]:
        """Progress, whether the budget is spent, and whether anyone was told to stop."""
        budget, samples, elapsed = self._budget, self._agent.samples, self._budget.elapsed()
        votes = np.array([0.0, 0.0, self._launch.stop.is_set()])
        if self._recorder:  # Only rank 0's clock counts.
            votes[:2] = (
                budget.progress(samples, elapsed),
                elapsed + expected_seconds >= budget.seconds,
            )
        progress, late, stopped = self._agent.communicator.sum(votes).tolist()
        return progress, bool(late) or samples >= budget.samples, bool(stopped)

    def _record(self, recorder: Recorder, figures: Row, tested: bool, saving: bool) -> Row:
        agent, elapsed = self._agent, self._budget.elapsed()
        row = {
            "Iteration": agent.iteration - 1,
            "Wall_Time": elapsed / 3600,
            **figures,
            **self._tester.columns(),
            "Samples_Per_Second": (agent.samples - self._first_samples)
            / (elapsed - self._first_time),
        }
        # The row comes first: resuming can drop a row, but could not make one up.
        recorder.logs.write(row)
        if tested:
            recorder.save_tested(self._tester.figures, elapsed)
        if saving:
            recorder.save_checkpoint(elapsed)
        return row

    def _advise(self, display: ProgressDisplay, progress: float, last: bool) -> None:
        """Speak at the end, and once before it if the run seems stuck."""
        survival = self._tester.figures.get("Test_Survival", math.nan)
        advice = diagnose(self._fall_rates, self._tester.recent_falls, survival)
        if advice and (last or (advice.stuck and progress > 0.6 and not self._warned)):
            self._warned = True
            display.say(advice.text)

    def _farewell(self, recorder: Recorder, stopped: bool) -> None:
        recorder.draw_curve()
        program, lines = self._launch.program, []
        if stopped:
            output = shlex.quote(str(recorder.latest.parent))
            lines += [
                "Stopped and saved. Go on with:",
                f"  {program} train --resume --output_path {output}",
            ]
        elif warning := gap_warning(self._tester.figures):
            lines.append(warning)
        if self._agent.exploded:
            lines.append(f"{self._agent.exploded} episodes exploded and were dropped.")
        model = shlex.quote(str(recorder.latest))
        env = f" --env {shlex.quote(self._settings.env)}" if self._settings.env else ""
        env += f" --goal {shlex.quote(goal)}" if ":" in (goal := self._settings.goal or "") else ""
        lines += ["Replay the result with:", f"  {program} play --model_files {model}{env}"]
        print("\n".join(lines), flush=True)

    def loop(self) -> None:
        agent, recorder, budget = self._agent, self._recorder, self._budget
        progress, spent, stopped = self._agree(0.0)
        spent = spent and agent.iteration > 0
        if recorder and spent:
            note("The budget is spent. Give a larger --max_samples or --max_time to go on.")
        elif recorder:
            recorder.save_checkpoint(budget.elapsed())
        display = ProgressDisplay(self._launch.columns if recorder and not spent else 0)
        with contextlib.closing(display):
            while not spent and not stopped:
                started = time.monotonic()
                agent.set_progress(progress)
                figures = agent.train(budget.samples)
                one_more = time.monotonic() - started + self._tester.seconds
                progress, spent, stopped = self._agree(one_more)
                due = spent or (agent.iteration - 1) % agent.settings.test_period == 0
                if tested := due and not stopped:
                    self._tester.run(budget.samples, last=spent)
                if saving := tested or stopped or agent.iteration % agent.settings.save_period == 0:
                    agent.solver.check_agreement()
                    save_replay(agent, self._settings.output_path)
                if recorder:
                    row = self._record(recorder, figures, tested, saving)
                    left = budget.time_left(agent.samples, row["Samples_Per_Second"])
                    display.show(row, 1.0 if spent else progress, left, spent or stopped)
                    self._fall_rates.append(row["Train_Fall_Rate"])
                    if tested:
                        self._advise(display, progress, spent)
        if recorder:
            self._farewell(recorder, stopped)

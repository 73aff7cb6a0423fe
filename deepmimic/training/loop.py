"""The training loop, as every rank runs it."""

import contextlib
import math
import shlex
import time

import numpy as np

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.env.tally import Tally
from deepmimic.env.tasks.user_functions import KINDS, OBSERVATIONS
from deepmimic.training.budget import Budget
from deepmimic.training.diagnosis import diagnose
from deepmimic.training.job import Job
from deepmimic.training.logs import Row
from deepmimic.training.monitor import Monitor
from deepmimic.training.recorder import Recorder
from deepmimic.training.replay_files import save_replay
from deepmimic.training.tester import Tester
from deepmimic.util.communicator import on_root
from deepmimic.util.errors import note, program
from deepmimic.util.resources import shown


class TrainingLoop:
    def __init__(
        self, job: Job, agent: RLAgent, tally: Tally, recorder: Recorder | None, monitor: Monitor
    ) -> None:
        """Only rank 0 has a recorder."""
        self._job, self._agent, self._tally, self._recorder, self._monitor = (
            job,
            agent,
            tally,
            recorder,
            monitor,
        )
        settings, earlier = job.config.run, job.resumed.record if job.resumed else {}
        adds_time = not job.resumed or settings.places.get("max_time") != str(job.resumed.path)
        self._budget = Budget(settings, job.started, earlier.get("seconds", 0), adds_time)
        self._tester = Tester(job.problem, agent, tally.falls_by_phase, earlier.get("tests", {}))
        self._first_samples, self._first_time = agent.samples, self._budget.elapsed()
        self._fall_rates: list[float] = []
        self._warned = False

    def _agree(self, expected_seconds: float) -> tuple[float, bool, bool]:
        """Progress, whether the budget is spent, and whether anyone was told to stop."""
        budget, samples, elapsed = self._budget, self._agent.samples, self._budget.elapsed()
        votes = np.array([0.0, 0.0, self._monitor.stop.is_set()])
        if self._recorder:  # Only rank 0's clock counts.
            votes[:2] = (
                budget.progress(samples, elapsed),
                elapsed + expected_seconds >= budget.seconds,
            )
        progress, late, stopped = self._agent.communicator.sum(votes).tolist()
        return progress, bool(late) or samples >= budget.samples, bool(stopped)

    def _record(self, recorder: Recorder, figures: Row, tested: bool) -> Row:
        agent, elapsed = self._agent, self._budget.elapsed()
        row = {
            "Iteration": agent.iteration - 1,
            "Wall_Time": elapsed / 3600,
            **figures,
            **self._tester.columns(),
            "Samples_Per_Second": (agent.samples - self._first_samples)
            / (elapsed - self._first_time),
        }
        recorder.logs.write(row)
        if "Difficulty" in row:
            recorder.record["difficulty"] = row["Difficulty"]
        if tested:
            recorder.save_tested(self._tester.figures, elapsed)
        return row

    def _advise(self, progress: float, last: bool) -> None:
        """Speak at the end, and once before it if the run seems stuck."""
        survival = self._tester.figures.get("Test_Survival", math.nan)
        advice = diagnose(self._fall_rates, self._tester.recent_falls, survival)
        if advice and (last or (advice.stuck and progress > 0.6 and not self._warned)):
            self._warned = True
            self._monitor.say(advice.text)

    def _farewell(self, recorder: Recorder, stopped: bool) -> None:
        if self._agent.iteration:
            self._monitor.draw(str(recorder.latest.parent))
        config, folder, lines = self._job.config, shown(recorder.latest.parent), []
        if stopped:
            command = f"{program()} train --resume --output_path {shlex.quote(folder)}"
            again = "".join(f", {kind}=..." for kind in KINDS if self._job.python_parts[kind])
            again += ", goal=..." if config.goal.is_local else ""
            call = f"deepmimic.train(resume=True, output_path={folder!r}{again})"
            lines += ["Stopped and saved. Go on with:", f"  {call if again else command}"]
        elif warning := self._tester.warning():
            lines.append(warning)
        if self._agent.exploded:
            lines.append(f"{self._agent.exploded} episodes exploded and were dropped.")
        words = ["play", "--model_files", shown(recorder.latest)]
        words += ["--env", config.inputs.env] if config.inputs.env else []
        words += ["--goal", goal] if ":" in (goal := config.goal.goal or "") else []
        given = ", observations=..." if self._job.python_parts[OBSERVATIONS] else ""
        given += ", goal=..." if config.goal.is_local or (given and ":" in goal) else ""
        replay = (
            f"deepmimic.play(model_files={shown(recorder.latest)!r}{given})"
            if given
            else f"{program()} {shlex.join(words)}"
        )
        lines += ["Replay the result with:", f"  {replay}"]
        self._monitor.say("\n".join(lines), last=True)

    def _reward_terms(self) -> Row:
        """Each term's mean over all ranks' steps since the last call, and the terrain's mean difficulty."""
        *sums, steps = self._agent.communicator.sum(self._tally.terms.copy()).tolist()
        self._tally.terms[:] = 0
        row: Row = {
            f"Reward_{name}": total / (steps or math.nan)
            for name, total in zip(self._tally.names, sums, strict=True)
        }
        if (grades := self._tally.difficulty) is not None:
            total, count = self._agent.communicator.sum(np.array([grades.sum(), len(grades)]))
            row["Difficulty"] = total / count
        return row

    def _save(self) -> None:
        self._agent.prepare_to_save()
        save_replay(self._agent, self._job.config.run.output_path)
        if self._recorder:
            self._recorder.save_checkpoint(self._budget.elapsed())

    def _report(
        self, figures: Row, progress: float, tested: bool, spent: bool, stopped: bool
    ) -> None:
        assert self._recorder
        row = self._record(self._recorder, figures, tested)
        self._fall_rates.append(row["Train_Fall_Rate"])
        left = self._budget.time_left(self._agent.samples, row["Samples_Per_Second"])
        self._monitor.report(row, 1.0 if spent else progress, left, spent or stopped)
        if tested:
            self._advise(progress, spent)

    def _iterate(self, progress: float) -> tuple[float, bool, bool]:
        """Returns what `_agree` does."""
        agent, limit, started = self._agent, self._budget.samples, time.monotonic()
        agent.set_progress(progress)
        figures = agent.train(limit) | self._reward_terms()
        progress, spent, stopped = self._agree(time.monotonic() - started + self._tester.seconds)
        due = spent or (agent.iteration - 1) % agent.settings.test_period == 0
        if tested := due and not stopped:
            self._tester.run(progress, limit, last=spent)
        elif not stopped:
            self._tester.add_point(progress)
        # The row comes before the checkpoint: resuming can drop a row, but could not make one up.
        on_root(agent.communicator, lambda: self._report(figures, progress, tested, spent, stopped))
        stopped = stopped or (not spent and self._agree(0.0)[2])  # The callback may have asked.
        if tested or stopped or agent.iteration % agent.settings.save_period == 0:
            self._save()
        return progress, spent, stopped

    def run(self) -> bool:
        """Returns whether it was stopped before its budget was spent."""
        agent, recorder = self._agent, self._recorder
        progress, spent, stopped = self._agree(0.0)
        spent = spent and agent.iteration > 0
        if recorder and spent:
            note("The budget is spent. Give a larger --max_samples or --max_time to go on.")
        elif recorder:
            recorder.save_checkpoint(self._budget.elapsed())
        try:
            while not spent and not stopped:
                progress, spent, stopped = self._iterate(progress)
        except Exception:
            # A fault in a user's function or in a log has not harmed what was learned.
            with contextlib.suppress(Exception):
                if recorder and np.isfinite(agent.policy.actor.parameters).all():
                    recorder.save_checkpoint(self._budget.elapsed())
            raise
        if recorder:
            self._farewell(recorder, stopped)
        return stopped

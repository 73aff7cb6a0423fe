"""Trying an exported policy before a robot does."""

from dataclasses import dataclass, field

import numpy as np

from deepmimic.deployment.runner import Runner
from deepmimic.deployment.servos import joint_names
from deepmimic.deployment.trial import Trial, tour
from deepmimic.util.arrays import Array

TRIALS = 10
SETTLE_SECONDS = 1  # After a new command, before the robot's speed counts.


@dataclass
class Outcome:
    """Of all the trials of one clip, or of a commanded policy. Figures are from the finished trials alone."""

    name: str
    seconds: float
    trials: int
    joints: list[str]
    falls: list[float] = field(default_factory=list)  # When, in seconds.
    errors: list[Array] = field(default_factory=list)  # The pose's, or the speed's and the turn's.
    action_steps: list[float] = field(default_factory=list)
    # For each trial, (2, motors): the peaks of torque and of speed, as shares of their limits.
    loads: list[Array] = field(default_factory=list)

    def _peaks(self) -> list[tuple[str, str, float]]:
        rows = zip(("torque", "speed"), np.max(self.loads, 0), strict=True) if self.loads else ()
        return [(kind, self.joints[row.argmax()], row.max()) for kind, row in rows]

    def faults(self) -> list[str]:
        """Why no robot should run it."""
        faults = [f"falls in {len(self.falls)} of {self.trials} trials"] if self.falls else []
        return faults + [
            f"takes {joint} to {_percent(share)} of its {kind} limit"
            for kind, joint, share in self._peaks()
            if share > 1
        ]

    def lines(self) -> list[str]:
        rows = {"finished": f"{self.trials - len(self.falls)} of {self.trials} trials"}
        if self.falls:
            rows["first fall"] = f"at {min(self.falls):.1f} s"
        if self.loads:
            errors = np.mean(self.errors, axis=0)
            if self.name:
                rows["pose error"] = f"{errors[0]:.3f} m"
            else:
                rows["speed error"] = f"{errors[0]:.2f} m/s and {errors[1]:.2f} rad/s"
            rows["action step"] = f"{np.mean(self.action_steps):.3f} rad"
        for kind, joint, share in self._peaks():
            known = f"{_percent(share)} of the limit, in {joint}"
            rows[f"peak {kind}"] = known if share else f"not checked: no {kind} limit is stated"
        title = f"{self.name or 'By command'}, {self.seconds:.1f} s:"
        return [title, *(f"  {name:<13}{text}" for name, text in rows.items())]


def _percent(share: float) -> str:
    """Rounded up, so that no excess reads as 100."""
    return f"{np.ceil(100 * share):.0f} %"


def _command_errors(commands: Array, travel: Array, rate: float) -> Array:
    """The mean gaps of speed and of turn, with the sway of the steps averaged out over each command."""
    changes = np.flatnonzero(np.diff(commands, axis=0).any(axis=1)) + 1
    parts = np.split(travel - commands, changes)
    gaps = np.array([part[round(SETTLE_SECONDS * rate) :].mean(axis=0) for part in parts])
    return np.array([np.linalg.norm(gaps[:, :2], axis=1).mean(), np.abs(gaps[:, 2]).mean()])


def _loads(runner: Runner, torques: Array, speeds: Array) -> Array:
    """From (steps, motors) values. A limit that is not stated gives 0."""
    character, joints = runner.character, runner.servos.joints
    low, high = character.torque_limits[:, joints]
    tops = character.mechanics.column("speed_limit")[character.driven][joints]
    peaks = np.array([torques.max(axis=0), -torques.min(axis=0), np.abs(speeds).max(axis=0)])
    limits = np.array([high, -low, tops])
    shares = peaks / np.where(limits > 0, limits, np.inf)
    return np.array([shares[:2].max(axis=0), shares[2]])


def _try_once(trial: Trial, number: int, outcome: Outcome) -> None:
    runner, random = trial.runner, np.random.default_rng(number)
    follows_commands = not runner.clips and runner.command_ranges is not None
    commands = tour(runner, random) if follows_commands else np.zeros((trial.length, 3))
    outcome.seconds = trial.clip_seconds if runner.clips else len(commands) / runner.rate
    trial.command, rows = commands[0], []
    trial.begin(random if number else None)
    for trial.command in commands:
        trial.step()
        if trial.has_fallen:
            outcome.falls.append(trial.seconds)
            return
        measure = [trial.pose_error] if runner.clips else trial.travel
        rows.append((measure, trial.targets, trial.torques, trial.speeds))
    measures, targets, torques, speeds = map(np.array, zip(*rows, strict=True))
    outcome.errors.append(
        measures.mean(axis=0) if runner.clips else _command_errors(commands, measures, runner.rate)
    )
    outcome.action_steps.append(np.abs(np.diff(targets, axis=0)).mean())
    outcome.loads.append(_loads(runner, np.concatenate(torques), np.concatenate(speeds)))


def check(runner: Runner, trials: int = TRIALS) -> list[Outcome]:
    """For each clip. The first trial is calm, as in `play`. The seeds are fixed, so the verdict repeats."""
    outcomes = []
    for clip, name in enumerate(runner.clips or [""]):
        trial = Trial(runner, clip)
        outcome = Outcome(name, 0, trials, joint_names(runner.character, runner.servos.joints))
        for number in range(trials):
            _try_once(trial, number, outcome)
        outcomes.append(outcome)
    return outcomes

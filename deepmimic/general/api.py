"""`deepmimic general`: rounds of training, with a score and a search before each."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.anim.clip_store import Excerpt, write_excerpts
from deepmimic.anim.live.roaming import STAND
from deepmimic.assembly.problems import clip_problem
from deepmimic.config.resolve import resolve
from deepmimic.config.saving import shareable_command
from deepmimic.config.schema import Purpose
from deepmimic.env.tasks.mixture_settings import MixtureSettings
from deepmimic.general.excerpts import descriptions, own_excerpts, take_excerpts, whole
from deepmimic.general.folder import EXCERPTS, FOUND, MADE, POLICY, RUN, START, TAKES, claim
from deepmimic.general.growing import grown
from deepmimic.general.importing import import_takes
from deepmimic.general.kept_back import kept_back_scores, split_takes
from deepmimic.general.options import GeneralOptions
from deepmimic.general.scoring import failures
from deepmimic.general.teaching import taught
from deepmimic.models.model_file import SavedModel, load_model, save_model
from deepmimic.models.run_folder import LATEST_MODEL
from deepmimic.runtime.inputs.height_scan import STEPS
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING, GENERAL_CODINGS
from deepmimic.training.api import run_training
from deepmimic.training.logs import Row
from deepmimic.training.monitor import Monitor
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.communicator import usable_cores
from deepmimic.util.errors import InputError, say
from deepmimic.util.files import read_text
from deepmimic.util.options import fields_of
from deepmimic.util.protection import protecting_inputs, release
from deepmimic.util.resources import DATA, portable_name, shown

SAMPLES_PER_SEARCH = 500_000  # So that search takes under a tenth of the time.
ENVS_PER_WORKER, LEAST_ENVS = 128, 1024
CODINGS = {"observation_coding": ANY_BODY_CODING, "height_scan": STEPS}


class _RoundMonitor(Monitor):
    """Stops the run at the end of a round, which is no news to the user."""

    def __init__(self, samples: int) -> None:
        super().__init__()
        self._samples = samples

    def report(self, row: Row, progress: float, seconds_left: float, last: bool) -> None:
        super().report(row, progress, seconds_left, last)
        if row["Samples"] >= self._samples:
            self.stop.set()

    def say(self, message: str, last: bool = False) -> None:
        pass


def _has_plain_inputs(model: SavedModel) -> bool:
    """Whether they are the first of today's, and so can be added to."""
    coding, scan = (model.settings.get(key) or "none" for key in CODINGS)
    scans = ("none", STEPS) if coding == ANY_BODY_CODING else ("none",)
    further = model.record.get("goal") or model.record.get("observations")
    return coding in GENERAL_CODINGS and scan in scans and not further


class _Training:
    def __init__(self, options: GeneralOptions, command: str) -> None:
        self._options, self._command, self._folder = (
            options,
            command,
            options.output_path.resolve(),
        )
        self.workers = options.num_workers or usable_cores()
        self._latest, start = self._folder / RUN / LATEST_MODEL, options.model_files
        agent = options.agent_files or DATA / "agents" / (
            "any_body.txt" if start else "general.txt"
        )
        self._flags = {
            "motion_file": STAND, "agent_files": agent, "engine": "vector", **CODINGS,
            "num_envs": max(ENVS_PER_WORKER * self.workers, LEAST_ENVS), "num_workers": self.workers,
            "max_samples": options.max_samples, "rand_seed": options.rand_seed,
            "output_path": self._folder / RUN,
        }  # fmt: skip
        self._credits = read_text(options.credits) if options.credits else ""
        self._start = load_model(start) if start else None
        if self._start and not _has_plain_inputs(self._start):
            problem = f"must be a general policy with no further inputs, and {start} is not"
            raise options.error("model_files", problem)
        self._problem = clip_problem(resolve(Purpose.TRAIN, self._arguments()))

    def _arguments(self, **flags: Any) -> Arguments:
        return from_values(self._flags | flags, "deepmimic general")

    @property
    def samples(self) -> int:
        return int(load_model(self._latest).record["samples"]) if self._latest.exists() else 0

    def model(self) -> Path | None:
        """The policy so far, if there is one."""
        if self._latest.exists():
            return self._latest
        if not (start := self._start):
            return None
        agent, path = self._problem.config.agent, self._folder / START
        assert agent
        widths = agent.actor.layers, agent.critic.layers
        policy = grown(start.policy, self._problem.spec(), *widths, self._options.rand_seed)
        release(path)
        save_model(
            replace(start, policy=policy, settings=start.settings | CODINGS, training={}), path
        )
        return path

    def train(self, excerpts: list[Excerpt]) -> bool:
        """One round. Returns whether the user stopped it."""
        release(listed := self._folder / EXCERPTS)
        write_excerpts(excerpts, listed)
        length = self._options.round_samples
        monitor = _RoundMonitor((self.samples // length + 1) * length)
        start = self._folder / START if self._start and not self._latest.exists() else None
        arguments = self._arguments(excerpts=listed, model_files=start, resume=True)
        run_training(arguments, time.time(), monitor)
        return monitor.signal is not None

    def publish(self, scores: dict[str, float]) -> Path:
        """Without the optimizer or the takes. Given no clip, the policy stands."""
        model, path = load_model(self._latest), self._folder / POLICY
        local = {"model_files", *fields_of(MixtureSettings)}
        settings = {key: value for key, value in model.settings.items() if key not in local}
        settings["motion_file"] = portable_name(STAND, path.parent)
        earlier = self._start.record if self._start else {}
        credits = dict.fromkeys(filter(None, [earlier.get("credits"), self._credits]))
        record = {
            "bodies": model.record["bodies"],
            "goal": None,
            "samples": earlier.get("samples", 0) + model.record["samples"],
            "commands": [*earlier.get("commands", []), self._command],
            "agents": [*earlier.get("agents", []), model.agent],
            "seed": settings["rand_seed"],
            "kept_back": scores,
            "credits": "\n".join(credits),
        }
        save_model(replace(model, settings=settings, record=record, training={}, clips=None), path)
        return path


@protecting_inputs()
def train_general(places: Sequence[Path], options: GeneralOptions, words: Sequence[str]) -> bool:
    """`words` are the command's, for the policy's record. Returns whether it was stopped early."""
    (taught_takes, kept_takes), described = (
        split_takes(places, options.leave_out),
        descriptions(options.index),
    )
    training = _Training(options, shareable_command(shlex.join(["deepmimic", "general", *words])))
    claim(folder := options.output_path.resolve())
    workers = training.workers
    stored = dict(import_takes(taught_takes + kept_takes, folder / TAKES, workers))
    kept = [whole(stored.pop(take)) for take in kept_takes if take in stored]
    if not stored:
        raise InputError(f"{places[0]}: none of the takes to train on could be imported")
    excerpts = take_excerpts(stored, described) + own_excerpts(folder / MADE)
    searches = 1 + min(options.round_samples, options.max_samples) // SAMPLES_PER_SEARCH
    while True:
        model, samples, weighted = training.model(), training.samples, excerpts
        scores = kept_back_scores(model, kept, samples) if model else {}
        if samples:
            say(f"Wrote {shown(training.publish(scores))}")
        if samples >= options.max_samples:
            return False
        if model:
            failed = failures(model, excerpts)
            weighted, left_out = taught(excerpts, failed, folder / FOUND, workers, searches)
            say(
                f"It fails {len(failed)} of {len(excerpts)} excerpts to train on. "
                f"{left_out} of those are left out, as search cannot do them either."
            )
        if training.train(weighted):
            say(
                f"Stopped, and wrote {shown(training.publish({}))}. The same command goes on from here."
            )
            return True

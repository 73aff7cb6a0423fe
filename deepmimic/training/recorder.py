"""Everything that rank 0 writes during a run."""

import json
import math
import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.config.resolve import TrainingRequest
from deepmimic.models.model_file import LATEST_MODEL, PREVIOUS_MODEL, Model, save_model
from deepmimic.training import folder
from deepmimic.training.logs import Logs, Row
from deepmimic.util.files import replacing, write_text


def _argument_lines(values: dict[str, object]) -> str:
    def quoted(value: object) -> str:
        word = str(value)
        return word if shlex.quote(word) == word else f"'{word}'" if '"' in word else f'"{word}"'

    listed = {key: value if isinstance(value, tuple) else (value,) for key, value in values.items()}
    return "".join(
        " ".join([f"--{key}", *map(quoted, words)]) + "\n" for key, words in listed.items()
    )


class Recorder:
    def __init__(self, request: TrainingRequest, agent: RLAgent, command: str) -> None:
        self._settings, self._agent = request.settings, agent
        self._folder = request.settings.output_path
        earlier = request.earlier_record()
        self.record = {
            **earlier,
            **request.identity(),
            "commands": [*earlier.get("commands", []), command],
        }
        if request.model and not request.resuming:
            parent = request.model.record
            self.record["fine_tuned_from"] = {
                key: parent.get(key) for key in ("commands", "samples")
            }
        self.record["seed"] = request.settings.rand_seed
        self._model = Model(
            agent.policy, request.settings.saved(), request.agent.content, self.record
        )

        if request.imported:
            self._model.clip = request.imported[0]
            self._model.settings.pop("motion_file", None)

        write_text(self._folder / folder.AGENT, json.dumps(request.agent.content, indent=2) + "\n")
        settings = {
            **request.settings.saved(),
            "agent_files": os.path.abspath(self._folder / folder.AGENT),
        }
        write_text(self._folder / folder.SETTINGS, _argument_lines(settings))
        self.logs = Logs(self._folder, agent.iteration)

    @property
    def latest(self) -> Path:
        return self._folder / LATEST_MODEL

    def save_tested(self, tests: Row, seconds: float) -> None:
        """Keep a numbered model, and the best one so far."""
        self.record |= {"samples": self._agent.samples, "seconds": seconds, "tests": tests}
        batch = self._agent.latest_batch
        tables = {"Observations": batch.observations, "Actions": batch.steps["action"]}
        self.logs.histograms.write_histograms(self._agent.samples, tables)
        if self._settings.int_output_path:
            save_model(
                self._model,
                folder.numbered_model(self._settings.int_output_path, self._agent.iteration - 1),
            )
        # Without tests, the latest counts as the best.
        score = tests.get("Test_Score", math.inf)
        if score >= self.record.get("best_score", -math.inf):
            self.record |= {"best_score": score} if tests else {}
            save_model(self._model, self._folder / folder.BEST_MODEL)

    def save_checkpoint(self, seconds: float) -> None:
        self.record |= {"samples": self._agent.samples, "seconds": seconds}
        if self.latest.exists():
            # A copy, so that there is never a moment without a latest.
            with replacing(self._folder / PREVIOUS_MODEL) as scratch:
                shutil.copyfile(self.latest, scratch)
        save_model(replace(self._model, training=self._agent.to_arrays()), self.latest)

    def draw_curve(self) -> None:
        from deepmimic.training.curves import plot_runs

        if self._agent.iteration and (self._folder / folder.PROGRESS).exists():
            plot_runs([self._folder], self._folder / folder.CURVE)

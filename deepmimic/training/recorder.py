"""Everything that rank 0 writes during a run."""

import json
import math
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.config.saving import shareable_agent, shareable_command, to_json
from deepmimic.models.model_file import SavedModel, save_model
from deepmimic.models.run_folder import (
    AGENT,
    BEST_MODEL,
    CLIPS,
    LATEST_MODEL,
    MAPPING,
    PREVIOUS_MODEL,
    SETTINGS,
    numbered_model,
)
from deepmimic.runtime.stored_inputs import clip_arrays
from deepmimic.training.job import Job
from deepmimic.training.logs import Logs, Row
from deepmimic.util.arguments import argument_lines, from_values
from deepmimic.util.files import MEGABYTE, read_bytes, replacing, write_archive, write_text
from deepmimic.util.protection import release
from deepmimic.util.resources import HERE, location

MAX_FRAMES_IN_MODEL = 20_000  # 7 MB of the humanoid's, in every checkpoint.


def _shareable(commands: Any) -> list[str]:
    """Earlier models may have recorded theirs in full."""
    return [shareable_command(str(command)) for command in commands or ()]


class Recorder:
    def __init__(self, job: Job, agent: RLAgent, moves: Mapping[Path, Path]) -> None:
        """`moves` says where the files of the folder's earlier run have gone."""
        config, earlier = job.config, job.resumed.record if job.resumed else {}
        self._agent, self._folder, self._numbered = (
            agent,
            config.run.output_path,
            config.run.int_output_path,
        )
        self._values = config.values()
        if config.model and config.model.path and not job.resumed:
            parent = config.model.path.resolve()
            self._values["model_files"] = moves.get(parent, parent)
            lineage = {key: config.model.record.get(key) for key in ("commands", "samples", "run")}
            earlier = {"fine_tuned_from": lineage}
        if mapping := config.inputs.mapping:
            # The run keeps a copy, as it does of the agent file.
            content = read_bytes(moves.get(mapping.resolve(), mapping), MEGABYTE)
            release(self._folder / MAPPING)
            with replacing(self._folder / MAPPING) as scratch:
                scratch.write_bytes(content)
            self._values["mapping"] = self._folder / MAPPING
        if config.run.num_workers > 1:
            self._values["num_workers"] = agent.communicator.size
        self.record = {
            "run": uuid.uuid4().hex,
            **earlier,
            **job.python_parts,
            "commands": _shareable([*earlier.get("commands", []), job.command]),
            "seed": config.run.rand_seed,
            "location": location(self._folder),
        }
        if parent_record := earlier.get("fine_tuned_from"):
            commands = _shareable(parent_record.get("commands"))
            self.record["fine_tuned_from"] = parent_record | {"commands": commands}
        agent_content = shareable_agent(job.agent.content)
        self._model = job.problem.stored_in(
            SavedModel(agent.plain_policy, {}, agent_content, self.record, physics=config.physics)
        )

        settings = {
            **to_json(self._values, self._folder, self._folder),
            "agent_files": f"{HERE}/{AGENT}",
        }
        write_text(self._folder / SETTINGS, argument_lines(from_values(settings, "")))
        write_text(self._folder / AGENT, json.dumps(agent_content, indent=2) + "\n")
        if (clips := self._model.clips) and sum(
            len(clip.times) for clip in clips
        ) > MAX_FRAMES_IN_MODEL:
            self._model.clips_file = self._folder / CLIPS
            write_archive(self._model.clips_file, clip_arrays(clips))
        self.logs = Logs(self._folder, agent.iteration)

    def _save(self, path: Path, training: dict[str, Any] | None = None) -> None:
        release(path)
        settings = to_json(self._values, self._folder, path.parent)
        model = replace(self._model, policy=self._agent.plain_policy, settings=settings)
        save_model(replace(model, training=training or {}), path)

    @property
    def latest(self) -> Path:
        return self._folder / LATEST_MODEL

    def save_tested(self, tests: Row, seconds: float) -> None:
        """Keep a numbered model, and the best one so far."""
        self.record |= {"samples": self._agent.samples, "seconds": seconds, "tests": tests}
        batch = self._agent.latest_batch
        tables = {"Observations": batch.observations, "Actions": batch.steps["action"]}
        self.logs.histograms.write_histograms(self._agent.samples, tables)
        if self._numbered:
            self._save(numbered_model(self._numbered, self._agent.iteration - 1))
        # Without tests, the latest counts as the best.
        score = tests.get("Test_Score", math.inf)
        if score >= self.record.get("best_score", -math.inf):
            self.record |= {"best_score": score} if tests else {}
            self._save(self._folder / BEST_MODEL)

    def save_checkpoint(self, seconds: float) -> None:
        """`seconds` is the run's time so far."""
        self.record |= {"samples": self._agent.samples, "seconds": seconds}
        if self.latest.exists():
            # A copy, so that there is never a moment without a latest.
            with replacing(self._folder / PREVIOUS_MODEL) as scratch:
                shutil.copyfile(self.latest, scratch)
        self._save(self.latest, self._agent.to_arrays())

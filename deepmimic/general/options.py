"""The flags of `deepmimic general`."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.util.options import Group, destination, existing, number, option


@dataclass(frozen=True)
class GeneralOptions(Group):
    output_path: Path = option(
        Path("output_general"), destination, "folder for the policy and the run (output_general)"
    )
    max_samples: int = option(40_000_000, number(1, 1e15, True), "how long to train (40 million)")
    num_workers: int | None = option(None, number(1, 4096, True), "processes (all cores)")
    model_files: Path | None = option(
        GENERAL_POLICY,
        existing("policies"),
        "the general policy to extend, or none (the shipped one)",
    )
    leave_out: Path | None = option(
        None,
        existing("motions"),
        "file with the names of the takes to keep back, one a line (every tenth)",
    )
    index: Path | None = option(
        None,
        existing("motions"),
        "table of `name` and `description`, which tell kinds of take apart",
    )
    credits: Path | None = option(None, existing("motions"), "text for the policy to carry")
    agent_files: Path | None = option(
        None, existing("agents"), "agent file (any_body.txt, or general.txt from scratch)"
    )
    round_samples: int = option(
        20_000_000, number(1, 1e15, True), "samples between two scores and searches (20 million)"
    )
    rand_seed: int = option(0, number(0, 2**53, True), "seed (0)")

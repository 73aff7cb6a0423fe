"""The flags of `deepmimic general`."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.util.options import Group, destination, existing, number, option


@dataclass(frozen=True)
class GeneralOptions(Group):
    HEADING = "The training"

    output_path: Path = option(
        Path("output_general"),
        destination,
        "The folder for the policy and its run (default: output_general).",
    )
    max_samples: int = option(
        40_000_000, number(1, 1e15, True), "How long to train, in samples (default: 40 million)."
    )
    num_workers: int | None = option(
        None,
        number(1, 4096, True),
        "How many processes train together (default: one for each core).",
    )
    model_files: Path | None = option(
        GENERAL_POLICY,
        existing("policies"),
        "The general policy to go on from, or none to start from scratch (default: the shipped one).",
    )
    leave_out: Path | None = option(
        None,
        existing("motions"),
        "A file that names the takes to keep back for scoring, one on each line (default: every tenth).",
    )
    index: Path | None = option(
        None,
        existing("motions"),
        "A table with each take's name and description, which help to tell kinds of motion apart.",
    )
    credits: Path | None = option(
        None, existing("motions"), "A text file of credits for the policy to carry."
    )
    agent_files: Path | None = option(
        None,
        existing("agents"),
        "A file with the learning algorithm's settings (default: any_body.txt, or general.txt from scratch).",
    )
    round_samples: int = option(
        20_000_000,
        number(1, 1e15, True),
        "Samples in each round. The policy is scored between rounds (default: 20 million).",
    )
    rand_seed: int = option(
        0, number(0, 2**53, True), "The seed of all random choices (default: 0)."
    )

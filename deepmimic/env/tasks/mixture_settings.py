"""The keys of training on a clip store, over many bodies and grounds."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.util.options import Group, existing, number, option


@dataclass(frozen=True)
class MixtureSettings(Group):
    HEADING = "Training a general policy"

    excerpts: Path | None = option(
        None,
        existing("motions"),
        "The list of excerpts to train on, which the general command writes.",
    )
    other_body_share: float = option(
        0.55,
        number(0, 1),
        "With --excerpts, the share of episodes on a random body (default: 0.55).",
    )
    terrain_share: float = option(
        0.3,
        number(0, 1),
        "With --excerpts, the share of episodes on slopes, bumps and stairs (default: 0.3).",
    )
    hit_share: float = option(
        0.25,
        number(0, 1),
        "With --excerpts, the share of episodes with hits and weak limbs (default: 0.25).",
    )

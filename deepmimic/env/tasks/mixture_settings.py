"""The keys of training on a clip store, over many bodies and grounds."""

from dataclasses import dataclass
from pathlib import Path

from deepmimic.util.options import Group, existing, number, option


@dataclass(frozen=True)
class MixtureSettings(Group):
    excerpts: Path | None = option(
        None, existing("motions"), "list of excerpts to train on, as `deepmimic general` writes it"
    )
    other_body_share: float = option(
        0.55, number(0, 1), "with that: share of episodes on a random body (0.55)"
    )
    terrain_share: float = option(0.3, number(0, 1), "share on slopes, bumps and stairs (0.3)")
    hit_share: float = option(0.25, number(0, 1), "share with hits and weak limbs (0.25)")

"""The rules that start and end episodes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import permitted_contacts
from deepmimic.anim.motion import Motion
from deepmimic.util.arrays import Array
from deepmimic.util.options import Group, Mark, boolean, choice, number, option, several

_ENDLESS = 2**40
_SECONDS = number(0.001)
TEST_SECONDS = 20.0  # Unless the time limits or a goal say otherwise.


@dataclass(frozen=True)
class EpisodeSettings(Group):
    HEADING = "How episodes start and end"

    fall_contact_bodies: tuple[int, ...] | None = option(
        None,
        several(number(whole=True)),
        "The ids of the bodies that must not touch the ground (default: those that the clip keeps off it).",
        Mark.CLIP,
    )
    enable_char_contact_fall: bool = option(
        True, boolean, "false lets every body touch the ground.", Mark.CLIP
    )
    enable_root_rot_fail: bool = option(
        False,
        boolean,
        "Count it as a fall when the root is turned 90 degrees from the clip's.",
        Mark.CLIP,
    )
    enable_rand_rot_reset: bool = option(
        False, boolean, "Start each episode facing a random way.", Mark.REPLAY
    )
    random_starts: bool = option(
        True, boolean, "false starts each training episode at the clip's first frame."
    )
    early_termination: bool = option(
        True, boolean, "false lets a training episode go on after a fall."
    )
    max_body_gap: float = option(
        math.inf,
        number(0.001),
        "End a training episode when a body is this many metres from the clip's.",
    )
    max_path_gap: float = option(
        math.inf,
        number(0.001),
        "End a training episode when the root is this many metres from the clip's path. "
        "It needs a larger --max_drift.",
    )
    retry_share: float = option(
        0.0,
        number(0, 0.99),
        "The share of early falls after which the episode starts again from the same place.",
    )
    revisit_share: float = option(
        0.2,
        number(0, 0.99),
        "The share of other episodes that start just before a recent fall. "
        "It needs --retry_share, and a robot or over 10 s of clips (default: 0.2).",
    )
    reward_clip_end: bool = option(
        True,
        boolean,
        "false treats the clip's end as a time limit and not as a success, for a policy that is not told "
        "the phase.",
    )
    hold_end_frame: float = option(
        0.0, number(0, 1e6), "Seconds for which to hold the last pose of a clip that does not loop."
    )
    time_lim_min: float | None = option(
        None,
        _SECONDS,
        "The shortest time limit of an episode, in seconds, when training begins.",
        Mark.TIMING,
    )
    time_lim_max: float | None = option(
        None, _SECONDS, "The longest time limit when training begins.", Mark.TIMING
    )
    time_lim_exp: float | None = option(
        None,
        _SECONDS,
        "Under --timer_type exp, the mean time added to the shortest limit when training begins.",
        Mark.TIMING,
    )
    time_end_lim_min: float | None = option(
        None, _SECONDS, "The shortest time limit late in training.", Mark.TIMING
    )
    time_end_lim_max: float | None = option(
        None,
        _SECONDS,
        "The longest time limit late in training, which is also the length of a test episode.",
        Mark.TIMING,
    )
    time_end_lim_exp: float | None = option(
        None,
        _SECONDS,
        "Under --timer_type exp, the mean time added to the shortest limit late in training.",
        Mark.TIMING,
    )
    anneal_samples: int = option(
        0,
        number(0, 1e15, True),
        "Samples over which the early limits change into the late ones (default: the whole budget).",
        Mark.TIMING,
    )
    timer_type: str = option(
        "uniform",
        choice(["uniform", "exp"]),
        "How each episode's limit is drawn: uniform, or exp for an exponential (default: uniform).",
        Mark.TIMING,
    )

    def limits(self) -> "TimeLimits":
        """A bound that is not given is the other one, or else that of the run's other end."""

        def triple(prefix: str, fallback: tuple[float, float, float]) -> tuple[float, float, float]:
            shortest, longest = self.span(f"{prefix}_min", f"{prefix}_max")
            mean = getattr(self, f"{prefix}_exp") or fallback[2]
            return shortest or longest or fallback[0], longest or shortest or fallback[1], mean

        early = triple("time_lim", triple("time_end_lim", TimeLimits.early))
        return TimeLimits(
            early, triple("time_end_lim", early), self.anneal_samples, self.timer_type == "exp"
        )

    def fall_bodies(self, character: Character, motions: list[Motion]) -> tuple[int, ...]:
        """The ids of the bodies that must not touch the ground."""
        listed = self.ids("fall_contact_bodies", len(character.bodies))
        if listed is None:
            kept_up = ~permitted_contacts(character, motions)
            listed = tuple(
                np.flatnonzero(kept_up & [body.falls for body in character.bodies]).tolist()
            )
        return listed if self.enable_char_contact_fall else ()


@dataclass(frozen=True)
class TimeLimits:
    """Episode lengths in seconds: (shortest, longest, mean of the exponential draw)."""

    early: tuple[float, float, float] = (math.inf, math.inf, 1.0)
    late: tuple[float, float, float] = (math.inf, math.inf, 1.0)
    anneal_samples: int = 0  # 0 spans the run's budget.
    exponential: bool = False

    def draw(self, count: int, samples: int, progress: float, random: np.random.Generator) -> Array:
        """(count,) seconds, for a run that has taken `samples` and spent the share `progress` of its budget."""
        blend = min(samples / self.anneal_samples if self.anneal_samples else progress, 1.0) ** 4
        shortest, longest, mean = (
            (1 - blend) * min(early, _ENDLESS) + blend * min(late, _ENDLESS)
            for early, late in zip(self.early, self.late, strict=True)
        )
        if self.exponential:
            return np.minimum(shortest + random.exponential(mean, count), longest)
        return random.uniform(shortest, longest, count)


class EpisodeRules(NamedTuple):
    """The settings, and what follows from them for one character, motion and use."""

    settings: EpisodeSettings
    fall_bodies: tuple[int, ...]
    limits: TimeLimits
    test_seconds: float
    follows_clip: bool
    has_leads: bool = False  # Whether each clip starts and ends standing at rest.


def to_steps(seconds: Array, rate: int) -> Array:
    """Whole actions at `rate` a second, and at least one."""
    steps = np.minimum(seconds, _ENDLESS) * rate
    return np.maximum(np.floor(steps + 1e-6), 1).astype(np.int64)

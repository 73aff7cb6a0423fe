"""Building tasks and environments from a request, and checking that its parts fit together."""

import math

from deepmimic.agents.policy import Policy
from deepmimic.anim.library import build_library
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.engines.engine import Engine
from deepmimic.env.tasks.actions import ACTION_CODINGS
from deepmimic.env.tasks.episodes import EpisodeRules, TimeLimits
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.observations import ObservationCoding
from deepmimic.env.tasks.reference import Reference
from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.records import EnvSpec
from deepmimic.request import Request
from deepmimic.util.errors import InputError


def _fall_bodies(request: Request) -> tuple[int, ...]:
    listed, bodies = request.settings.fall_contact_bodies, request.character.bodies
    if listed is None:
        listed = tuple(index for index, body in enumerate(bodies) if body.falls)
    elif max(listed, default=0) >= len(bodies):
        raise request.error(
            "fall_contact_bodies",
            f"names body {max(listed)}, but the ids run from 0 to {len(bodies) - 1}",
        )
    return listed if request.settings.enable_char_contact_fall else ()


def _time_limits(request: Request) -> TimeLimits:
    def triple(prefix: str, fallback: tuple[float, float, float]) -> tuple[float, float, float]:
        shortest, longest, mean = (
            getattr(request.settings, f"{prefix}_{end}") for end in ("min", "max", "exp")
        )
        if shortest and longest and shortest > longest:
            raise request.error(f"{prefix}_min", f"is above --{prefix}_max ({longest:g})")
        return (
            shortest or longest or fallback[0],
            longest or shortest or fallback[1],
            mean or fallback[2],
        )

    early = triple("time_lim", triple("time_end_lim", TimeLimits.early))
    settings = request.settings
    return TimeLimits(
        early, triple("time_end_lim", early), settings.anneal_samples, settings.timer_type == "exp"
    )


def build_task(request: Request, size: int, test_seconds: float | None = None) -> ImitationTask:
    settings, character = request.settings, request.character
    if len(settings.reward_weights) != len(REWARD_TERMS) or not any(settings.reward_weights):
        raise request.error(
            "reward_weights",
            f"takes one weight for each of {', '.join(REWARD_TERMS)}, not all zero",
        )
    limits = _time_limits(request)
    rules = EpisodeRules(
        fall_bodies=_fall_bodies(request),
        limits=limits,
        test_seconds=test_seconds
        or (limits.late[1] if limits.late[1] < math.inf else EpisodeRules.test_seconds),
        hold_end=settings.hold_end_frame,
        max_body_gap=settings.max_body_gap,
        root_rotation_fails=settings.enable_root_rot_fail,
        random_heading=settings.enable_rand_rot_reset,
    )
    library = build_library(character, request.motions)
    return ImitationTask(
        character,
        Reference(
            character, library, size, settings.sync_char_root_pos, settings.sync_char_root_rot
        ),
        ObservationCoding(settings.observation_coding, character),
        ACTION_CODINGS[settings.action_coding](character),
        rules,
        settings.reward_weights,
    )


def build_engine(request: Request, size: int) -> Engine:
    if request.settings.engine == "vector":
        from deepmimic.env.engines.vector.engine import VectorEngine

        return VectorEngine(request.character, size)
    from deepmimic.env.engines.bullet import BulletEngine

    return BulletEngine(request.character, size)


def build_env(request: Request, size: int, test_seconds: float | None = None) -> BatchEnv:
    task = build_task(request, size, test_seconds)
    return BatchEnv(build_engine(request, size), task)


def fitted_policy(request: Request, spec: EnvSpec, any_clip: bool = False) -> Policy:
    """The request's policy, once it is known to suit the character and the clip."""
    assert request.model is not None
    model, identity = request.model, request.identity()
    widths, wanted = model.policy.actor.widths, (len(spec.observation.mean), len(spec.action.mean))
    if (widths[0], widths[-1]) != wanted:
        raise InputError(
            f"{model.path}: has {widths[0]} inputs and {widths[-1]} outputs, but "
            f"{request.character.name} needs {wanted[0]} and {wanted[1]}"
        )
    if model.record.get("bodies", identity["bodies"]) != identity["bodies"]:
        raise InputError(
            f"{model.path}: was trained for a character with other bodies than {request.character.name}"
        )
    if not any_clip and model.record.get("clips", identity["clips"]) != identity["clips"]:
        raise InputError(
            f"{model.path}: was trained on {model.settings.get('motion_file')}, and the frames of "
            f"{request.settings.motion_file} differ. Name that clip, or fine-tune with `deepmimic train`."
        )
    return model.policy

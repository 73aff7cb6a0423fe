"""Building tasks and environments from a request, and checking that its parts fit together."""

import math
from dataclasses import replace

from deepmimic.agents.initial_policy import widened
from deepmimic.agents.policy import Policy
from deepmimic.anim.ground_contact import permitted_contacts
from deepmimic.anim.library import build_library
from deepmimic.assembly.assets import Request
from deepmimic.config.schema import AMP_SCENES
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.engines.engine import Engine
from deepmimic.env.tasks.actions import ACTION_CODINGS
from deepmimic.env.tasks.episodes import EpisodeRules, TimeLimits
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm, make_goal
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.observations import ObservationCoding
from deepmimic.env.tasks.pushes import RandomPushes
from deepmimic.env.tasks.reference import Reference
from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.errors import InputError


def _body_ids(request: Request, key: str) -> tuple[int, ...] | None:
    listed, count = getattr(request.settings, key), len(request.character.bodies)
    if listed and max(listed) >= count:
        raise request.error(key, f"names body {max(listed)}, but the ids run from 0 to {count - 1}")
    return listed


def _fall_bodies(request: Request) -> tuple[int, ...]:
    listed = _body_ids(request, "fall_contact_bodies")
    if listed is None:
        permitted = permitted_contacts(request.character, request.motions)
        bodies = request.character.bodies
        listed = tuple(
            index for index, body in enumerate(bodies) if body.falls and not permitted[index]
        )
    return listed if request.settings.enable_char_contact_fall else ()


def _range(request: Request, least: str, most: str) -> tuple[float, float]:
    low, high = getattr(request.settings, least), getattr(request.settings, most)
    if low and high is not None and low > high:
        raise request.error(least, f"is above --{most} ({high:g})")
    return low, high


def _pushes(request: Request, size: int) -> RandomPushes | None:
    if not request.settings.enable_rand_perturbs:
        return None
    return RandomPushes(
        size,
        _body_ids(request, "perturb_part_ids") or range(len(request.character.bodies)),
        _range(request, "perturb_time_min", "perturb_time_max"),
        _range(request, "min_pertrub_duration", "max_perturb_duration"),
        _range(request, "min_perturb", "max_perturb"),
    )


def _time_limits(request: Request) -> TimeLimits:
    def triple(prefix: str, fallback: tuple[float, float, float]) -> tuple[float, float, float]:
        shortest, longest = _range(request, f"{prefix}_min", f"{prefix}_max")
        mean = getattr(request.settings, f"{prefix}_exp")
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
    limits, follows = _time_limits(request), settings.scene not in AMP_SCENES
    if not follows and (
        settings.observation_coding != "bodies-v1" or settings.action_coding == "offset-v1"
    ):
        raise request.error(
            "scene",
            "has no reference, so it needs bodies-v1 observations and actions other than offset-v1",
        )
    rules = EpisodeRules(
        fall_bodies=_fall_bodies(request),
        limits=limits,
        test_seconds=test_seconds
        or (limits.late[1] if limits.late[1] < math.inf else EpisodeRules.test_seconds),
        retry_share=settings.retry_share,
        hold_end=settings.hold_end_frame,
        max_body_gap=settings.max_body_gap,
        root_rotation_fails=settings.enable_root_rot_fail,
        random_heading=settings.enable_rand_rot_reset,
        follows_clip=follows,
    )
    library = build_library(character, request.motions)

    def direct(characters: Characters) -> GoalTerm:
        # Under AMP the environment pays for the goal alone, and the agent adds the style.
        return GoalTerm(
            make_goal(characters, settings), settings.goal_weight if follows else 1.0, follows
        )

    task = ImitationTask(
        character,
        Reference(
            character, library, size, settings.sync_char_root_pos, settings.sync_char_root_rot
        ),
        ObservationCoding(settings.observation_coding, character),
        ACTION_CODINGS[settings.action_coding](character, library),
        rules,
        settings.reward_weights,
        _pushes(request, size),
        direct if settings.goal else None,
    )
    if task.goal_term and task.goal_term.goal.trial_seconds and not test_seconds:
        task.rules = replace(rules, test_seconds=task.goal_term.goal.trial_seconds)
    return task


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
    """The request's policy, once it is known to suit the environment, or the character and the clip."""
    assert request.model is not None
    model, identity = request.model, request.identity()
    policy, env = model.policy, request.settings.env
    goal = identity.get("goal")
    if (
        goal
        and not model.record.get("goal")
        and policy.feature_count == len(spec.observation.mean) - spec.observation.goal_size
    ):
        policy = widened(policy, spec.observation)
    elif not env and model.record.get("goal", goal) != goal:
        raise InputError(
            f"{model.path}: was trained with the goal {model.record['goal']}, not {goal}"
        )
    own = policy.feature_count, len(policy.noise_shares)
    wanted = len(spec.observation.mean), spec.action.choices or len(spec.action.mean)
    if own != wanted or (policy.output == "categorical") != bool(spec.action.choices):
        raise InputError(
            f"{model.path}: has {own[0]} inputs and {own[1]} outputs, but "
            f"{env or request.character.name} needs {wanted[0]} and {wanted[1]}"
            + ", as a choice"
            * bool(spec.action.choices)
        )
    if env:
        return policy  # Environments of one shape are often variants, and worth trying.
    if "env" in model.record:
        raise InputError(f"{model.path}: was trained on {model.record['env']}. Use --env.")
    if model.record.get("bodies", identity["bodies"]) != identity["bodies"]:
        raise InputError(
            f"{model.path}: was trained for a character with other bodies than {request.character.name}"
        )
    if not any_clip and model.record.get("clips", identity["clips"]) != identity["clips"]:
        raise InputError(
            f"{model.path}: was trained on {model.settings.get('motion_file')}, and the frames of "
            f"{request.settings.motion_file} differ. Name that clip, or fine-tune with `deepmimic train`."
        )
    return policy

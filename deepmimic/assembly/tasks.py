"""Putting the imitation task together from its parts, each with its own settings."""

import math
from dataclasses import replace
from functools import partial

from deepmimic.anim.kinematics import empty_state
from deepmimic.assembly.assets import Assets
from deepmimic.assembly.grounds import bodies_on_props, build_surroundings
from deepmimic.assembly.robots import robot_parts
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.episodes import TEST_SECONDS, EpisodeRules
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm, make_goal
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.mirroring import find_mirrors
from deepmimic.env.tasks.pushes import RandomPushes
from deepmimic.env.tasks.reward_mix import RewardMix
from deepmimic.env.tasks.starts import Starts
from deepmimic.env.tasks.style import style_of
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.user_terms import UserTerms
from deepmimic.runtime.actions import ACTION_CODINGS
from deepmimic.runtime.inputs.observations import ObservationCoding


def _rules(config: Config, assets: Assets, test_seconds: float | None) -> EpisodeRules:
    """A replay is scored alike whatever limits its policy was trained with."""
    episodes, limits = config.episodes, config.episodes.limits()
    standard = config.purpose is Purpose.REPLAY or limits.late[1] == math.inf
    falling = episodes.fall_bodies(assets.character, assets.motions)
    if episodes.fall_contact_bodies is None:
        falling = tuple(sorted(set(falling) - bodies_on_props(config, assets)))
    return EpisodeRules(
        episodes,
        falling,
        limits,
        test_seconds or (TEST_SECONDS if standard else limits.late[1]),
        config.task.follows_clip,
    )


def build_task(
    config: Config,
    assets: Assets,
    size: int,
    test_seconds: float | None = None,
    pushes: bool = True,
    ground: Surroundings | None = None,
    own_terms: UserTerms | None = None,
) -> ImitationTask:
    """Without `pushes`, the engine's outside forces are left to the caller."""
    settings, physics, character, library = (
        config.task,
        config.physics,
        assets.character,
        assets.library,
    )
    follows = settings.follows_clip
    if not follows and (
        settings.observation_coding != "bodies-v1" or settings.action_coding == "offset-v1"
    ):
        raise settings.error(
            "scene",
            "has no reference, so it needs bodies-v1 observations and actions other than offset-v1",
        )
    state = empty_state(character, size)
    surroundings, reference = build_surroundings(config, assets, size, ground)
    goal_term = random_pushes = None
    if config.goal.goal:
        names = [motion.name for motion in assets.motions]
        goal = make_goal(Characters(character, state, reference, names), config.goal)
        # Under AMP the environment pays for the goal alone, and the agent adds the style.
        goal_term = GoalTerm(goal, config.goal.goal_weight if follows else 1.0, follows)
        test_seconds = test_seconds or goal.trial_seconds
    if pushes and config.pushes.enable_rand_perturbs:
        in_tests = config.purpose is Purpose.REPLAY
        random_pushes = RandomPushes(
            config.pushes, size, len(character.bodies), physics.actions_per_second, in_tests
        )
    rules, robot = _rules(config, assets, test_seconds), robot_parts(config, assets, size, pushes)
    coding = robot.observations or ObservationCoding(settings.observation_coding, character)
    actions = robot.actions or ACTION_CODINGS[settings.action_coding](
        character, library.poses, physics
    )
    starts = Starts(reference, rules, always_revisits=bool(character.robot))
    reward = RewardMix(settings, size, own_terms, goal_term, robot.reward)
    task = ImitationTask(
        character, state, physics, surroundings, reference, starts, rules, coding, actions, reward,
        random_pushes, goal_term, robot.randomizer,
    )  # fmt: skip
    if robot.actions:
        task.spec = replace(task.spec, smoothness_growth=robot.actions.smoothness_growth)
    if not isinstance(coding, ObservationCoding):
        return task
    if not follows:
        width = len(task.spec.observation.mean)
        task.spec = replace(task.spec, style=style_of(character, library, physics, coding, width))
    if (
        settings.is_general
        and settings.action_coding == "offset-v1"
        and not (goal_term or task.scan)
    ):
        task.spec = replace(task.spec, mirrors=partial(find_mirrors, character, coding))
    return task

"""Putting the imitation task together from its parts, each with its own settings."""

import math
from dataclasses import replace
from functools import partial

from deepmimic.anim.kinematics import empty_state
from deepmimic.assembly.assets import Assets
from deepmimic.assembly.codings import build_codings, check_codings
from deepmimic.assembly.grounds import bodies_on_props, build_surroundings
from deepmimic.assembly.rewards import build_rewards
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.company import read_object, read_partner
from deepmimic.env.tasks.endings import PROP_DRIFT_SHARE, Drop, GroundTouch, RootTurn, Straying
from deepmimic.env.tasks.episodes import TEST_SECONDS, EpisodeRules
from deepmimic.env.tasks.fused.task import FusedTask
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm, make_goal
from deepmimic.env.tasks.goals.velocity import Velocity
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.mirroring import joined_mirrors
from deepmimic.env.tasks.observations import ScannedHeights
from deepmimic.env.tasks.placing import LooseObjects, Partner
from deepmimic.env.tasks.pushes import RandomPushes, StartPushes
from deepmimic.env.tasks.randomizer import Randomizer
from deepmimic.env.tasks.starts import Starts
from deepmimic.env.tasks.step_record import StepLayout
from deepmimic.env.tasks.style import style_of
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.terms import Ending, Terms
from deepmimic.env.tasks.user_functions import ENDINGS, OBSERVATIONS, UserFunctions
from deepmimic.env.tasks.user_terms import UserEndings, UserObservations
from deepmimic.env.tasks.walking import TrueMotion
from deepmimic.runtime.falls import ASTRAY
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.runtime.inputs.robot_codings import ROBOT_ACTIONS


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
        config.has_leads,
    )


def _endings(
    rules: EpisodeRules, assets: Assets, surroundings: Surroundings, size: int
) -> list[Ending]:
    settings, on_terrain = rules.settings, bool(surroundings.terrain)
    endings: list[Ending] = [GroundTouch(rules.fall_bodies)]
    if rules.follows_clip:
        astray, path_gap = ASTRAY.scaled_for(assets.character), settings.max_path_gap
        if on_terrain and not surroundings.footing:
            path_gap = min(path_gap, PROP_DRIFT_SHARE * settings.max_body_gap)
        endings.append(Straying(size, settings.max_body_gap, astray, path_gap))
    if rules.follows_clip and settings.enable_root_rot_fail:
        endings.append(RootTurn())
    if on_terrain and surroundings.footing:
        endings.append(Drop())
    return endings


def _partner(
    config: Config, assets: Assets, size: int, surroundings: Surroundings
) -> tuple[Partner | None, tuple[int, ...]]:
    """Also gives the pair's clips, if they are named."""
    if not config.company.partner:
        return None, ()
    placement, clips = read_partner(config.company.partner)
    if max(clips, default=0) >= len(assets.motions):
        raise config.company.error(
            "partner", f"names clip {max(clips) + 1} of {len(assets.motions)}"
        )
    if assets.has_props or (config.goal.goal or "").lower() == "throw":
        raise config.company.error("partner", "cannot share props or a thrown ball")
    return Partner(assets.character, placement, size, surroundings), clips


def _randomizer(config: Config, assets: Assets, size: int, pushes: bool) -> Randomizer | None:
    settings = config.randomness.in_force()
    if not (settings.changes_anything or config.task.action_coding in ROBOT_ACTIONS):
        return None
    settings = settings if pushes else replace(settings, shove_speed=None)
    return Randomizer(
        settings,
        assets.character,
        config.physics,
        size,
        config.purpose is Purpose.REPLAY,
        config.has_leads or config.has_velocity_goal,
    )


def build_task(
    config: Config,
    assets: Assets,
    size: int,
    test_seconds: float | None = None,
    pushes: bool = True,
    ground: Surroundings | None = None,
    functions: UserFunctions | None = None,
    fused: bool = False,
    for_critic: bool = False,
) -> ImitationTask:
    """Without `pushes`, the engine's outside forces are left to the caller. A partner makes `size` even.

    A `fused` task is quicker, for a caller that reads only its observations, rewards and ends.
    With `for_critic`, observations end with what only a critic may see.
    """
    check_codings(config, assets)
    settings, physics, character = config.task, config.physics, assets.character
    size, follows = size + size % 2 if config.company.partner else size, settings.follows_clip
    state = empty_state(character, size)
    surroundings, reference = build_surroundings(config, assets, size, ground)
    partner, clips_in_turn = _partner(config, assets, size, surroundings)
    objects = LooseObjects(
        map(read_object, config.company.objects or ()), size, surroundings.ground
    )
    trees = {tree.character.name: tree for tree in objects.trees}
    goal_term = random_pushes = None
    if config.goal.goal:
        names = [motion.name for motion in assets.motions]
        goal = make_goal(Characters(character, state, reference, names, trees), config.goal)
        # Under AMP the environment pays for the goal alone, and the agent adds the style.
        goal_term = GoalTerm(goal, config.goal.goal_weight if follows else 1.0, follows)
        test_seconds = test_seconds or goal.trial_seconds
    if pushes and config.pushes.enable_rand_perturbs:
        in_tests = config.purpose is Purpose.REPLAY
        pushing = config.pushes, size, len(character.bodies), physics.actions_per_second
        at_starts = config.pushes.start_perturb_share and not in_tests
        random_pushes = StartPushes(*pushing) if at_starts else RandomPushes(*pushing, in_tests)
    rules, randomizer = (
        _rules(config, assets, test_seconds),
        _randomizer(config, assets, size, pushes),
    )
    codings = build_codings(config, assets, randomizer)
    scan = ScannedHeights(surroundings.scan) if surroundings.scan else None
    events = (
        surroundings.terrain,
        partner,
        random_pushes,
        randomizer,
        objects if trees else None,
        goal_term,
    )
    terms = Terms(
        [term for term in (codings.inputs, scan, goal_term) if term],
        build_rewards(settings, character, size, functions),
        _endings(rules, assets, surroundings, size),
        [event for event in events if event],
    )
    if functions and functions.names[OBSERVATIONS]:
        terms.observations.append(UserObservations(functions))
    if functions and functions.names[ENDINGS]:
        terms.endings.append(UserEndings(functions))
    if for_critic:
        terms.observations.extend(codings.for_critic)
        if goal_term and isinstance(goal_term.goal, Velocity):
            terms.observations.append(TrueMotion(goal_term.goal))
    # The fused kernels read the clips themselves, and know nothing of a gait's blend.
    task = (FusedTask if fused and follows and not settings.walks_by_command else ImitationTask)(
        StepLayout(character, tuple(trees), bool(partner)), state, physics, surroundings,
        Starts(reference, rules, settings.action_coding in ROBOT_ACTIONS, clips_in_turn),
        codings.actions, terms, bool(randomizer), bool(functions), bool(settings.speed_limits),
    )  # fmt: skip
    mirrors = partial(joined_mirrors, terms.observations, codings.action_mirror)
    task.spec = replace(task.spec, smoothness_growth=codings.smoothness_growth, mirrors=mirrors)
    if not follows:
        coding, width = (
            ObservationCoding(settings.observation_coding, character),
            len(task.spec.observation.mean),
        )
        task.spec = replace(
            task.spec, style=style_of(character, assets.library, physics, coding, width)
        )
    return task

"""The reward terms that the settings and the user ask for."""

from collections.abc import Sequence

from deepmimic.anim.character import Character
from deepmimic.env.tasks.fidelity import FIDELITY_TERMS, fidelity_terms
from deepmimic.env.tasks.motor_reward import MOTOR_TERMS, MotorReward
from deepmimic.env.tasks.reward import REWARD_TERMS, reward_terms
from deepmimic.env.tasks.reward_mix import Likeness
from deepmimic.env.tasks.robot_reward import ROBOT_TERMS, RobotReward
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.env.tasks.terms import Reward
from deepmimic.env.tasks.user_functions import REWARDS, UserFunctions
from deepmimic.env.tasks.user_terms import UserRewards
from deepmimic.env.tasks.walking import STEP_TERMS, StepReward
from deepmimic.runtime.inputs.robot_codings import ONBOARD


def build_rewards(
    settings: TaskSettings, character: Character, size: int, functions: UserFunctions | None
) -> list[Reward]:
    users = UserRewards(functions) if functions and functions.names[REWARDS] else None
    if users and not settings.follows_clip:
        raise settings.error(
            "scene", "has no reference, so it takes no `rewards`. Write a goal instead."
        )

    def weights(key: str, names: Sequence[str]) -> dict[str, float]:
        if len(given := getattr(settings, key)) != len(names):
            raise settings.error(key, f"takes one weight for each of {', '.join(names)}")
        if users and (taken := users.weights.keys() & set(names)):
            raise settings.error(key, f"has a term {min(taken)}, so give your own another name")
        return dict(zip(names, given, strict=True))

    rewards: list[Reward] = [Likeness(weights("reward_weights", REWARD_TERMS), reward_terms)]
    if settings.fidelity_weights:
        rewards.append(Likeness(weights("fidelity_weights", FIDELITY_TERMS), fidelity_terms))
    if settings.robot_weights:
        of_robot = weights("robot_weights", ROBOT_TERMS)
        # A robot that cannot know where it is would only be confused by being paid for it.
        if settings.observation_coding == ONBOARD:
            of_robot["anchor_position"] = 0.0
        rewards.append(RobotReward(character, size, of_robot))
    if settings.motor_weights:
        rewards.append(MotorReward(character, weights("motor_weights", MOTOR_TERMS)))
    if settings.step_weights:
        rewards.append(StepReward(character, weights("step_weights", STEP_TERMS)))
    rewards += [users] if users else []
    if not any(any(reward.weights.values()) for reward in rewards):
        problem = f"takes one weight for each of {', '.join(REWARD_TERMS)}, not all zero"
        raise settings.error("reward_weights", problem)
    return rewards

"""Checking that a model suits what it is to be used on, and the policy that a run starts from."""

from pathlib import Path

from deepmimic.agents.initial_policy import widened
from deepmimic.agents.policy import Policy
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import STORED, InputSettings, Purpose
from deepmimic.env.tasks.observations import GENERAL_CODING
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.models.model_file import Model
from deepmimic.models.stored_inputs import same_bodies
from deepmimic.util.errors import InputError, note


def check_shape(model: Model, policy: Policy, spec: EnvSpec, user: str) -> None:
    """`user` names the environment or the character."""
    own = policy.feature_count, len(policy.noise_shares)
    wanted = len(spec.observation.mean), spec.action.choices or len(spec.action.mean)
    if own != wanted or (policy.output == "categorical") != bool(spec.action.choices):
        raise InputError(
            f"{model.path}: has {own[0]} inputs and {own[1]} outputs, but {user} needs {wanted[0]} and {wanted[1]}"
            + ", as a choice" * bool(spec.action.choices)
        )


def with_goal(model: Model, spec: EnvSpec, goal: str | None) -> Policy:
    """The model's policy. One that has no goal yet gets the inputs for it."""
    policy, observation = model.policy, spec.observation
    if (
        goal
        and not model.record.get("goal")
        and policy.feature_count == len(observation.mean) - observation.goal_size
    ):
        return widened(policy, observation)
    if model.record.get("goal", goal) != goal:
        raise InputError(
            f"{model.path}: was trained with the goal {model.record['goal']}, not {goal}"
        )
    return policy


def check_assets(model: Model, assets: Assets, inputs: InputSettings, purpose: Purpose) -> None:
    """Refuses a character or a clip other than the model's own. Fine-tuning may change either.

    A general policy replays any clip.
    """
    record, identity, character = model.record, assets.identity(), assets.character
    if "env" in record:
        raise InputError(f"{model.path}: was trained on {record['env']}. Use --env.")
    if record.get("bodies", identity["bodies"]) != identity["bodies"]:
        raise InputError(
            f"{model.path}: was trained for a character with other bodies than {character.name}"
        )
    if purpose is Purpose.TRAIN:
        return
    if model.character and not same_bodies(model.character, character):
        problem = f"{model.path}: was trained on other sizes, masses or gains than {character.name} has now."
        chosen = {
            inputs.places.get(key, str(model.path))
            for key in ("character_files", "char_ctrl_files")
        }
        if purpose is Purpose.RESUME or chosen == {str(model.path)}:
            raise InputError(
                f"{problem} Give --character_files {STORED} for its own copy, or fine-tune with --model_files."
            )
        note(problem)
    if purpose is Purpose.REPLAY and model.settings.get("observation_coding") == GENERAL_CODING:
        return
    parts = {
        "clips": "frames",
        "loops": "Loop keys",
        **({"weights": "Weight keys"} if purpose is Purpose.RESUME else {}),
    }
    for key, part in parts.items():
        if record.get(key, identity[key]) != identity[key]:
            remedy = (
                f"Give --motion_file {STORED} for its own copy" if model.clips else "Name that clip"
            )
            name = Path(str(model.settings.get("motion_file", "a capture"))).name
            raise InputError(
                f"{model.path}: was trained on {name}, and the "
                f"{part} of {inputs.motion_file} differ. {remedy}, or fine-tune with --model_files."
            )

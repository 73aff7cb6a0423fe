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


def with_new_inputs(model: Model, spec: EnvSpec, goal: str | None, scan: str | None) -> Policy:
    """The model's policy. One that has no heights or no goal yet gets the inputs for them."""
    policy, space = model.policy, spec.observation
    own_goal, own_scan = model.record.get("goal"), model.settings.get("height_scan") or "none"
    if own_goal and own_goal != goal:
        raise InputError(f"{model.path}: was trained with the goal {own_goal}, not {goal}")
    if own_scan not in ("none", scan):
        raise InputError(f"{model.path}: was trained with --height_scan {own_scan}, not {scan}")
    end = len(space.mean) - space.goal_size
    lacking = [slice(end - space.scan_size, end)] * (space.scan_size > 0 and own_scan == "none")
    lacking += [slice(end, len(space.mean))] * bool(goal and not own_goal)
    if policy.feature_count + sum(part.stop - part.start for part in lacking) == len(space.mean):
        for part in lacking:
            policy = widened(policy, space, part)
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

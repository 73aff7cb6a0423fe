"""Checking that a model suits what it is to be used on, and the policy that a run starts from."""

from dataclasses import replace
from pathlib import Path

from deepmimic.agents.initial_policy import widened
from deepmimic.agents.policy import Policy
from deepmimic.anim.clip_sets import load_sources
from deepmimic.anim.motion import Motion, fingerprint
from deepmimic.assembly.assets import Assets
from deepmimic.config.saving import saved_file, trained_sources
from deepmimic.config.schema import Config, InputSettings, Purpose
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.models.model_file import SavedModel
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING, GENERAL_CODINGS
from deepmimic.runtime.stored_inputs import same_bodies
from deepmimic.util.errors import InputError, note
from deepmimic.util.options import STORED


def check_shape(model: SavedModel, policy: Policy, spec: EnvSpec, user: str) -> None:
    """`user` names the environment or the character."""
    own = policy.feature_count, len(policy.noise_shares)
    wanted = len(spec.observation.mean), spec.action.choices or len(spec.action.mean)
    if own != wanted or (policy.output == "categorical") != bool(spec.action.choices):
        raise InputError(
            f"{model.path}: has {own[0]} inputs and {own[1]} outputs, but {user} needs {wanted[0]} and {wanted[1]}"
            + (", as a choice" if spec.action.choices else "")
        )


def check_observations(model: SavedModel, given: list[str], purpose: Purpose) -> None:
    """Only fine-tuning may give a policy its first `observations`."""
    trained = model.record.get("observations", [])
    if trained != given and (trained or purpose is not Purpose.TRAIN):
        raise InputError(
            f"{model.path}: was trained with the observations {trained}, not {given}. Give the same "
            "`observations` to deepmimic.train, evaluate, play or load_controller."
        )


def with_new_inputs(model: SavedModel, spec: EnvSpec, goal: str | None, scan: str | None) -> Policy:
    """The model's policy. One that has no heights, goal or user's observations yet gets the inputs for them."""
    policy, space = model.policy, spec.observation
    own_goal, own_scan = model.record.get("goal"), model.settings.get("height_scan") or "none"
    if own_goal and own_goal != goal:
        raise InputError(f"{model.path}: was trained with the goal {own_goal}, not {goal}")
    if own_scan not in ("none", scan):
        raise InputError(f"{model.path}: was trained with --height_scan {own_scan}, not {scan}")
    end = len(space.mean) - space.goal_size
    lacking = []
    if space.scan_size and own_scan == "none":
        lacking.append(slice(end - space.scan_size, end))
    if goal and not own_goal:
        lacking.append(slice(end, len(space.mean) - space.user_size))
    if space.user_size and not model.record.get("observations"):
        lacking.append(slice(len(space.mean) - space.user_size, len(space.mean)))
    added = sum(part.stop - part.start for part in lacking)
    if added and policy.feature_count + added == len(space.mean):
        # Widening shortens the normalizer's history. The old inputs' scales would then move from under
        # the weights that were learned for them.
        policy = replace(policy, normalizer=policy.normalizer.frozen())
        for part in lacking:
            policy = widened(policy, space, part)
    return policy


def has_own_terrain(model: SavedModel, config: Config) -> bool:
    """Whether the settings name the terrain that the model was trained on, edited or not."""
    named, trained = config.ground.terrain, saved_file(model, "terrain")
    return named == STORED or bool(named and trained and named.samefile(trained))


def check_terrain(model: SavedModel, assets: Assets, config: Config) -> None:
    """Refuses the model's own terrain file once it is edited. Another file may be named, or fine-tuned on."""
    now = assets.terrain_file
    if config.purpose is Purpose.TRAIN or not (now and model.terrain):
        return
    if now.matches(model.terrain) or not has_own_terrain(model, config):
        return
    problem = f"{model.path}: was trained on another terrain than {config.ground.terrain} has now."
    if config.purpose is Purpose.RESUME or config.ground.places["terrain"] == str(model.path):
        raise InputError(
            f"{problem} Give --terrain {STORED} for its own copy, or fine-tune with --model_files."
        )
    note(problem)


def _are_some_of_its_clips(model: SavedModel, assets: Assets, inputs: InputSettings) -> bool:
    def identities(motions: list[Motion]) -> set[tuple[str, bool]]:
        return {(fingerprint([motion]), motion.loops) for motion in motions}

    trained = model.clips
    if not trained and len(sources := trained_sources(model)) > 1:  # Packaged ones are not held.
        trained = load_sources(sources, assets.character, inputs)[0]
        trained = trained if fingerprint(trained) == model.record.get("clips") else []
    return identities(assets.motions) <= identities(trained or [])


def check_assets(
    model: SavedModel, assets: Assets, inputs: InputSettings, purpose: Purpose
) -> None:
    """Refuses a character or a clip other than the model's own. Fine-tuning may change either.

    A general policy replays any clip, and one of several clips replays any of those.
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
    suits_any = (
        purpose is Purpose.REPLAY and model.settings.get("observation_coding") == ANY_BODY_CODING
    )
    if model.character and not same_bodies(model.character, character) and not suits_any:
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
    if purpose is Purpose.REPLAY and model.settings.get("observation_coding") in GENERAL_CODINGS:
        return
    is_named = inputs.places.get("motion_file") != str(model.path)
    if purpose is Purpose.REPLAY and is_named and _are_some_of_its_clips(model, assets, inputs):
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
            name = Path(str(model.settings.get("motion_file", STORED))).name
            name = "a capture" if name == STORED.name else name
            raise InputError(
                f"{model.path}: was trained on {name}, and the "
                f"{part} of {inputs.motion_file} differ. {remedy}, or fine-tune with --model_files."
            )

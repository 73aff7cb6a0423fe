"""A rig as a bundle for the C runtime: its body, the general policy, the get-ups and the map of its bones."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.bodies.layout import body_size
from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.live.roaming import STAND, stock_repertoire
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.rig_bodies import RigBody, fit_body
from deepmimic.control.loading import policy_problem
from deepmimic.export.bundle import bundle_of, engine_constants
from deepmimic.export.rig_map import GameRig, map_rig
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.bundle_file import save_bundle
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.runtime.inputs.height_scan import STEPS
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING
from deepmimic.runtime.manners import Manner, manners
from deepmimic.runtime.references.clip_reference import MAX_DRIFT
from deepmimic.util.errors import InputError

RATE = STOCK_PHYSICS.actions_per_second


def _general_policy(model: Path | None) -> Bundle:
    refusal = InputError(
        f"{model}: the C runtime runs only the general policy, and those fine-tuned from it"
    )
    # Any other would be refused for its clip, which is beside the point.
    if model and not policy_problem("export", None, model).config.task.is_general:
        raise refusal
    bundle = bundle_of(policy_problem("export", None, model, motion_file=STAND, terrain="plane"))
    own, actor = bundle.conventions, bundle.actor
    kind = own.observation_coding, own.action_coding, own.height_scan, actor.output, bundle.physics
    if kind != (ANY_BODY_CODING, "offset-v1", STEPS, "linear", STOCK_PHYSICS):
        raise refusal
    return bundle


def _get_ups(character: Character) -> list[Motion]:
    """From the back and from the face, with a frame for each action."""
    repertoire, motions = stock_repertoire(character), []
    for motion in (repertoire.face_up, repertoire.face_down):
        times = np.arange(int(motion.length * RATE) + 1) / RATE
        motions.append(replace(motion, times=times, poses=poses_at(character, motion, times)))
    return motions


def write_game_bundle(
    body: RigBody, output: Path, model: Path | None = None, mapping: Path | None = None
) -> GameRig:
    """`mapping` is the file, if any, by which the body's roles were found."""
    character, policy = body.character, _general_policy(model)
    mapped, get_ups = map_rig(body, Overrides(mapping=mapping)), _get_ups(character)
    bundle, size = replace(policy, character=character, motions=get_ups), body_size(character)
    constants = {run.name: run.constants for run in bundle.layout}
    game = {
        **{name: constants[name] for name in ("body_shape", "heights_at_root", "steps_at_foot")},
        "input_factors": AnyBodyCoding(character).factors,
        "size": size,
        "max_drift": size * (policy.conventions.max_drift or MAX_DRIFT),
        "manners": [Manner(0.0), *manners(character)],
    }
    save_bundle(bundle, {**engine_constants(bundle), "game": game, "rig": mapped.arrays}, output)
    return mapped


def export_game_bundle(
    rig_file: Path,
    output: Path,
    model: Path | None = None,
    mapping: Path | None = None,
    height: float | None = None,
) -> GameRig:
    """`model` is fine-tuned from the general policy, and `height` is in metres. Raises `InputError`."""
    return write_game_bundle(fit_body(rig_file, mapping, height), output, model, mapping)

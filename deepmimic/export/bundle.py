"""A policy as a bundle: one file with all that acting and stepping need."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.anim.character import MUJOCO
from deepmimic.assembly.players import build_player
from deepmimic.assembly.problems import ClipSetup
from deepmimic.physics.engines.vector.forest import Parts, build_forest
from deepmimic.physics.engines.vector.laws.mujoco_memory import build_mujoco_law
from deepmimic.physics.world import World
from deepmimic.runtime.actor import DenseLayers
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.bundle_file import Sections, save_bundle
from deepmimic.util.errors import InputError


def _check(problem: ClipSetup) -> None:
    config, model = problem.config, problem.config.model
    assert model
    goal = config.goal.goal or model.record.get("goal")
    observations = model.record.get("observations", [])
    for part, found in {
        "a Keras network": not isinstance(model.policy.actor, DenseLayers),
        f"the goal {goal}": goal,
        f"the observations {', '.join(observations)}": observations,
    }.items():
        if found:
            raise InputError(
                f"{model.path}: a bundle cannot hold {part}. Run this policy with load_controller."
            )


def engine_constants(bundle: Bundle) -> Sections:
    world = World(bundle.character, bundle.physics)
    forest = build_forest(world, Parts(world.characters))
    sections: dict[str, Any] = {"forest": forest._asdict()}
    if world.character.law == MUJOCO:
        law = build_mujoco_law(world, forest, 1, 0, False)
        names = "bodies", "contact_spheres", "sphere_link"
        sections["mujoco"] = {name: getattr(law, name) for name in names}
    return sections


def bundle_of(problem: ClipSetup) -> Bundle:
    _check(problem)
    player = build_player(problem)
    return replace(player.bundle, actor=player.actor)


def export_bundle(problem: ClipSetup, path: Path) -> None:
    bundle = bundle_of(problem)
    save_bundle(bundle, engine_constants(bundle), path)

"""Teach a simulated character to perform a motion-capture clip.

Importing this registers the Gym and Gymnasium ids. The names in `__all__`, and `SB3Env`, are the public API.
"""

import importlib
import time
from typing import TYPE_CHECKING, Any

_IMPORTED_AT = time.time()  # The command's --max_time counts from here, before any slow import.

from deepmimic.gym_envs.registration import register_environments  # noqa: E402
from deepmimic.util.errors import InputError  # noqa: E402

if TYPE_CHECKING:
    from deepmimic.anim.rig_bodies import fit_character
    from deepmimic.control.controller import Controller
    from deepmimic.control.crowd import Crowd
    from deepmimic.control.loading import load_controller
    from deepmimic.control.roamer import Roamer
    from deepmimic.control.scene_ground import RayHeights
    from deepmimic.control.switching import Switcher, load_skills
    from deepmimic.control.tracker import Tracker
    from deepmimic.env.tasks.goals.goal import Characters, Goal
    from deepmimic.env.tasks.step_record import StepRecord
    from deepmimic.evaluation.api import evaluate
    from deepmimic.runtime.bundle import Bundle
    from deepmimic.runtime.bundle_file import load_bundle
    from deepmimic.runtime.player import Player
    from deepmimic.simulation.api import simulate
    from deepmimic.simulation.result import Simulation
    from deepmimic.training.api import Run, train
    from deepmimic.training.curves import plot
    from deepmimic.viewer.api import play

__all__ = [
    "Bundle", "Characters", "Controller", "Crowd", "Goal", "InputError", "Player", "RayHeights", "Roamer",
    "Run", "Simulation", "StepRecord", "Switcher", "Tracker", "evaluate", "fit_character", "load_bundle",
    "load_controller", "load_skills", "play", "plot", "simulate", "train",
]  # fmt: skip
__version__ = "0.5.0"
# Each is imported when it is first used.
_MODULES = {
    "anim.rig_bodies": ("fit_character",),
    "control.controller": ("Controller",),
    "control.crowd": ("Crowd",),
    "control.loading": ("load_controller",),
    "control.roamer": ("Roamer",),
    "control.scene_ground": ("RayHeights",),
    "control.tracker": ("Tracker",),
    "control.switching": ("Switcher", "load_skills"),
    "env.tasks.goals.goal": ("Characters", "Goal"),
    "env.tasks.step_record": ("StepRecord",),
    "evaluation.api": ("evaluate",),
    "gym_envs.sb3_env": ("SB3Env",),
    "runtime.bundle": ("Bundle",),
    "runtime.bundle_file": ("load_bundle",),
    "runtime.player": ("Player",),
    "simulation.api": ("simulate",),
    "simulation.result": ("Simulation",),
    "training.api": ("Run", "train"),
    "training.curves": ("plot",),
    "viewer.api": ("play",),
}

register_environments()


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"deepmimic.{module}"), name)
    raise AttributeError(f"module 'deepmimic' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

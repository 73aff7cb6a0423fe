"""Teach a simulated character to perform a motion-capture clip.

Importing this registers the Gym and Gymnasium ids. The names in `__all__` are the public API.
"""

import importlib
import time
from typing import TYPE_CHECKING, Any

_IMPORTED_AT = time.time()  # --max_time counts from here, before any slow import.

from deepmimic.gym_envs.registration import register_environments  # noqa: E402
from deepmimic.util.errors import InputError  # noqa: E402

if TYPE_CHECKING:
    from deepmimic.control.controller import Controller, load_controller
    from deepmimic.control.switching import Switcher, load_skills
    from deepmimic.env.tasks.goals.goal import Characters, Goal

__all__ = [
    "Characters",
    "Controller",
    "Goal",
    "InputError",
    "Switcher",
    "load_controller",
    "load_skills",
]
_MODULES = {
    "Characters": "env.tasks.goals.goal",
    "Goal": "env.tasks.goals.goal",
    "Switcher": "control.switching",
    "load_skills": "control.switching",
}
__version__ = "0.3.0"

register_environments()


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(
            importlib.import_module(f"deepmimic.{_MODULES.get(name, 'control.controller')}"), name
        )
    raise AttributeError(f"module 'deepmimic' has no attribute {name!r}")

"""Teach a simulated character to perform a motion-capture clip.

Importing this registers the Gym and Gymnasium ids. The names in `__all__` are the public API.
"""

import importlib
import time
from typing import TYPE_CHECKING, Any

_IMPORTED_AT = time.time()  # --max_time counts from here, before any slow import.

from deepmimic.registration import register_environments  # noqa: E402
from deepmimic.util.errors import InputError  # noqa: E402

if TYPE_CHECKING:
    from deepmimic.controller import Controller, load_controller
    from deepmimic.env.goals.goal import Characters, Goal
    from deepmimic.switching import Switcher, load_skills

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
    "Characters": "env.goals.goal",
    "Goal": "env.goals.goal",
    "Switcher": "switching",
    "load_skills": "switching",
}
__version__ = "0.3.0"

register_environments()


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(
            importlib.import_module(f"deepmimic.{_MODULES.get(name, 'controller')}"), name
        )
    raise AttributeError(f"module 'deepmimic' has no attribute {name!r}")

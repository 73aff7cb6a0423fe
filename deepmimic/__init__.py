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

__all__ = ["Controller", "InputError", "load_controller"]
__version__ = "0.1.0"

register_environments()


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module("deepmimic.controller"), name)
    raise AttributeError(f"module 'deepmimic' has no attribute {name!r}")

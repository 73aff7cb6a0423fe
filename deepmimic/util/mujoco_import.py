"""The one import of MuJoCo, which is an extra."""

from typing import Any

from deepmimic.util.imports import import_extra


def import_mujoco(need: str) -> Any:
    """`need` begins the message for when it is missing."""
    return import_extra("mujoco", need, "mujoco")

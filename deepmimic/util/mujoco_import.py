"""The one import of MuJoCo, which is an extra."""

from typing import Any

from deepmimic.util.errors import InputError


def import_mujoco(need: str) -> Any:
    """`need` begins the message for when it is missing."""
    try:
        import mujoco
    except ImportError:
        raise InputError(
            f"{need} needs the mujoco package. Install the extra: pip install 'deepmimic[mujoco]'"
        ) from None
    return mujoco

"""Importing the large part of a program quickly, and the packages of extras."""

import gc
import importlib
import sys
from types import ModuleType
from typing import Any

from deepmimic.util.errors import InputError


def import_extra(name: str, need: str, extra: str) -> Any:
    """`need` begins the message for when the module is missing."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"{need} needs the {name} package. Install the extra: pip install 'deepmimic[{extra}]'"
        ) from None


def import_lasting(name: str) -> ModuleType:
    """Import a module that stays to the end, out of the garbage collector's sight.

    Walking the libraries' objects, again and again and at exit, takes a quarter of a short command.
    """
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()

"""Importing the large part of a program quickly."""

import gc
import importlib
import sys
from types import ModuleType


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

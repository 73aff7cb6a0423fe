"""Terrain files for tests."""

import json
from pathlib import Path


def box(first, last, top=1.0):
    """Four metres wide and one thick, from one X to another."""
    return {"Center": [(first + last) / 2, top - 0.5, 0], "Size": [last - first, 1, 4]}


def written(**content):
    path = Path("terrain.txt")
    path.write_text(json.dumps(content))
    return path

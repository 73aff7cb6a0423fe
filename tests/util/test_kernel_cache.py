from pathlib import Path

import pytest

from deepmimic.util.compiled import fingerprint


def fingerprint_of(root, statement, value):
    files = {
        "__init__.py": "",
        "kernels.py": statement,
        "parts/__init__.py": "from .constants import VALUE",
        "parts/constants.py": f"import own.kernels\nVALUE = {value}",
    }
    for name, text in files.items():
        Path(root, "own", name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, "own", name).write_text(text)
    return fingerprint("own.kernels", Path(root).absolute())


@pytest.mark.parametrize(
    "statement",
    [
        "from own.parts.constants import VALUE",
        "from own.parts import VALUE",
        "from own.parts import (\n    constants,\n)",
        "import os, own.parts.constants as constants",
        "from .parts.constants import VALUE",
        "from . import parts",
        "def late():\n    from own.parts import constants",
    ],
)
def test_an_edit_is_seen_through_any_form_of_import(statement):
    same, also, edited = (fingerprint_of(name, statement, name == "c") for name in "abc")
    assert same == also != edited


def test_an_edit_elsewhere_costs_no_compiling():
    assert fingerprint_of("a", "import os", 1) == fingerprint_of("b", "import os", 2)


def test_a_missing_module_is_not_taken_for_an_empty_one():
    with pytest.raises(ModuleNotFoundError, match=r"own\.gone"):
        fingerprint_of("a", "from own.gone import VALUE", 1)

"""Every `--help` opens with examples and a few common flags, and explains each flag under a heading."""

import re

import pytest

from deepmimic.cli.main import COMMANDS, main
from deepmimic.cli.motion_flags import VERBS
from deepmimic.config.schema import KEYS
from deepmimic.util.options import Group, fields_of

PAGES = [*(name for name in COMMANDS if name != "motion"), *(f"motion {verb}" for verb in VERBS)]


@pytest.fixture
def help_of(capsys):
    def read(command):
        assert main([*command.split(), "--help"]) == 0
        return capsys.readouterr().out

    return read


def listed_flags(text):
    return re.findall(r"^  (?:-o, )?--(\w+)", text, re.MULTILINE)


def kinds_below(kind):
    for child in kind.__subclasses__():
        yield from (child, *kinds_below(child))


@pytest.mark.parametrize("command", PAGES)
def test_help_opens_with_examples_and_a_few_flags(help_of, command):
    text = help_of(command)
    usage, _, examples, common, *_ = text.split("\n\n")
    assert usage.startswith(f"usage: deepmimic {command} ")
    assert examples.startswith(f"Examples:\n  deepmimic {command} ")
    assert set(re.findall(r" --(\w+)", examples)) <= set(listed_flags(text))
    assert common.startswith("Common flags:") and 1 <= len(listed_flags(common)) <= 10
    assert Group.HEADING not in text, "give the new class of settings a HEADING"
    assert max(map(len, text.splitlines())) <= 120


def test_train_lists_every_key_once(help_of):
    assert sorted(listed_flags(help_of("train"))) == sorted(KEYS)


def test_every_flag_has_a_sentence_and_is_in_some_help(help_of):
    listed = {flag for command in PAGES for flag in listed_flags(help_of(command))}
    ours = [kind for kind in kinds_below(Group) if kind.__module__.startswith("deepmimic.")]
    assert len(ours) > 20
    for kind in ours:
        for key, field in fields_of(kind).items():
            assert len(field.metadata["help"].split()) >= 4, f"explain --{key}"
            assert key in listed

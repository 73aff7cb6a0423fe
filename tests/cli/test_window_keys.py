"""Steering from the window, by keys and the mouse."""

from collections import Counter

import numpy as np
import pytest
from PIL import ImageGrab

from deepmimic.viewer.keys import Keys
from support.helpers import (
    DEEPMIMIC,
    run,
    start,
)


@pytest.mark.parametrize(
    ("words", "action", "answer"),
    [
        ("--arg_file run_humanoid3d_heading_args.txt", "key Left", "heading "),
        ("--arg_file run_humanoid3d_target_args.txt", "mousemove 300 650 click 1", "target "),
    ],
)
def test_the_viewer_takes_goals(display, words, action, answer):
    with start(*DEEPMIMIC, "play", *words.split(), "--seconds", 4) as viewer:
        next(line for line in viewer.stdout if line.startswith("Keys"))
        run("xdotool", "mousemove", 300, 300, "sleep", 0.5, *action.split())
        assert answer in viewer.stdout.read()


def test_a_held_arrow_keeps_turning_and_the_window_shows_the_keys_and_the_heading(display):
    with start(*DEEPMIMIC, "play", "--scene", "roam", "--seconds", 20) as viewer:
        next(line for line in viewer.stdout if line.startswith("Keys"))
        run("xdotool", "mousemove", 300, 300, "sleep", 0.5, "keydown", "Left")
        said = [viewer.stdout.readline() for _ in range(3)]
        picture = np.array(ImageGrab.grab().convert("RGB"), int)
        run("xdotool", "keyup", "Left", "key", "Up")
        assert any("speed 0.5 m/s" in line for line in viewer.stdout)
        run("xdotool", "key", "q")
    assert said == [f"heading {angle} degrees, speed 0.0 m/s\n" for angle in (20, 40, 60)]
    assert (picture[:280, :300].max(axis=2) < 80).sum() > 1000, "the legend's letters"
    assert (picture[..., 2] - picture[..., 0] > 120).sum() > 200, "the arrow"


def test_an_arrow_repeats_while_it_is_down_and_other_keys_act_once():
    keys, acted = Keys(), []
    for frame in range(31):
        down, released = ({"left", "b"}, set()) if frame < 30 else (set(), {"left", "b", "up"})
        acted += keys.acting(down, released, frame / 30)
    assert Counter(acted) == {"left": 6, "b": 1, "up": 1}

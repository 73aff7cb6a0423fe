"""Giving a goal in the viewer: the arrow keys steer, and a click sets a target."""

import math

from deepmimic.env.tasks.character_view import wrapped
from deepmimic.env.tasks.goals.goal import Goal
from deepmimic.env.tasks.goals.travel import Heading, Target
from deepmimic.env.tasks.goals.velocity import Velocity
from deepmimic.render.renderer import Window
from deepmimic.util.arrays import Array

TURN_STEP = math.radians(20)
TURNS = {"left": TURN_STEP, "right": -TURN_STEP}
_SPEEDS = {"up": True, "down": False}
TURN_KEYS, SPEED_KEYS = "left and right turn", "up and down change the speed"
CLICK = "a click sets a target"
# For a robot that walks by command: the part of the command that a key changes, and by how much.
_NOTCHES = {
    "up": (0, 0.1), "down": (0, -0.1), "a": (1, 0.1), "d": (1, -0.1), "left": (2, 0.2), "right": (2, -0.2),
}  # fmt: skip
COMMAND_KEYS, COMMAND_WORDS = (
    {*_NOTCHES, "x"},
    [SPEED_KEYS, TURN_KEYS, "a and d sidestep", "x stops"],
)


def steered(command: Array, keys: set[str]) -> Array:
    command = command * ("x" not in keys)
    for part, change in (_NOTCHES[key] for key in keys & _NOTCHES.keys()):
        command[part] += change
    return command.round(6)


def command_words(command: Array) -> str:
    return "forward {:.1f} m/s, left {:.1f} m/s, turn {:.1f} rad/s".format(*command.round(1) + 0.0)


def keys_of(goal: Goal) -> list[str]:
    """What `obey` takes for it, in words."""
    if isinstance(goal, Velocity):
        return COMMAND_WORDS
    if isinstance(goal, Heading):
        return [TURN_KEYS, SPEED_KEYS]
    return [SPEED_KEYS, CLICK] if isinstance(goal, Target) else []


def obey(goal: Goal, keys: set[str], renderer: Window) -> list[str]:
    """Returns what was done."""
    said = []
    if isinstance(goal, Velocity) and keys & COMMAND_KEYS:
        goal.command(*steered(goal.gait.asked[0], keys))
        said.append(command_words(goal.gait.asked[0]))
    if isinstance(goal, Heading):
        for key in keys & TURNS.keys():
            goal.command(heading=wrapped(goal.direction[0] + TURNS[key]).item())
            said.append(f"heading {math.degrees(goal.direction[0]):.0f} degrees")
    if isinstance(goal, Heading | Target):
        for key in keys & _SPEEDS.keys():
            goal.command(speed=goal.pace.next_speed(_SPEEDS[key]))
            said.append(f"speed {goal.pace.speed[0]:.1f} m/s")
    if isinstance(goal, Target) and (point := renderer.clicked_ground()) is not None:
        goal.command(target=point)
        said.append(f"target {point[0]:.1f}, {point[2]:.1f}")
    return said

"""Giving a goal in the viewer: the arrow keys steer, and a click sets a target."""

import math

from deepmimic.env.tasks.character_view import wrapped
from deepmimic.env.tasks.goals.goal import Goal
from deepmimic.env.tasks.goals.travel import Heading, Target
from deepmimic.render.renderer import Window

TURN_STEP = math.radians(20)
TURNS = {"left": TURN_STEP, "right": -TURN_STEP}
_SPEEDS = {"up": True, "down": False}
TURN_KEYS, SPEED_KEYS = "left and right turn", "up and down change the speed"
CLICK = "a click sets a target"


def keys_of(goal: Goal) -> list[str]:
    """What `obey` takes for it, in words."""
    if isinstance(goal, Heading):
        return [TURN_KEYS, SPEED_KEYS]
    return [SPEED_KEYS, CLICK] if isinstance(goal, Target) else []


def obey(goal: Goal, keys: set[str], renderer: Window) -> list[str]:
    """Returns what was done."""
    said = []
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

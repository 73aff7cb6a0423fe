"""Several policies driving one character in turn."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from deepmimic.anim.characters.load import HUMANOID
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.controller import Controller
from deepmimic.control.entry_search import EntrySearch
from deepmimic.control.loading import policy_problem
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.control.turns import Turns
from deepmimic.runtime import falls
from deepmimic.runtime.stored_inputs import same_bodies
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import File
from deepmimic.util.resources import DATA, search

if TYPE_CHECKING:
    from deepmimic.physics.engines.bullet.body import BulletBody
    from deepmimic.physics.engines.bullet.client import BulletClient

STOCK_GETUPS = ("getup_faceup", "getup_facedown")
FALLEN = "fallen"
SEARCH_PERIOD = 3  # Actions between searches.
# The expected value that a switch needs, and how fast that falls with each second of waiting.
WANTED_VALUE, IMPATIENCE = 0.9, 0.05
# Seconds before and after the end of a clip that ends: when to look for the next, and when to jump.
HANDOVER = (0.5, 0.4)
DETOUR_AFTER = 1.5  # Seconds.
TOUR_SECONDS = 3  # For which a video or an export shows each skill.


class _Skill:
    def __init__(self, problem: ClipSetup, axes: tuple[str, float], getup: bool) -> None:
        if problem.config.task.roams:
            raise problem.config.task.error(
                "scene", "roam is no skill. It performs clips by itself."
            )
        self.controller, self.getup = Controller(problem, *axes), getup
        self.character, self.physics, motion = (
            problem.assets.character,
            problem.config.physics,
            problem.assets.motions[0],
        )
        self.loops, self.length, self.first_targets = (
            motion.loops,
            motion.length,
            motion.poses[0, 7:],
        )
        self.fall_rule = falls.FALLEN.scaled_for(self.character)
        self.entry_search = EntrySearch(problem, 1.0 if self.loops else 0.8 if getup else 0.3)


class Switcher:
    """Made by `load_skills`. It is used like a `Controller`, and starts with the first skill."""

    def __init__(
        self,
        skills: dict[str, ClipSetup],
        getups: dict[str, ClipSetup],
        up_axis: str = "y",
        ground_height: float = 0.0,
    ) -> None:
        self._axes, self.skills = SceneAxes(up_axis, ground_height), list(skills)
        self._all = {
            name: _Skill(problem, (up_axis, ground_height), name not in skills)
            for name, problem in (getups | skills).items()
        }
        if not skills or not self._all[self.skills[0]].loops:
            raise InputError(
                "the first skill must loop, as the character returns to it after the others"
            )
        self.character, self.physics = (
            self._all[self.skills[0]].character,
            self._all[self.skills[0]].physics,
        )
        self._rate, self._turns = self.physics.actions_per_second, Turns()
        for name, skill in self._all.items():
            if not same_bodies(skill.character, self.character) or skill.physics != self.physics:
                raise InputError(
                    f"{name} is for another character or other physics than {self.skills[0]}"
                )
        self.reset()

    def reset(self, time: float = 0.0) -> None:
        """Start again with the first skill, `time` seconds into its clip."""
        with self._turns:
            self.pending: str | None = None
            self._home = self.skills[0]  # The looping skill that was last asked for.
            self._visited: list[str] = []  # On the way to the pending skill.
            self._enter(self._home, time)

    def controller(self, name: str) -> Controller:
        """One skill's controller, to give it a goal."""
        if name not in self.skills:
            raise InputError(f"there is no skill {name!r}. Choose from {', '.join(self.skills)}.")
        return self._all[name].controller

    def switch(self, name: str) -> None:
        """Ask for a skill. It is `pending` until a good moment, and then `current`."""
        self.controller(name)
        with self._turns:
            self.pending = None if name == self.current and self._all[name].loops else name
            self._waited = 0

    def reference_state(self) -> tuple[Array, Array]:
        """As `Controller.reference_state`, of the current skill."""
        return self._skill.controller.reference_state()

    def spawn(
        self, position: tuple[float, float] = (0, 0), heading: float = 0.0, client: Any = 0
    ) -> "BulletBody[BulletClient]":
        """As `Controller.spawn`."""
        return self._skill.controller.spawn(position, heading, client)

    def _enter(self, name: str, time: float) -> None:
        self.current, self._skill, self._time, self._waited = name, self._all[name], time, 0
        self._skill.controller.reset(time)
        self._grace = self._rate // 3  # A new clip may start some way from the character.
        self.pending = None if name == self.pending else self.pending
        self._visited = [*self._visited, name] if self.pending and self._skill.loops else [name]
        self._home = name if self._skill.loops and not self.pending else self._home

    def _has_fallen(self, pose: Array) -> bool:
        wanted = self._axes.inward(self.character, *self.reference_state())[0]
        return falls.has_fallen(pose, wanted, self._skill.fall_rule)

    def _search(self, names: list[str], pose: Array, velocity: Array, forced: bool) -> None:
        """Enter the first of the skills that is promising enough or, if `forced`, the best."""
        self._waited += 1
        if forced or self._waited % SEARCH_PERIOD == 1:
            wanted = max(WANTED_VALUE - IMPATIENCE * self._waited / self._rate, 0.5)
            entries = {}
            for name in names:
                entries[name] = self._all[name].entry_search.best_entry(pose, velocity, wanted)
                if entries[name].expected_value >= wanted:
                    break
            name = max(entries, key=lambda name: entries[name].expected_value)
            if forced or entries[name].expected_value >= wanted:
                self._enter(name, entries[name].time)
            elif self.current == FALLEN:
                self._skill = self._all[name]

    def _head_for(
        self, goal: str, pose: Array, velocity: Array, detour: bool, forced: bool
    ) -> None:
        """With `detour`, another looping skill will do as a stepping stone."""
        others = [
            name
            for name in self.skills
            if self._all[name].loops and name not in (goal, *self._visited)
        ]
        self.pending = goal
        self._search([goal, *others] if detour else [goal], pose, velocity, forced)

    def act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        """As `Controller.act`. While a switch is pending, every third call takes some tens of milliseconds."""
        with self._turns:
            return self._act(pose, velocity)

    def _act(self, pose: ArrayLike, velocity: ArrayLike) -> Array:
        state = self._axes.inward(self.character, pose, velocity)
        getups = [name for name, skill in self._all.items() if skill.getup]
        self._grace -= 1
        if getups and self.current != FALLEN and self._grace < 0 and self._has_fallen(state[0]):
            self.current = FALLEN
            self._skill = self._all[getups[0]]
            self._time = 0.0
            self._waited = 0
        left = math.inf if self._skill.loops else self._skill.length - self._time
        if self.current == FALLEN:
            late = self._time > falls.MAX_LYING_SECONDS
            if late or falls.has_settled(state[1]):
                self._search(getups, *state, late)
        elif left < HANDOVER[0]:
            self._head_for(self.pending or self._home, *state, left < 0, left < -HANDOVER[1])
        elif self.pending and self._skill.loops:
            self._head_for(self.pending, *state, self._waited > DETOUR_AFTER * self._rate, False)
        self._time += 1 / self._rate
        # Lying as a get-up begins makes the next search likelier to succeed.
        return (
            self._skill.first_targets.copy()
            if self.current == FALLEN
            else self._skill.controller.act(pose, velocity)
        )


def _by_name(skills: Iterable[File], place: str) -> dict[str, File]:
    named: dict[str, File] = {}
    for source in skills:
        path = Path(source)
        name = path.name if path.is_dir() else path.stem
        if (earlier := Path(named.setdefault(name, source))) != path:
            raise InputError(
                f"{place}: {earlier} and {path} would both be called {name}. "
                "Name the runs' folders, or give load_skills a dict."
            )
    return named


def skill_problems(skills: Iterable[File] | Mapping[str, File], place: str) -> dict[str, ClipSetup]:
    """Each is the name of a shipped policy, a `run_` argument file or a model."""
    if isinstance(skills, str):
        raise InputError(f"{place}: expected a list of skills, not the text {brief(skills)}")
    named = dict(skills) if isinstance(skills, Mapping) else _by_name(skills, place)
    problems = {}
    for name, source in named.items():
        file = search(f"run_humanoid3d_{source}_args.txt", "args") or source
        is_arguments = Path(file).suffix.lower() == ".txt"
        sources = (file, None) if is_arguments else (None, file)
        problems[name] = policy_problem(
            place, *sources, terrain="plane", objects="none", partner="none"
        )
    return problems


def load_skills(
    skills: Iterable[File] | Mapping[str, File],
    getups: Iterable[File] | Mapping[str, File] | None = None,
    *,
    up_axis: str = "y",
    ground_height: float = 0.0,
) -> Switcher:
    """The policies in `skills`, under their names or their files' stems, and those that follow a fall.

    For the stock humanoid, `getups` defaults to the shipped ones.
    """
    problems = skill_problems(skills, "skills")
    if getups is None:
        stock = all(
            problem.assets.character.name == str(DATA / HUMANOID) for problem in problems.values()
        )
        getups = STOCK_GETUPS if stock else ()
    return Switcher(problems, skill_problems(getups, "getups"), up_axis, ground_height)

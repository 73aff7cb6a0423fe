"""The parts of a general policy's training: each is one body on one kind of ground, with a few excerpts."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import body_size, stock_humanoid
from deepmimic.anim.bodies.random_bodies import random_body
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.clip_store import GROUNDS, LEVEL, ROUGH, STAIRS, read_excerpts
from deepmimic.anim.misfit import misfitted
from deepmimic.anim.motion import Motion
from deepmimic.assembly.assets import Assets
from deepmimic.assembly.tasks import build_task
from deepmimic.config.schema import Config
from deepmimic.env.mixed_env import PART_ROWS
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.physics.terrain.course import Terrain
from deepmimic.physics.terrain.generators import GENERATORS, PIT
from deepmimic.physics.terrain.terrain_files import bumpy_terrain
from deepmimic.runtime.inputs.any_body import reach_ratios
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING

EXCERPTS = 24  # In each part.
RETIMED_SHARE, STRETCHES = 0.4, (0.85, 1.15)
MISFIT_SHARE = 0.5
# Hits are these factors on the settings' forces, for a body of the stock mass.
HIT_FACTORS, WEAK_SHARE = (1.0, 3.0), 0.35
# Off level ground, the pose must give way: these are factors on the fidelity weights.
UNEVEN_WEIGHTS = 0.3, 0.5, 0.5, 0.8
# There, lagging by that many metres is a failure. The policy would else wait at the foot of the stairs.
UNEVEN_PATH_GAP = 0.55
BUMP_CELLS = 128


class Going(NamedTuple):
    """A kind of uneven ground."""

    share: float
    excerpts: str  # The least that they must suit.
    generator: str
    most: float  # Metres of a stair or a bump for the stock body, or degrees of a ramp.
    seen: bool = (
        True  # If not, the policy is told that it is level, as in a scene that gives no heights.
    )


GOINGS = (
    Going(0.6, STAIRS, "flights", 0.2),
    Going(0.1, ROUGH, "ramps", 18),
    Going(0.08, ROUGH, "bumps", 0.12),
    Going(0.08, ROUGH, "flights", 0.12),
    Going(0.06, ROUGH, "ramps", 7, False),
    Going(0.08, ROUGH, "bumps", 0.05, False),
)


def _terrain(going: Going, size: float, random: np.random.Generator) -> Terrain:
    height = going.most * min(size, 1.2)
    if going.generator == "bumps":
        spacing = random.uniform(0.15, 0.5)
        return bumpy_terrain(random, height * min(spacing / 0.3, 1), spacing, BUMP_CELLS)
    make, usual = GENERATORS[going.generator]
    treads = tuple(np.multiply(usual.get("Tread", 0), max(size, 0.9) ** 0.5).flat)
    ranges = {"Slope": (-going.most, going.most), "Rise": (0.3 * height, height), "Tread": treads}
    return Terrain(partial(make, {**usual, **ranges}), PIT)


class Mixture:
    def __init__(self, config: Config) -> None:
        assert config.mixture.excerpts
        if config.task.observation_coding != ANY_BODY_CODING:
            raise config.mixture.error("excerpts", f"needs --observation_coding {ANY_BODY_CODING}")
        if PART_ROWS % getattr(config.agent and config.agent.own, "siblings", 1):
            raise config.mixture.error(
                "excerpts", f"needs a number of Siblings that divides {PART_ROWS}"
            )
        self._config, self._excerpts = config, read_excerpts(config.mixture.excerpts)
        weights = np.array([own.weight for own in self._excerpts])
        suits = np.array([GROUNDS.index(own.ground) for own in self._excerpts])
        self._weights = {name: weights * (suits >= rank) for rank, name in enumerate(GROUNDS)}

    def _motions(self, body: Character, ground: str, random: np.random.Generator) -> list[Motion]:
        weights, motions = self._weights[ground], []
        for number in random.choice(len(weights), EXCERPTS, p=weights / weights.sum()):
            motion = self._excerpts[number].motion()
            if random.random() < RETIMED_SHARE:
                motion = replace(motion, times=motion.times * random.uniform(*STRETCHES))
            if ground == LEVEL and random.random() < MISFIT_SHARE:
                motion = misfitted(stock_humanoid(), motion, random)
            motions.append(on_body(body, motion))
        return motions

    def _settings(
        self, body: Character, going: Going | None, random: np.random.Generator
    ) -> Config:
        config, size, reach = self._config, body_size(body), reach_ratios(body).max()
        task, pushes, randomness = config.task, config.pushes, config.randomness
        episodes, drift = config.episodes, 2 * UNEVEN_PATH_GAP if going else task.max_drift
        task = replace(task, max_drift=drift and drift * size)
        if going:
            episodes = replace(episodes, max_path_gap=UNEVEN_PATH_GAP * size)
            weights = np.multiply(
                task.fidelity_weights, UNEVEN_WEIGHTS[: len(task.fidelity_weights)]
            )
            task = replace(task, fidelity_weights=tuple(weights.tolist()))
        if random.random() < config.mixture.hit_share:
            masses = [sum(part.mass for part in own.bodies) for own in (body, stock_humanoid())]
            factor = random.uniform(*HIT_FACTORS) * masses[0] / masses[1] * min(size, 1) ** 0.5
            forces = {key: factor * getattr(pushes, key) for key in ("min_perturb", "max_perturb")}
            pushes = replace(pushes, enable_rand_perturbs=True, **forces)
            randomness = replace(randomness, weak_limb_share=WEAK_SHARE, start_noise=1.0)
            randomness = replace(randomness, random_friction=(0.45, 1.2))
        scan = config.ground.height_scan if going and going.seen else "none"
        gap = config.episodes.max_body_gap * (size * reach) ** 0.5
        return replace(
            config, character=body, task=task, pushes=pushes, randomness=randomness,
            episodes=replace(episodes, max_body_gap=gap, fall_contact_bodies=()),
            ground=replace(config.ground, height_scan=scan, terrain_difficulty=1.0),
        )  # fmt: skip

    def task(self, size: int, random: np.random.Generator) -> ImitationTask:
        """A new part."""
        shares, going = self._config.mixture, None
        body = (
            random_body(random) if random.random() < shares.other_body_share else stock_humanoid()
        )
        if random.random() < shares.terrain_share and self._weights[STAIRS].any():
            going = GOINGS[random.choice(len(GOINGS), p=[own.share for own in GOINGS])]
        assets = Assets(self._config.inputs, body)
        assets.motions = self._motions(body, going.excerpts if going else LEVEL, random)
        assets.terrain = _terrain(going, body_size(body), random) if going else None
        return build_task(self._settings(body, going, random), assets, size, fused=True)

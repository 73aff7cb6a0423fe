"""The level, loose objects, snapshots and refusals."""

import zlib

import numpy as np
import pytest

from support.native import (
    DAMAGED,
    FOLLOWING,
    FULL,
    MISMATCH,
    NOT_FINITE,
    RANGE,
    UNTURNED,
    Game,
    Refusal,
    carried,
)


def _tilted(x, y, z, angle):
    return [x, y, z, 0, 0, np.sin(angle / 2), np.cos(angle / 2)]


def _velocity(game, slot):
    return game.library.written(game.library.object_velocity, 6, game.world, slot)


@pytest.fixture
def empty(game, library):
    library.character_set_asleep(game.hero, 1)
    return game


def test_the_grounds_height(empty, library):
    library.world_set_floor(empty.world, -2)
    library.world_set_box(empty.world, 3, _tilted(10, 0, 0, 0.3), [2, 0.5, 1])
    library.world_set_heights(empty.world, [0, 1, 3, 0, 2, 5], 3, 2, -1, 4, 0.5)
    for place, height in {
        (11, 9, 0): np.tan(0.3) + 0.5 / np.cos(0.3),
        (11, 0, 0): -2,
        (11, 9, 1.1): -2,
        (-0.75, 9, 4): 0.5,
        (-0.125, 9, 4.375): 5 - 3 / 4 - 2 / 4,
        (0.01, 9, 4): -2,
    }.items():
        assert library.world_ground_height(empty.world, *place) == pytest.approx(height)


@pytest.mark.parametrize("angle", [0.6, 0.8])
def test_a_box_on_a_ramp_obeys_coulomb(empty, library, angle):
    library.world_set_box(empty.world, 0, _tilted(0, 20, 0, angle), [20, 0.5, 2])
    place = -0.6 * np.sin(angle), 20 + 0.6 * np.cos(angle), 0
    library.object_set_box(empty.world, 0, _tilted(*place, angle), [0.4, 0.1, 0.4], 5)
    empty.wait(2)
    speed = 2 * 9.8 * max(np.sin(angle) - 0.81 * np.cos(angle), 0)
    assert np.linalg.norm(_velocity(empty, 0)[:3]) == pytest.approx(speed, abs=0.1)


def test_balls_share_their_momentum_and_come_to_rest(empty, library):
    for slot, mass in enumerate((1, 3)):
        library.object_set_ball(empty.world, slot, [slot, 3, 0], 0.2, mass)
    library.object_set_velocity(empty.world, 0, [8, 0, 0, 0, 0, 0])
    empty.wait(0.3)
    speeds = np.array([_velocity(empty, slot)[:2] for slot in range(2)])
    assert speeds[:, 0] @ [1, 3] == pytest.approx(8, abs=1e-3) and speeds[1, 0] >= 2
    assert speeds[:, 1] == pytest.approx([-0.3 * 9.8] * 2, abs=1e-3)
    empty.wait(15)
    assert not _velocity(empty, 1).any() and empty.thing(1)[1] == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("support", ["box", "field", "object"])
def test_a_stack_sleeps_and_falls_when_its_support_goes(empty, library, support):
    world, under = empty.world, ([0, 0.5, 0, *UNTURNED], [1, 0.5, 1])
    lay, remove = {
        "box": (
            lambda: library.world_set_box(world, 0, *under),
            lambda: library.world_remove_box(world, 0),
        ),
        "field": (
            lambda: library.world_set_heights(world, [1] * 4, 2, 2, -2, -2, 4),
            lambda: library.world_set_heights(world, None, 0, 0, 0, 0, 0),
        ),
        "object": (
            lambda: library.object_set_box(world, 3, *under, 20),
            lambda: library.object_remove(world, 3),
        ),
    }[support]
    lay()
    for slot in range(3):
        library.object_set_box(
            world, slot, [0.03 * slot, 1.26 + 0.51 * slot, 0, *UNTURNED], [0.25] * 3, 5
        )
    empty.wait(4)
    assert empty.thing(2)[:3] == pytest.approx([0.06, 2.25, 0], abs=0.03)
    assert not any(_velocity(empty, slot).any() for slot in range(3))
    remove()
    empty.wait(3)
    assert empty.thing(0)[1] == pytest.approx(0.25, abs=0.01) and empty.thing(2)[1] < 1.3


def test_it_walks_up_a_ramp_and_under_a_roof(library, hero):
    frames, slope = hero.clip("walk", 6), 0.07
    game = Game(library, hero.bundle, frames[0])
    library.world_set_box(game.world, 0, _tilted(1, -0.5, 0, slope), [12, 0.5, 3])
    library.world_set_box(game.world, 1, [0, 3, 0, *UNTURNED], [12, 0.1, 3])
    for bones in frames:
        floor = library.world_ground_height(game.world, bones[0, 0], 2, 0)
        game.frame(carried(bones, (0, floor, 0)), floor=floor)
    x, y = game.body()[:2]
    assert not library.character_fallen(game.hero) and x > 4.5
    assert y - slope * (x - 1) == pytest.approx(frames[:, 0, 1].mean() + 0.07, abs=0.08)


def test_it_is_not_teleported_into_a_step(game, library, standing):
    library.world_set_box(game.world, 0, [0, 0, 1, *UNTURNED], [1, 0.12, 1])
    library.character_teleport(game.hero, standing, 0.0)
    assert game.bones()[:, 1] == pytest.approx(standing[:, 1] + 0.12, abs=0.01)


def test_it_rides_a_box_that_the_caller_raises(game, library):
    for height in np.linspace(0, 0.5, 120):
        library.world_set_box(game.world, 0, [0, height - 0.5, 0, *UNTURNED], [2, 0.5, 2])
        assert game.wait(1 / 30) == [FOLLOWING]
    assert game.body("left_ankle")[1] == pytest.approx(0.53, abs=0.04)


def _eventful(game, frames, start, end):
    library, shown = game.library, []
    for frame in range(start, end):
        if frame == 70:
            library.object_set_ball(
                game.world, 1, game.body()[:3] + np.float32([0, 0.4, 1]), 0.3, 60
            )
            library.object_set_velocity(game.world, 1, [1, 0, -9, 0, 0, 0])
        game.frame(frames[frame], (0.011, 0.023, 0.017)[frame % 3])
        shown += [game.bones().tobytes(), game.thing(0).tobytes()]
    return shown


def test_runs_and_restored_runs_have_the_same_bits(library, hero):
    frames = hero.clip("walk", 8, 60)
    games = [Game(library, hero.bundle, frames[0]) for _ in range(3)]
    for own in games:
        library.world_set_box(own.world, 2, _tilted(1, -0.5, 0, 0.05), [5, 0.5, 3])
        library.object_set_box(own.world, 0, [1, 0.5, 0, *UNTURNED], [0.2] * 3, 2)
    first, second, third = games
    whole = _eventful(first, frames, 0, 480)
    for start, end in ((0, 50), (50, 131), (131, 480)):  # It walks, it falls, and it gets up.
        saved = second.snapshot()
        assert _eventful(second, frames, start, end) == whole[2 * start : 2 * end]
        library.world_restore(third.world, saved, len(saved))
        assert _eventful(third, frames, start, 480) == whole[2 * start :]
        assert end != 131 or library.character_fallen(second.hero)
    assert first.snapshot().tobytes() == second.snapshot().tobytes() == third.snapshot().tobytes()


def test_what_is_refused_changes_nothing(game, library, hero, cartoon, standing):
    def spoiled(value, columns=slice(1)):
        bones = standing.copy()
        bones[-1, columns] = value
        return bones

    def restore(snapshot):
        library.world_restore(world, snapshot, len(snapshot))

    game.add(carried(standing, (3, 0, 0)))
    game.wait(0.2)
    world, own, saved = game.world, game.hero, game.snapshot()
    flipped, forged = saved.copy(), saved.copy()
    flipped[-1] ^= 1
    forged[12:] = 0x7F
    forged[:4] = np.array([zlib.crc32(forged[4:])], np.uint32).view(np.uint8)
    for code, call, *values in [
        (NOT_FINITE, library.character_animate, own, spoiled(np.nan), 0),
        (NOT_FINITE, library.character_animate, own, standing, np.inf),
        (NOT_FINITE, library.character_teleport, own, spoiled(np.inf, slice(6, 7)), 0),
        (RANGE, library.character_animate, own, spoiled(0, slice(3, 7)), 0),
        (RANGE, library.character_animate, own, spoiled(1e5), 0),
        (NOT_FINITE, library.world_step, world, np.nan),
        (RANGE, library.world_step, world, -0.01),
        (RANGE, library.world_step, world, 0.26),
        (RANGE, library.character_set_delay, own, 0.31),
        (RANGE, library.character_set_assist, own, 1.1),
        (RANGE, library.character_set_strength, own, 6, 1),
        (RANGE, library.character_hit, own, 15, [0, 1, 0], [1, 0, 0]),
        (NOT_FINITE, library.character_hit, own, 0, [0, 1, 0], [np.nan, 0, 0]),
        (RANGE, library.world_set_box, world, 16, [0, 0, 0, *UNTURNED], [1, 1, 1]),
        (RANGE, library.object_set_ball, world, 0, [0, 0, 0], 0.1, 0),
        (RANGE, library.object_set_velocity, world, 0, [0] * 6),
        (FULL, library.world_set_heights, world, [0] * 1025, 25, 41, 0, 0, 1),
        (FULL, library.world_set_heights, world, [0], 2**16, 2**16, 0, 0, 1),
        (RANGE, library.created, library.world_create, 257, 0, 0, 0),
        (FULL, game.add, standing),
        (FULL, library.world_save, world, saved.copy(), len(saved) - 1),
        (DAMAGED, restore, saved[:-1]),
        (DAMAGED, restore, flipped),
        (DAMAGED, restore, forged),
        (MISMATCH, restore, Game(library, cartoon.bundle, room=(2, 16, 4, 1024)).snapshot()),
    ]:
        with pytest.raises(Refusal, match=f"^{code}$"):
            call(*values)
        assert game.snapshot().tobytes() == saved.tobytes()
    assert len({library.error_text(code) for code in range(-8, 1)}) == 9

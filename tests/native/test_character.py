"""What a game does to a character."""

import numpy as np
import pytest

from support.native import DOWN, FOLLOWING, GETTING_UP, LEFT_LEG, RIGHT_ARM, Game, carried

CHEST = 1


def _hit(game, speed, mass):
    """As much as would give the whole body that velocity."""
    game.library.character_hit(
        game.hero, CHEST, game.body("chest"), (mass * np.array(speed)).tolist()
    )


def test_a_hit_gives_its_momentum(game, library, hero, standing):
    library.character_teleport(game.hero, carried(standing, (0, 50, 0)), 50.0)
    library.character_set_limp(game.hero, 1)
    library.character_hit(game.hero, -1, game.body("left_knee"), [9, 0, -18])
    masses, centres = np.array([own.mass for own in hero.character.bodies]), []
    for _ in range(2):
        game.wait(0.2)
        centres.append(masses @ [game.body(own.name)[:3] for own in hero.character.bodies])
    assert np.diff(centres, axis=0)[0, ::2] / 0.2 == pytest.approx([9, -18], rel=0.03)


def test_it_staggers_under_a_light_ball_and_comes_back(game, library, hero):
    game.wait(1)
    start, far = game.body("chest"), 0.0
    library.object_set_ball(
        game.world, 0, start[:3] + np.float32([1, 0.05, 0]), 0.12, hero.mass / 20
    )
    library.object_set_velocity(game.world, 0, [-9, 0, 0, 0, 0, 0])
    for _ in range(45):
        assert game.wait(0.1) == [FOLLOWING]
        far = max(far, start[0] - game.body("chest")[0])
    assert far > 0.05 and np.linalg.norm(game.body("chest")[:3] - start[:3]) < 0.3


@pytest.mark.parametrize("figure", ["hero", "cartoon"])
@pytest.mark.parametrize("side", [1, -1])
def test_it_falls_under_a_heavy_ball_and_gets_up(library, request, figure, side):
    own = request.getfixturevalue(figure)
    game = Game(library, own.bundle, own.clip("stand", 0)[0])
    height = game.body()[1]
    library.object_set_ball(
        game.world, 0, game.body("chest")[:3] + np.float32([side, 0.2, 0]), 0.3, own.mass
    )
    library.object_set_velocity(game.world, 0, [-10 * side, 0, 0, 0, 0, 0])
    assert game.wait(1.2) == [FOLLOWING, DOWN] and library.character_fallen(game.hero)
    library.object_remove(game.world, 0)
    assert game.wait(20)[-2:] == [GETTING_UP, FOLLOWING] and not library.character_fallen(game.hero)
    assert game.body()[1] == pytest.approx(height, abs=0.06)


def test_it_lies_while_limp_and_then_gets_up(game, library):
    library.character_set_limp(game.hero, 1)
    assert game.wait(8) == [DOWN] and library.character_fallen(game.hero)
    before = game.bones()
    game.wait(1)
    assert before[:, 1].max() < 0.7 and np.abs(game.bones() - before)[:, :3].max() < 0.03
    library.character_set_limp(game.hero, 0)
    assert game.wait(20)[-2:] == [GETTING_UP, FOLLOWING]


def test_a_moment_of_limpness_is_no_fall(game, library):
    library.character_set_limp(game.hero, 1)
    assert game.wait(0.07) == [DOWN] and not library.character_fallen(game.hero)
    library.character_set_limp(game.hero, 0)
    assert game.wait(3) == [FOLLOWING]


def test_assist_lets_it_bear_harder_hits(library, hero, standing):
    def bears(assist, speed):
        game = Game(library, hero.bundle, standing)
        library.character_set_assist(game.hero, assist)
        _hit(game, (-speed, 0, 0), hero.mass)
        return game.wait(3) == [FOLLOWING]

    assert bears(0, 0.3) and not bears(0, 3) and bears(0.6, 3) and bears(1, 30)


def test_a_pinned_character_follows_its_animation_into_the_air(game, library, standing):
    library.character_set_assist(game.hero, 1)
    for height in np.minimum(np.arange(60) / 20, 2):
        game.frame(carried(standing, (0, height, 0)), floor=height)
    assert np.abs(game.bones() - carried(standing, (0, 2, 0)))[:, :3].max() < 0.02


def test_a_weak_arm_hangs_and_weak_legs_stay_down(library, hero):
    game = Game(library, hero.bundle)  # With its arms held out.
    library.character_set_strength(game.hero, RIGHT_ARM, 0)
    library.character_set_assist(game.hero, 0.3)
    assert game.wait(4) == [FOLLOWING]
    assert game.body("left_wrist")[1] - game.body("right_wrist")[1] > 0.35
    library.character_set_assist(game.hero, 0)
    for limb in (LEFT_LEG, LEFT_LEG - 1):
        library.character_set_strength(game.hero, limb, 0)
    assert game.wait(10) == [FOLLOWING, DOWN]


def test_a_hand_is_dragged_with_a_limited_force(game, library, hero):
    library.character_set_assist(game.hero, 0.6)
    library.character_set_strength(game.hero, RIGHT_ARM, 0.1)
    start, weight = game.body("right_wrist")[:3], 9.8 * hero.mass
    target = start + np.float32([0.35, 0.35, 0.1])
    library.character_grab(game.hero, -1, start, 200)
    library.character_drag(game.hero, target)
    game.wait(1)
    assert np.linalg.norm(game.body("right_wrist")[:3] - target) < 0.02
    library.character_set_limp(game.hero, 1)
    for force, lifts in ((0.8 * weight, False), (1.5 * weight, True)):
        library.character_grab(game.hero, -1, game.body("right_wrist"), force)
        library.character_drag(game.hero, [0, 4, 0])
        game.wait(4)
        assert (game.body("left_ankle")[1] > 1) == lifts
    library.character_release(game.hero)
    game.wait(2)
    assert game.body()[1] < 0.4


def test_a_ray_picks_the_nearest_body(game, library, hero):
    chest, hit = game.body("chest")[:3], np.zeros(3, np.float32)
    assert (
        library.character_raycast(game.hero, chest + np.float32([5, 0, 0]), [-2, 0, 0], hit)
        == CHEST
    )
    assert hit - chest == pytest.approx(
        [hero.character.bodies[CHEST].shapes[0].radius, 0, 0], abs=1e-3
    )
    for way in ([1, 0, 0], [0, 0, 0], [np.nan, 0, 0]):
        assert library.character_raycast(game.hero, chest + np.float32([5, 0, 0]), way, hit) == -1
    shapes = library.written(
        library.character_shapes, (library.bundle_shape_count(hero.bundle), 12), game.hero
    )
    for row, body in zip(shapes, hero.character.bodies, strict=True):
        assert row[:3] == pytest.approx(game.body(body.name)[:3], abs=1e-5)
        assert row[7:11] == pytest.approx([*body.shapes[0].half_extents, body.shapes[0].radius])


def test_the_animation_can_come_to_a_character_that_fell(game, library, hero, standing):
    move, yaw, pivot = np.zeros(3), 0.0, np.zeros(2, np.float32)
    _hit(game, (0, 0, 5), hero.mass)
    for frame in range(600):
        x, z, turn = library.written(library.character_catch_up, 3, game.hero, 1, pivot)
        move, yaw = np.add(move, (x, 0, z)), yaw + turn
        pivot[:] = move[::2]
        game.frame(carried(standing, move, yaw))
        if frame == 500:
            settled = move
    assert library.character_activity(game.hero) == FOLLOWING and move[2] > 1 and abs(yaw) > 0.1
    assert np.abs(game.bones() - carried(standing, move, yaw))[:, :3].max() < 0.25
    assert np.linalg.norm(move - settled) < 0.05


def test_it_turns_back_to_an_animation_that_stays(game, library, hero, standing):
    _hit(game, (0, 0, 4), hero.mass)
    assert game.wait(25)[-2:] == [GETTING_UP, FOLLOWING]
    assert abs(game.bones()[0, 3:] @ standing[0, 3:]) > np.cos(0.25)


def test_teleporting_far_away_puts_it_on_its_feet(game, library, hero, standing):
    _hit(game, (5, 0, 0), hero.mass)
    assert game.wait(1.5)[-1] == DOWN
    library.world_set_box(game.world, 0, [9000, 99, -9000, 0, 0, 0, 1], [5, 1, 5])
    there = carried(standing, (9000, 100, -9000), 2.0)
    library.character_teleport(game.hero, there, 100.0)
    assert game.wait(4) == [FOLLOWING] and not library.character_fallen(game.hero)
    assert np.abs(game.bones() - there)[:, :3].max() < 0.2


def test_a_sleeper_shows_its_animation_and_wakes_at_its_speed(game, library, hero):
    frames = hero.clip("run", 4)
    library.character_set_delay(game.hero, 0.2)
    library.character_set_asleep(game.hero, 1)
    library.object_set_box(game.world, 0, [1.5, 0.5, 0, 0, 0, 0, 1], [0.3, 0.5, 0.5], 1)
    for bones in frames[:61]:
        game.frame(bones)
    assert game.bones()[:, :3] == pytest.approx(frames[54, :, :3], abs=1e-4)
    assert game.thing(0)[:3] == pytest.approx([1.5, 0.5, 0], abs=0.01)
    library.character_set_asleep(game.hero, 0)
    for bones in frames[61:]:
        game.frame(bones)
    assert not library.character_fallen(game.hero)
    assert game.body()[0] == pytest.approx(frames[-7, 0, 0], abs=0.8)


def test_characters_collide_and_can_be_destroyed(game, library, hero, standing):
    other = game.add(carried(standing, (0.6, 0, 0)))
    _hit(game, (4, 0, 0), hero.mass)
    game.wait(1)
    assert game.body("chest", other)[0] > 0.9
    library.character_destroy(other)
    third = game.add(carried(standing, (0, 0, 5)))
    game.wait(1)
    assert library.character_activity(third) == FOLLOWING

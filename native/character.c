/* A character's life, its settings, and its bones in and out. */
#include "character.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_DELAY 0.1f
#define LET_BE 0.1f /* Metres of a gap that are not caught up, or a model would creep after its body's sway. */

static dm_error check_bones(const dm_bundle *bundle, const float *bones, float floor) {
    TRY(dm_check_transforms(bones, bundle->rig.count));
    return dm_check_number(floor, -DM_MAX_DISTANCE, DM_MAX_DISTANCE);
}

dm_error dm_character_create(dm_world *world, const dm_bundle *bundle, const float *bones, float floor,
                             dm_character **created) {
    TRY(check_bones(bundle, bones, floor));
    TRY(require(world->character_count < world->character_room, DM_ERROR_FULL));
    size_t count = (size_t)bundle->rig.count;
    dm_character *own = calloc(1, sizeof *own);
    transform *sets = calloc((BONE_SETS + 1) * count, sizeof *sets);
    float *placed = calloc(count * DM_TRANSFORM_FLOATS, sizeof *placed);
    if (!own || !sets || !placed) {
        free(own);
        free(sets);
        free(placed);
        return DM_ERROR_MEMORY;
    }
    character_state *state = &own->state;
    own->world = world;
    own->bundle = bundle;
    own->animation = (animation){bundle, &state->animation, sets, sets + BONE_SETS * count, placed};
    own->tree = (tree){
        .model = bundle->model,
        .state = &state->tree,
        .contacts = state->contacts,
        .motors = state->motors,
        .pushes = own->pushes,
        .grip = &state->grip,
        .frames = own->frames,
        .solids = own->solids,
        .factors = own->factors,
    };
    for (int limb = 0; limb < DM_LIMB_COUNT; limb++) state->strengths[limb] = 1;
    state->animation.wanted_delay = DEFAULT_DELAY * ACTION_RATE;
    world->characters[world->character_count++] = *created = own;
    dm_list_trees(world);
    return dm_character_teleport(own, bones, floor);
}

static void vanish(dm_character *character) {
    if (character->state.tree.present) dm_disturb(character->world, character->tree.bounds);
    character->state.tree.present = 0;
}

void dm_character_destroy(dm_character *character) {
    if (!character) return;
    dm_world *world = character->world;
    vanish(character);
    int kept = 0;
    for (int at = 0; at < world->character_count; at++) {
        if (world->characters[at] != character) world->characters[kept++] = world->characters[at];
    }
    world->character_count = kept;
    dm_list_trees(world);
    free(character->animation.sets);
    free(character->animation.bones);
    free(character);
}

dm_error dm_character_teleport(dm_character *character, const float *bones, float floor) {
    TRY(check_bones(character->bundle, bones, floor));
    vanish(character);
    dm_restart_animation(&character->animation, bones, floor);
    character->state.tick = 0;
    dm_start_following(character);
    if (character->state.asleep) vanish(character);
    return DM_OK;
}

dm_error dm_character_animate(dm_character *character, const float *bones, float floor) {
    TRY(check_bones(character->bundle, bones, floor));
    dm_localize_bones(&character->bundle->rig, bones, bone_set(&character->animation, LATEST));
    character->state.animation.floors[LATEST] = floor;
    return DM_OK;
}

static void give_hits(dm_character *character) {
    character_state *state = &character->state;
    float share = state->hit_ticks > 0 ? 1 / (float)state->hit_ticks-- : 0;
    for (int at = 0; at < BODIES; at++) {
        wrench *left = &state->hits[at];
        character->pushes[at] = (wrench){scale(left->torque, share * TICK_RATE), scale(left->force, share * TICK_RATE)};
        *left = (wrench){scale(left->torque, 1 - share), scale(left->force, 1 - share)};
    }
}

void dm_prepare_tick(dm_character *character, float share) {
    character_state *state = &character->state;
    if (state->tick == 0) dm_record_action(&character->animation, share);
    if (!state->asleep) {
        if (state->tick == 0) dm_act(character);
        give_hits(character);
        dm_add_help(character);
    }
    state->tick = (state->tick + 1) % ACTION_TICKS;
}

void dm_finish_frame(dm_character *character) {
    animation *own = &character->animation;
    memcpy(bone_set(own, EARLIER), bone_set(own, LATEST), (size_t)character->bundle->rig.count * sizeof(transform));
    own->state->floors[EARLIER] = own->state->floors[LATEST];
}

void dm_unbent_bones(const dm_character *character) {
    const animation *own = &character->animation;
    dm_animated_bones(own, shown_time(character), own->local);
    if (character->state.hold > 0)
        dm_mix_bones(&character->bundle->rig, own->local, bone_set(own, HELD), character->state.hold, own->local);
}

void dm_character_bones(const dm_character *character, float *bones) {
    dm_unbent_bones(character);
    dm_place_bones(&character->bundle->rig, character->animation.local, bones);
    if (character->state.asleep && character->state.activity == DM_FOLLOWING) return;
    frame frames[BODIES];
    place root = dm_shown_frames(&character->tree, shown_share(character->world), frames);
    dm_bend_bones(&character->bundle->rig, frames, root, bones);
}

dm_error dm_character_set_delay(dm_character *character, float seconds) {
    TRY(dm_check_number(seconds, 0, DM_MAX_DELAY));
    character->state.animation.wanted_delay = seconds * ACTION_RATE;
    return DM_OK;
}

float dm_character_delay(const dm_character *character) {
    return character->state.animation.wanted_delay / ACTION_RATE;
}

dm_error dm_character_catch_up(dm_character *character, float share, const float pivot[2], float move_and_turn[3]) {
    TRY(dm_check_number(share, 0, 1));
    TRY(dm_check_numbers(pivot, 2, -DM_MAX_DISTANCE, DM_MAX_DISTANCE));
    character_state *state = &character->state;
    if (state->asleep && state->activity == DM_FOLLOWING) share = 0;
    place centre = place_at(vector(pivot[0], 0, pivot[1]));
    float yaw = share * state->yaw, ticks = state->tick ? (float)state->tick : ACTION_TICKS;
    pose animated;
    dm_animated_pose(&character->animation, ticks / ACTION_TICKS, &animated);
    place before = animated.position;
    dm_turn_pose(&animated, centre, about_y(yaw));
    vec3 gap = horizontal(from_to(before, state->tree.pose.position));
    gap = subtract(gap, no_longer_than(gap, LET_BE * character->bundle->size));
    vec3 move = add_scaled(horizontal(from_to(animated.position, before)), gap, share);
    if (yaw != 0 || dot(move, move) > 0) dm_move_animation(&character->animation, centre, about_y(yaw), move);
    state->yaw -= yaw;
    write_vector(move_and_turn, vector(move.x, move.z, yaw));
    return DM_OK;
}

dm_error dm_character_set_strength(dm_character *character, dm_limb limb, float strength) {
    TRY(check_index((int)limb, DM_LIMB_COUNT));
    TRY(dm_check_number(strength, 0, 1));
    character->state.strengths[limb] = strength;
    return DM_OK;
}

dm_error dm_character_set_assist(dm_character *character, float assist) {
    TRY(dm_check_number(assist, 0, 1));
    character->state.assist = assist;
    return DM_OK;
}

void dm_character_set_limp(dm_character *character, int limp) { character->state.limp = limp != 0; }

void dm_character_set_asleep(dm_character *character, int asleep) {
    character_state *state = &character->state;
    if (state->asleep == (asleep != 0)) return;
    state->asleep = asleep != 0;
    if (asleep) {
        vanish(character);
        state->tree.previous = state->tree.pose;
    } else if (state->activity == DM_FOLLOWING) {
        dm_start_following(character);
    } else {
        state->tree.present = 1;
        state->tree.boxes_last = 0;
    }
}

dm_activity dm_character_activity(const dm_character *character) { return (dm_activity)character->state.activity; }

int dm_character_fallen(const dm_character *character) { return character->state.recovery.lying; }

#include "animation.h"

#include <string.h>

/* Past the newest pose, its velocity dies away over this many seconds: the travel's, and the rest's. */
#define TRAVEL_COASTING 0.5f
#define COASTING 0.12f
#define DELAY_SLEW 0.2f /* The most that the animation runs fast or slow while its delay changes. */

static size_t set_size(const animation *animation) { return (size_t)animation->bundle->rig.count * sizeof(transform); }

void dm_restart_animation(animation *animation, const float *bones, float floor) {
    animation_state *state = animation->state;
    dm_localize_bones(&animation->bundle->rig, bones, animation->sets);
    dm_place_bones(&animation->bundle->rig, animation->sets, animation->bones);
    dm_pose_from_bones(animation->bundle, animation->bones, floor, &state->poses[0]);
    for (int set = 1; set < BONE_SETS; set++) memcpy(bone_set(animation, set), animation->sets, set_size(animation));
    for (int at = 1; at < HISTORY; at++) state->poses[at] = state->poses[0];
    for (int at = 0; at <= LATEST; at++) state->floors[at] = floor;
    state->delay = state->wanted_delay;
    state->begun = 0;
}

void dm_record_action(animation *animation, float share) {
    animation_state *state = animation->state;
    const rig *rig = &animation->bundle->rig;
    memmove(bone_set(animation, 1), animation->sets, (HISTORY - 1) * set_size(animation));
    memmove(state->poses + 1, state->poses, (HISTORY - 1) * sizeof *state->poses);
    memmove(state->floors + 1, state->floors, (HISTORY - 1) * sizeof *state->floors);
    dm_mix_bones(rig, bone_set(animation, EARLIER), bone_set(animation, LATEST), share, animation->sets);
    state->floors[0] = mix(state->floors[EARLIER], state->floors[LATEST], share);
    dm_place_bones(rig, animation->sets, animation->bones);
    dm_pose_from_bones(animation->bundle, animation->bones, state->floors[0], &state->poses[0]);
    state->delay = state->begun ? towards(state->delay, state->wanted_delay, DELAY_SLEW) : state->wanted_delay;
    state->begun = 1;
}

void dm_move_animation(animation *animation, place pivot, quat turn, vec3 move) {
    for (int set = 0; set < BONE_SETS; set++) {
        transform *top = bone_set(animation, set);
        vec3 lever = rotate(turn, from_to(pivot, place_at(top->position)));
        *top = (transform){rounded(moved(pivot, add(lever, move))), normalized(multiply(turn, top->turn))};
    }
    for (pose *own = animation->state->poses; own < animation->state->poses + HISTORY; own++) {
        dm_turn_pose(own, pivot, turn);
        own->position = moved(own->position, move);
    }
}

/* The action of the history that comes just after an age, and the share of the way from it to the one before. */
static int locate(float age, float *share) {
    int index = (int)clamp(age, 0, HISTORY - 2);
    *share = clamp(age - (float)index, 0, 1);
    return index;
}

static void extrapolate(const animation *animation, float seconds, pose *out) {
    const model *model = &animation->bundle->model;
    const pose *newest = animation->state->poses;
    float travel = -TRAVEL_COASTING * expm1f(-seconds / TRAVEL_COASTING),
          rest = -COASTING * expm1f(-seconds / COASTING);
    motion rates;
    dm_motion_between(model, newest + 1, newest, &rates);
    dm_move_pose(model, newest, &rates, rest, out);
    out->position = moved(out->position, scale(horizontal(rates.velocity), travel - rest));
}

float dm_animated_pose(const animation *animation, float ahead, pose *out) {
    const animation_state *state = animation->state;
    float age = state->delay - ahead, share;
    int index = locate(age, &share);
    if (age < 0) {
        extrapolate(animation, -age / ACTION_RATE, out);
    } else {
        dm_mix_poses(&animation->bundle->model, &state->poses[index], &state->poses[index + 1], share, out);
    }
    return mix(state->floors[index], state->floors[index + 1], share);
}

void dm_animated_bones(const animation *animation, float ahead, transform *out) {
    float age = animation->state->delay - ahead, share;
    int index = locate(age, &share), other = index + 1;
    if (age < 0) {
        other = EARLIER;
        share = clamp(-age / ahead, 0, 1);
    }
    dm_mix_bones(&animation->bundle->rig, bone_set(animation, index), bone_set(animation, other), share, out);
}

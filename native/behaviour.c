/* What a character does in each action: follow the animation, lie, or get up. */
#include "character.h"

#include <string.h>

/* It has fallen when its root is tipped this far against the wanted pose, as a cosine, or this much lower. */
#define LEAST_UPRIGHTNESS 0.2f
#define MOST_DROP 0.35f
#define MOST_HEAD_DROP 0.5f /* Of its height. A cartoon that lies on its large head has its pelvis nearly in place. */
/* That must hold for this many actions on end, as short legs are that far under a hop. A get-up has more. */
#define PATIENCE 5
#define RISING_PATIENCE 15
#define SETTLED_SPEED 0.7f
#define GATHERING_SPEED 3.5f /* Of its joints, in rad/s. */
#define FALLING_STRENGTH 0.25f
#define RISING_STRENGTH 0.25f /* That the legs and the trunk need, to try to get up. */
/* In actions: lying still; drawing its limbs to the get-up's first pose; the longest wait for stillness;
 * and the fade from the get-up's end to the animation. */
#define LYING 9
#define GATHERING 16
#define MOST_LYING 90
#define FADING 18
#define TURN_BACK 1.f /* The rad/s at which it turns to the animation's facing, without assist. */
/* A get-up has no help while it goes well. Between two shares of a fall it gets up to the first assist, which
 * then loses the second each second. Each one that ends in a fall gives the next one the third more. */
#define RESCUING 0.2f, 0.6f
#define RESCUE_ASSIST 0.75f
#define RESCUE_FADE 0.4f
#define RETRY_ASSIST 0.6f

static void raise_window(pose window[WINDOW], float height) {
    for (int at = 0; at < WINDOW; at++) window[at].position.y += (double)height;
}

static float yaw_step(const dm_character *character) {
    return TURN_BACK * (1 + 4 * character->state.assist) / ACTION_RATE;
}

/* The animation, turned by what is left of the character's yaw. Returns its floor. */
static float animation_window(const dm_character *character, pose window[WINDOW]) {
    float floor = dm_animated_pose(&character->animation, 0, window), yaw = character->state.yaw;
    place unturned = window->position;
    if (yaw != 0) window->turns[PELVIS] = multiply(about_y(yaw), window->turns[PELVIS]);
    for (int at = 1; at < WINDOW; at++) {
        pose *own = &window[at];
        dm_animated_pose(&character->animation, (float)at, own);
        if (character->state.yaw == 0) continue;
        if (character->state.activity == DM_FOLLOWING) yaw = towards(yaw, 0, yaw_step(character));
        vec3 step = from_to(unturned, own->position);
        unturned = own->position;
        own->position = moved(window[at - 1].position, rotate(about_y(yaw), step));
        own->turns[PELVIS] = multiply(about_y(yaw), own->turns[PELVIS]);
    }
    return floor;
}

static pose get_up_pose(const dm_character *character, int action) {
    const recovery *own = &character->state.recovery;
    const clip *clip = &character->bundle->get_ups[own->clip];
    pose found = clip->poses[action < clip->count ? action : clip->count - 1];
    found.position = moved(own->start, rotate(about_y(own->yaw), rounded(found.position)));
    found.turns[PELVIS] = multiply(about_y(own->yaw), found.turns[PELVIS]);
    return found;
}

static int get_up_length(const dm_character *character) {
    return character->bundle->get_ups[character->state.recovery.clip].count - 1;
}

/* The animation's share in the pose, that many actions from now. */
static float faded(const dm_character *character, int ahead) {
    return smoothstep((float)(character->state.recovery.actions + ahead - get_up_length(character)), 0, FADING);
}

/* The two are blended by their steps along the ground, so that the fade itself does not look like travel. */
static void blend_get_up(const dm_character *character, pose window[WINDOW]) {
    place last_own = {0, 0, 0}, last_animated = last_own;
    for (int at = 0; at < WINDOW; at++) {
        pose own = get_up_pose(character, character->state.recovery.actions + at), animated = window[at];
        float share = faded(character, at);
        dm_mix_poses(&character->bundle->model, &own, &animated, share, &window[at]);
        if (at > 0) {
            vec3 step = mix_vectors(from_to(last_own, own.position), from_to(last_animated, animated.position), share);
            window[at].position.x = window[at - 1].position.x + (double)step.x;
            window[at].position.z = window[at - 1].position.z + (double)step.z;
        }
        last_own = own.position;
        last_animated = animated.position;
    }
}

/* The poses that it should take, in the world. Returns the height that they stand at. */
static float plan(dm_character *character, pose window[WINDOW]) {
    character_state *state = &character->state;
    if (state->activity == DM_GETTING_UP && faded(character, 0) == 0) {
        dm_animated_pose(&character->animation, 0, window);
        state->yaw = yaw_between(window->turns[PELVIS], get_up_pose(character, get_up_length(character)).turns[PELVIS]);
    }
    float floor = animation_window(character, window), pinned = smoothstep(state->assist, 0.8f, 1);
    if (state->activity == DM_GETTING_UP) {
        blend_get_up(character, window);
        pinned *= faded(character, 0);
    }
    float ground = mix(state->ground, floor, pinned);
    raise_window(window, ground);
    /* The policy has not learned to follow a pose from further off. */
    vec3 gap = horizontal(from_to(window->position, state->tree.pose.position));
    vec3 excess = subtract(gap, no_longer_than(gap, character->bundle->max_drift));
    for (int at = 0; at < WINDOW; at++) window[at].position = moved(window[at].position, excess);
    return ground;
}

/* From 0 in the wanted pose to 1 at a fall. */
static float falling(const dm_character *character, const pose *wanted) {
    float uprightness = dot(character->frames[PELVIS].rotation.y, to_matrix(wanted->turns[PELVIS]).y);
    float drop = from_to(character->state.tree.pose.position, wanted->position).y;
    const body *bodies = character->bundle->bodies;
    frame frames[BODIES];
    dm_place_frames(&character->bundle->model, wanted->turns, frames);
    float head_drop =
        drop + mass_centre(&bodies[HEAD], &frames[HEAD]).y - mass_centre(&bodies[HEAD], &character->frames[HEAD]).y;
    float head_height = bodies[HEAD].moment.y / bodies[HEAD].mass + bodies[HEAD].offset.y + bodies[CHEST].offset.y -
                        bodies[RIGHT_LEG + 1].offset.y - bodies[RIGHT_LEG + 2].offset.y;
    float dropped =
        most(ramp(drop, 0, MOST_DROP * character->bundle->size), ramp(head_drop, 0, MOST_HEAD_DROP * head_height));
    return most(ramp(uprightness, 1, LEAST_UPRIGHTNESS), dropped);
}

static void rescue(character_state *state, float falling) {
    float needed =
        most(RESCUE_ASSIST * ramp(falling, RESCUING), least(RETRY_ASSIST * (float)state->recovery.failures, 1));
    state->rescue = most(state->rescue - RESCUE_FADE / ACTION_RATE, state->activity == DM_GETTING_UP ? needed : 0);
}

static void go_down(dm_character *character) {
    character_state *state = &character->state;
    dm_unbent_bones(character);
    memcpy(bone_set(&character->animation, HELD), character->animation.local,
           (size_t)character->bundle->rig.count * sizeof(transform));
    state->hold = 1;
    state->activity = DM_DOWN;
    state->recovery.actions = state->recovery.resting = 0;
}

static bool may_rise(const character_state *state) {
    const float *strengths = state->strengths;
    float weakest = least(strengths[DM_LIMB_TRUNK], least(strengths[DM_LIMB_RIGHT_LEG], strengths[DM_LIMB_LEFT_LEG]));
    return !state->limp && !state->grip.held && (weakest >= RISING_STRENGTH || state->assist >= 1);
}

static void begin_getting_up(dm_character *character) {
    character_state *state = &character->state;
    recovery *own = &state->recovery;
    const pose *first = character->bundle->get_ups[own->clip].poses;
    own->yaw = yaw_between(first->turns[PELVIS], state->tree.pose.turns[PELVIS]);
    own->start = moved(state->tree.pose.position, negate(rotate(about_y(own->yaw), rounded(first->position))));
    own->start.y = 0;
    own->actions = own->astray = 0;
    state->activity = DM_GETTING_UP;
}

/* Moves the joints' targets towards the get-up's first pose, as a sudden pull would throw the body. Returns
 * whether they are there. */
static bool gather(dm_character *character) {
    const character_state *state = &character->state;
    const quat *goals = character->bundle->get_ups[state->recovery.clip].poses->turns;
    quat turns[BODIES] = {UNTURNED};
    float step = GATHERING_SPEED / ACTION_RATE, furthest = 0;
    for (int at = 1; at < BODIES; at++) {
        vec3 gap = difference(state->motors[at].target.turn, goals[at]);
        turns[at] = normalized(multiply(state->motors[at].target.turn, exponential(no_longer_than(gap, step))));
        furthest = most(furthest, length(gap));
    }
    dm_slacken(character, turns,
               mix(FALLING_STRENGTH, 1, ramp((float)state->recovery.resting, LYING, LYING + GATHERING / 2)));
    return furthest < step;
}

static void lie(dm_character *character) {
    character_state *state = &character->state;
    recovery *own = &state->recovery;
    /* Gathering its limbs moves it too. */
    float slow = SETTLED_SPEED * sqrtf(character->bundle->size) * (own->resting > LYING ? 3.f : 1.f);
    if (!may_rise(state) || !own->lying) own->actions = own->resting = 0;
    own->resting = length(state->tree.motion.velocity) < slow || own->actions >= MOST_LYING ? own->resting + 1 : 0;
    if (own->actions < MOST_LYING) own->actions++;
    own->clip = character->frames[PELVIS].rotation.y.x > 0 ? FACE_UP : FACE_DOWN;
    if (state->limp) {
        quat straight[BODIES];
        for (int at = 0; at < BODIES; at++) straight[at] = UNTURNED;
        dm_slacken(character, straight, 0);
    } else if (own->resting <= LYING) {
        dm_slacken(character, state->tree.pose.turns, FALLING_STRENGTH); /* Its joints only brake. */
    } else if (own->resting >= LYING + GATHERING * (gather(character) ? 1 : 4)) {
        begin_getting_up(character);
    }
}

static void advance(dm_character *character) {
    character_state *state = &character->state;
    if (state->activity == DM_FOLLOWING) {
        state->yaw = towards(state->yaw, 0, yaw_step(character));
        state->hold = towards(state->hold, 0, 1.f / FADING);
        return;
    }
    state->recovery.actions++;
    state->hold = 1 - faded(character, 0);
    if (state->hold > 0) return;
    state->activity = DM_FOLLOWING;
    state->recovery.lying = state->recovery.failures = 0;
}

void dm_act(dm_character *character) {
    character_state *state = &character->state;
    recovery *own = &state->recovery;
    pose window[WINDOW];
    dm_find_footing(character);
    if (state->activity == DM_DOWN && !state->limp && !own->lying) state->activity = DM_FOLLOWING;
    float ground = plan(character, window), share = falling(character, window);
    rescue(state, share);
    float assist = most(state->assist, state->rescue);
    int patience = state->activity == DM_GETTING_UP ? RISING_PATIENCE : PATIENCE;
    own->astray = share >= 1 && (assist < 1 || state->limp) ? own->astray + (own->astray < patience) : 0;
    bool falls = own->astray >= patience;
    if (state->activity != DM_DOWN && (falls || state->limp)) {
        if (falls && state->activity == DM_GETTING_UP && RETRY_ASSIST * (float)own->failures < 1) own->failures++;
        go_down(character);
    }
    own->lying |= falls;
    if (state->activity == DM_DOWN) {
        lie(character);
    } else {
        dm_follow(character, window, ground, assist);
        advance(character);
    }
}

void dm_start_following(dm_character *character) {
    character_state *state = &character->state;
    float ahead = state->tick ? (float)state->tick / ACTION_TICKS : 1;
    pose now, next;
    motion rates;
    state->ground = dm_animated_pose(&character->animation, ahead, &now);
    dm_animated_pose(&character->animation, ahead + 1, &next);
    dm_motion_between(&character->bundle->model, &now, &next, &rates);
    now.position.y += (double)state->ground;
    dm_start_tree(&character->tree, &now, &rates);
    dm_find_footing(character);
    now.position.y += (double)dm_depth_of_feet(character);
    dm_start_tree(&character->tree, &now, &rates);
    memset(&state->recovery, 0, sizeof state->recovery);
    memset(state->hits, 0, sizeof state->hits);
    state->activity = DM_FOLLOWING;
    state->hit_ticks = state->grip.held = 0;
    state->yaw = state->hold = state->rescue = 0;
    /* Until its next action. */
    dm_slacken(character, next.turns, 1);
}

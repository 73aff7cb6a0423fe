/* The caller's animation: frames at any rate, kept at the policy's, delayed, and carried on into the future. */
#ifndef DEEPMIMIC_ANIMATION_H
#define DEEPMIMIC_ANIMATION_H

#include "rig.h"

/* A *window* has a pose for now and for each action up to the policy's furthest look ahead, and one more
 * for the velocity there. */
enum { WINDOW = 11, HISTORY = 11 };

/* Sets of local bones. After one for each action of the history, newest first, come the caller's at the
 * last step's end and at the next one's, and those at which a fallen character's other bones hold still. */
enum { EARLIER = HISTORY, LATEST, HELD, BONE_SETS };

typedef struct animation_state {
    pose poses[HISTORY];
    float floors[LATEST + 1];
    float delay, wanted_delay; /* In actions. */
    int begun;                 /* Whether an action has been recorded since the restart. */
} animation_state;

typedef struct animation {
    const dm_bundle *bundle;
    animation_state *state;
    transform *sets;
    /* Working memory. */
    transform *local;
    float *bones;
} animation;

static inline transform *bone_set(const animation *own, int set) { return own->sets + set * own->bundle->rig.count; }

/* As if it had always been in that pose. */
void dm_restart_animation(animation *animation, const float *bones, float floor);
/* Adds an action to the history, that `share` of the way through the caller's step. */
void dm_record_action(animation *animation, float share);
/* Turns all of it about the vertical through `pivot`, and then moves it. */
void dm_move_animation(animation *animation, place pivot, quat turn, vec3 move);
/* The delayed pose, `ahead` actions after the newest, with its height from its floor. Returns that floor. */
float dm_animated_pose(const animation *animation, float ahead, pose *out);
/* The delayed local bones, `ahead` actions after the newest, which is the caller's present. */
void dm_animated_bones(const animation *animation, float ahead, transform *out);

#endif

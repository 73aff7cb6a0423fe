/* A character's insides. */
#ifndef DEEPMIMIC_CHARACTER_H
#define DEEPMIMIC_CHARACTER_H

#include "animation.h"
#include "world.h"

/* Where the helping force wants each body's centre at the start of the action, and its velocity. */
typedef struct help {
    place origin;
    vec3 centres[BODIES], velocities[BODIES];
    float assist;
    float unused; /* A snapshot has no padding. */
} help;

/* A fall, and the getting up. */
typedef struct recovery {
    place start;  /* Where the get-up's origin lies in the world, */
    float yaw;    /* and its turn about Y. */
    int clip;     /* FACE_UP or FACE_DOWN. */
    int actions;  /* Since the activity began. */
    int resting;  /* The actions for which it has lain still. */
    int lying;    /* Whether it has fallen, and is not merely limp. */
    int failures; /* Get-ups in a row that ended in a fall. */
    int astray;   /* Actions in a row in which it has seemed to have fallen. */
    int unused;
} recovery;

/* All that a snapshot keeps of a character, besides its animation's bones. */
typedef struct character_state {
    tree_state tree;
    animation_state animation;
    grip grip;
    help help;
    recovery recovery;
    shape_contacts contacts[LINKS];
    motor motors[BODIES];
    wrench hits[BODIES]; /* Impulses that are yet to be given, */
    int hit_ticks;       /* over this many ticks. */
    int tick;            /* Of the action, which begins at 0. */
    int activity, limp, asleep;
    float strengths[DM_LIMB_COUNT], assist;
    float ground; /* The level that it stands on, which does not drop into a gap that it steps over. */
    float yaw;    /* By which it follows the animation turned, as it may after getting up. */
    float hold;   /* The share of the HELD bones in those that are shown. */
    float rescue; /* The assist that a get-up has needed, which dies away. */
} character_state;

struct dm_character {
    character_state state;
    dm_world *world;
    const dm_bundle *bundle;
    tree tree;
    animation animation;
    frame frames[BODIES];
    solid solids[LINKS];
    factor factors[BODIES];
    wrench pushes[BODIES];
};

/* The actions from the newest one's start to the caller's present. */
static inline float shown_time(const dm_character *character) {
    int ticks = character->state.tick ? character->state.tick : ACTION_TICKS;
    return ((float)ticks - character->world->ahead) / ACTION_TICKS;
}

static inline float strength_of(const dm_character *character, int body) {
    return character->state.strengths[limb_of_body(body)];
}

/* Where the pelvis faces, along the ground. */
static inline vec3 heading_of(const dm_character *character) {
    const mat3 *rotation = &character->frames[PELVIS].rotation;
    return unit_or(vector(rotation->x.x, 0, rotation->z.x), vector(1, 0, 0));
}

/* From 0 to 1: how far braces take over from the policy. They spoil its balance, so they come only once the
 * helping force can do without it. */
static inline float firmness(float assist) { return ramp(assist, 0.5f, 1); }

/* character.c */
/* `share` is how far the tick's start is through the caller's step. */
void dm_prepare_tick(dm_character *character, float share);
void dm_finish_frame(dm_character *character);
/* The local bones that are shown, before the simulation bends them. They are left in the animation's `local`. */
void dm_unbent_bones(const dm_character *character);

/* behaviour.c */
/* Puts it on its feet in the animation's pose, and with its speed. */
void dm_start_following(dm_character *character);
/* Chooses what to do for one action, and sets the motors. */
void dm_act(dm_character *character);

/* footing.c */
/* Lists the boxes around the character, and updates `ground` from them. */
void dm_find_footing(dm_character *character);
/* How far a foot is inside the ground at most, as on stairs under an animation that was made for a plane. */
float dm_depth_of_feet(const dm_character *character);

/* inputs.c */
/* It reads the boxes that `dm_find_footing` listed. */
void dm_observe(const dm_character *character, const pose window[WINDOW], float ground, float inputs[INPUTS]);

/* motors.c */
/* Lets the policy follow a window of poses that stand at the height `ground`. */
void dm_follow(dm_character *character, const pose window[WINDOW], float ground, float assist);
/* Draws the joints to a pose with at most that strength, and with no policy. */
void dm_slacken(dm_character *character, const quat turns[BODIES], float strength);

/* assist.c */
void dm_aim_help(dm_character *character, const pose window[WINDOW], float assist);
void dm_add_help(dm_character *character);

#endif

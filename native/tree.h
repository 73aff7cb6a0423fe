/* A tree of bodies in motion: a character or a loose object. */
#ifndef DEEPMIMIC_TREE_H
#define DEEPMIMIC_TREE_H

#include "contact_cache.h"

/* A shape meets the floor, the height field and its nearest few boxes, each through one cache. */
enum { BOX_SLOTS = 3, FIELD_SLOT = BOX_SLOTS, FLOOR_SLOT, CACHE_SLOTS };
enum { SLEEP_TICKS = TICK_RATE / 2 };

typedef struct shape_contacts {
    int boxes[BOX_SLOTS]; /* The level's slots, or -1. */
    contact_cache caches[CACHE_SLOTS];
} shape_contacts;

/* What lasts from tick to tick, besides contacts and controls. */
typedef struct tree_state {
    pose pose, previous;
    motion motion;
    float angles[MAX_BODIES]; /* Of hinges. Unlike their turns, these do not wrap. */
    int present;              /* If not, nothing moves or touches it. */
    int still_ticks;          /* For which an object has lain still. It sleeps from SLEEP_TICKS on. */
    int boxes_last;           /* The ticks for which its shapes' choice of boxes holds, */
    float boxes_speed;        /* unless the root gets faster than this. */
    float friction;           /* With the level. */
} tree_state;

typedef struct target {
    quat turn;
    float angle; /* A hinge has this instead. */
} target;

/* Stable PD knows nothing of contacts, so it cannot make a loaded joint stiff. A *brace* can: it is a
 * second spring and damper, without a limit, that is solved together with the contacts. */
typedef struct motor {
    target target;
    float stiffness, damping, max_torque;
    float brace;
    target brace_target;
    vec3 brace_spin; /* At which that target moves. */
} motor;

typedef struct wrench {
    vec3 torque, force; /* About the body's joint, in world axes. */
} wrench;

/* A point of a body that is pulled to a place. */
typedef struct grip {
    place target;
    vec3 local;
    float force;
    int held, body;
} grip;

/* A change of speed. It has room for a fourth number, so that the solver can use vector instructions. */
typedef struct change {
    float parts[4];
} change;

/* How a joint gives way: see dynamics.c. */
typedef struct factor {
    mat3 g, k, l;
    change change;
} factor;

typedef struct bounds {
    vec3 low, high;
} bounds;

typedef struct tree {
    model model;
    tree_state *state;
    shape_contacts *contacts;
    motor *motors;  /* NULL for an object, like the next two. */
    wrench *pushes; /* For the coming tick. */
    const grip *grip;
    /* These follow from the state, by `dm_place_tree`. */
    frame *frames;
    solid *solids;
    bounds bounds;
    /* These hold within a tick. The slider stands for the root's translation. */
    factor *factors;
    mat3 slider_gain;
    change slider_change;
} tree;

static inline bool is_awake(const tree *own) { return own->state->present && own->state->still_ticks < SLEEP_TICKS; }
static inline vec3 change_vector(const change *own) { return read_vector(own->parts); }
static inline bool overlap(const bounds *a, const bounds *b) {
    return a->low.x <= b->high.x && b->low.x <= a->high.x && a->low.y <= b->high.y && b->low.y <= a->high.y &&
           a->low.z <= b->high.z && b->low.z <= a->high.z;
}
/* The part of a wrench that reaches the parent's joint, when the torque `residual` turns this one. */
static inline wrench pass_inward(const factor *own, vec3 lever, wrench load, vec3 residual) {
    vec3 force = subtract(load.force, apply_transposed(&own->l, residual));
    return (wrench){add(subtract(load.torque, apply_transposed(&own->k, residual)), cross(lever, force)), force};
}

/* tree.c */
void dm_place_tree(tree *tree);
/* Starts it afresh, with no contacts. Without `rates` it is at rest. */
void dm_start_tree(tree *tree, const pose *start, const motion *rates);
void dm_advance_positions(tree *tree);
/* Its pose that `share` of the way through the last tick, as frames without velocities. Returns the root's place. */
place dm_shown_frames(const tree *tree, float share, frame *frames);

/* dynamics.c */
/* Changes the velocities as motors, pushes and gravity would without contacts. The factors that this
 * leaves behind also serve the constraints. */
void dm_move_freely(tree *tree);
/* Changes them by what the solver has left in each `change`. */
void dm_apply_impulses(tree *tree);

#endif

/* The constants of a tree of rigid bodies, and where its bodies are in a pose.
 *
 * Bodies on fixed joints are merged into their parents, so each body here has a moving joint. A loose
 * object is a tree of one body. Constants are in the frame of their body, which sits at its joint. */
#ifndef DEEPMIMIC_MODEL_H
#define DEEPMIMIC_MODEL_H

#include "geometry.h"

enum { MAX_BODIES = 13, MAX_SHAPES = 15, MAX_PAIRS = MAX_SHAPES * (MAX_SHAPES - 1) / 2 };
#define ACTION_RATE 30
#define ACTION_TICKS 8
#define TICK_RATE (ACTION_RATE * ACTION_TICKS)
#define TICK (1.f / TICK_RATE)
#define GRAVITY 9.8f
#define FRICTION 0.81f

typedef struct body {
    int parent;  /* Body 0 is the root, and has none. */
    int hinge;   /* If so it turns about Z, and else every way. */
    vec3 offset; /* Of its joint in its parent, which has the same axes when that is not turned. */
    float mass;
    vec3 moment;          /* The mass times its centre. */
    mat3 inertia;         /* About the joint. */
    mat3 control_inertia; /* What stable PD takes it to be. */
    float stiffness, damping, max_torque, lower, upper;
} body;

typedef struct shape {
    solid solid;
    int body;
    float reach;     /* The radius of a sphere around it. */
    float threshold; /* The gap up to which it keeps a contact. */
} shape;

/* Two shapes of one tree that may collide, a box first. */
typedef struct pair {
    int first, second;
} pair;

typedef struct model {
    int body_count, shape_count, pair_count;
    const body *bodies;
    const shape *shapes;
    const pair *pairs;
} model;

/* In world axes, and measured from the root. */
typedef struct frame {
    quat orientation;
    mat3 rotation;
    vec3 position;
    vec3 lever; /* From the parent's joint. */
    vec3 spin, velocity;
} frame;

/* The first turn is the root's in the world, and the others are the joints'. */
typedef struct pose {
    place position;
    quat turns[MAX_BODIES];
} pose;

/* The first spin is the root's in world axes, and the others are the joints' in their bodies' axes. */
typedef struct motion {
    vec3 velocity;
    vec3 spins[MAX_BODIES];
} motion;

static inline vec3 to_world(const frame *own, vec3 point) { return add(own->position, apply(&own->rotation, point)); }
static inline vec3 to_body(const frame *own, vec3 point) {
    return apply_transposed(&own->rotation, subtract(point, own->position));
}
static inline vec3 velocity_at(const frame *own, vec3 point) {
    return add(own->velocity, cross(own->spin, subtract(point, own->position)));
}
static inline vec3 mass_centre(const body *constants, const frame *own) {
    return to_world(own, scale(constants->moment, 1 / constants->mass));
}
/* Within half a turn of the middle of its range, as a stop may lie at half a turn. */
static inline float hinge_angle(const body *constants, quat turn) {
    float angle = logarithm(turn).z, beyond = angle - (constants->lower + constants->upper) / 2;
    return beyond > PI ? angle - 2 * PI : beyond < -PI ? angle + 2 * PI : angle;
}

void dm_place_frames(const model *model, const quat *turns, frame *frames);
void dm_spread_velocities(const model *model, vec3 velocity, const vec3 *spins, frame *frames);
solid dm_place_shape(const shape *shape, const frame *frames);

/* The motion that takes one pose to another in one action. */
void dm_motion_between(const model *model, const pose *start, const pose *end, motion *out);
/* Where a pose gets to in that many seconds. `out` may be `start`. */
void dm_move_pose(const model *model, const pose *start, const motion *rates, float seconds, pose *out);
void dm_mix_poses(const model *model, const pose *start, const pose *end, float share, pose *out);
/* Turns it about the vertical through `pivot`. */
void dm_turn_pose(pose *pose, place pivot, quat turn);

#endif

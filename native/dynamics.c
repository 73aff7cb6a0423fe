/* Motion without contacts: stable PD and the articulated-body algorithm, as Bullet has them.
 *
 * About its joint, in world axes, a body or a whole subtree answers a spin rate s and an acceleration a with
 *
 *     torque = A s + B a        force = B' s + C a
 *
 * A joint gives way by G times the torque that is left over at it. With d as any extra inertia, G is the
 * inverse of A + d, or for a hinge its part along the axis. With K = G A and L = G B, the parent feels only
 * A - A K, B - A L and C - B' L. The root is a ball joint on a massless slider. Gravity moves a floating
 * tree as a whole, so it is added there. */
#include "deepmimic.h"
#include "tree.h"

#define BRACE_LAG 0.03f /* Seconds: a brace's damping over its stiffness. */

typedef struct blocks {
    mat3 a, b, c;
    wrench load;
} blocks;

/* The accelerations that velocities alone cause. */
typedef struct bias {
    vec3 angular, linear;
} bias;

static void find_biases(const tree *tree, bias *biases) {
    biases[0] = (bias){ZERO, ZERO};
    for (int at = 1; at < tree->model.body_count; at++) {
        int parent = tree->model.bodies[at].parent;
        vec3 spin = tree->frames[parent].spin, lever = tree->frames[at].lever;
        vec3 swing = add(cross(biases[parent].angular, lever), cross(spin, cross(spin, lever)));
        biases[at] =
            (bias){add(biases[parent].angular, cross(spin, tree->frames[at].spin)), add(biases[parent].linear, swing)};
    }
}

/* A body's own blocks, and the wrench that its velocity causes. */
static void load_body(const body *constants, const mat3 *local, const frame *own, bias bias, blocks *out) {
    mat3 half = product(&own->rotation, local), back = transpose(own->rotation),
         inertia = symmetric(product(&half, &back));
    vec3 h = apply(&own->rotation, constants->moment), spin = own->spin;
    vec3 torque = add(add(apply(&inertia, bias.angular), cross(h, bias.linear)), cross(spin, apply(&inertia, spin)));
    vec3 force = add(add(scale(bias.linear, constants->mass), cross(bias.angular, h)), cross(spin, cross(spin, h)));
    out->a = inertia;
    out->b = (mat3){{0, -h.z, h.y}, {h.z, 0, -h.x}, {-h.y, h.x, 0}};
    out->c = diagonal(all_three(constants->mass));
    out->load = (wrench){negate(torque), negate(force)};
}

/* Each of these finds a joint's factors, and leaves in its blocks what the parent feels. */
static void give_at_hinge(blocks *own, vec3 axis, float extra, factor *gives) {
    vec3 torque = apply(&own->a, axis), force = apply_transposed(&own->b, axis);
    float ease = 1 / (dot(axis, torque) + extra);
    vec3 share = scale(axis, ease), yielded = scale(torque, ease);
    gives->g = outer(share, axis);
    gives->k = outer(share, torque);
    gives->l = outer(share, force);
    own->a = minus(own->a, outer(yielded, torque));
    own->b = minus(own->b, outer(yielded, force));
    own->c = minus(own->c, outer(scale(force, ease), force));
}

/* Here K = 1 - d G, so that A - A K = d K and B - A L = d L. */
static void give_at_ball(blocks *own, float extra, factor *gives) {
    mat3 turned = transpose(own->b);
    gives->g = symmetric(invert(symmetric(plus(own->a, diagonal(all_three(extra))))));
    gives->k = minus(diagonal(all_three(1)), times(gives->g, extra));
    gives->l = product(&gives->g, &own->b);
    own->a = times(gives->k, extra);
    own->b = times(gives->l, extra);
    own->c = symmetric(minus(own->c, product(&turned, &gives->l)));
}

/* Leaves to root: each joint's factors, and its acceleration if its parent were held. */
static void sweep_inward(tree *tree, blocks *subtrees, const vec3 *torques, const float *extras) {
    for (int at = tree->model.body_count - 1; at >= 0; at--) {
        const body *constants = &tree->model.bodies[at];
        blocks own = subtrees[at];
        factor *gives = &tree->factors[at];
        if (constants->hinge) {
            give_at_hinge(&own, column_z(&tree->frames[at].rotation), extras[at], gives);
        } else {
            give_at_ball(&own, extras[at], gives);
        }
        vec3 residual = add(own.load.torque, torques[at]), lever = tree->frames[at].lever;
        write_vector(gives->change.parts, apply(&gives->g, residual));
        wrench passed = pass_inward(gives, lever, own.load, residual);
        if (at == 0) {
            tree->slider_gain = invert(own.c);
            write_vector(tree->slider_change.parts, apply(&tree->slider_gain, passed.force));
            break;
        }
        mat3 shifted = plus(own.b, cross_times(lever, own.c));
        mat3 a = minus(plus(own.a, cross_times(lever, transpose(own.b))), times_cross(shifted, lever));
        blocks *parent = &subtrees[constants->parent];
        parent->a = symmetric(plus(parent->a, a));
        parent->b = plus(parent->b, shifted);
        parent->c = symmetric(plus(parent->c, own.c));
        parent->load = (wrench){add(parent->load.torque, passed.torque), add(parent->load.force, passed.force)};
    }
}

/* Root to leaves: each joint's change in world axes, given how its parent really moves. */
static void sweep_outward(const tree *tree, vec3 *changes) {
    bias totals[MAX_BODIES];
    for (int at = 0; at < tree->model.body_count; at++) {
        const factor *gives = &tree->factors[at];
        bias carried = {ZERO, change_vector(&tree->slider_change)};
        if (at > 0) {
            carried = totals[tree->model.bodies[at].parent];
            carried.linear = add(carried.linear, cross(carried.angular, tree->frames[at].lever));
        }
        changes[at] = subtract(change_vector(&gives->change),
                               add(apply(&gives->k, carried.angular), apply(&gives->l, carried.linear)));
        totals[at] = (bias){add(carried.angular, changes[at]), carried.linear};
    }
}

static void change_velocities(tree *tree, float share) {
    vec3 changes[MAX_BODIES], limit = all_three(DM_MAX_SPEED);
    motion *rates = &tree->state->motion;
    sweep_outward(tree, changes);
    rates->velocity = within(add_scaled(rates->velocity, change_vector(&tree->slider_change), share), limit);
    for (int at = 0; at < tree->model.body_count; at++) {
        vec3 own = at ? apply_transposed(&tree->frames[at].rotation, changes[at]) : changes[at];
        if (tree->model.bodies[at].hinge) own.x = own.y = 0;
        rates->spins[at] = within(add_scaled(rates->spins[at], own, share), limit);
    }
}

/* From a joint's pose one tick ahead to a target, in its body's axes. */
static vec3 error_ahead(const tree *tree, int at, const target *goal) {
    const tree_state *state = tree->state;
    vec3 step = scale(state->motion.spins[at], TICK);
    if (tree->model.bodies[at].hinge) return vector(0, 0, goal->angle - state->angles[at] - step.z);
    quat ahead = multiply(state->pose.turns[at], (quat){1, step.x / 2, step.y / 2, step.z / 2});
    return difference(normalized(ahead), goal->turn);
}

/* Stable PD (Tan, Liu and Turk 2011) damps the velocity that it predicts, with inertias of its own and
 * without contacts or pushes. A planted ankle is thus far softer than its gain suggests. Policies learn
 * around that, so it must be kept. */
static void find_motor_torques(tree *tree, const bias *biases, vec3 *torques) {
    blocks subtrees[MAX_BODIES];
    float extras[MAX_BODIES] = {0};
    vec3 predicted[MAX_BODIES];
    for (int at = 0; at < tree->model.body_count; at++) {
        const body *constants = &tree->model.bodies[at];
        const motor *own = &tree->motors[at];
        load_body(constants, &constants->control_inertia, &tree->frames[at], biases[at], &subtrees[at]);
        if (at == 0) continue;
        vec3 spring = scale(error_ahead(tree, at, &own->target), own->stiffness);
        torques[at] =
            apply(&tree->frames[at].rotation, add_scaled(spring, tree->state->motion.spins[at], -own->damping));
        extras[at] = TICK * own->damping;
    }
    sweep_inward(tree, subtrees, torques, extras);
    sweep_outward(tree, predicted);
    for (int at = 1; at < tree->model.body_count; at++) {
        const mat3 *rotation = &tree->frames[at].rotation;
        vec3 torque = apply_transposed(rotation, add_scaled(torques[at], predicted[at], -extras[at]));
        torques[at] = apply(rotation, within(torque, all_three(tree->motors[at].max_torque)));
    }
}

/* A brace is implicit through the joint's extra inertia, so it holds at any stiffness. */
static void add_braces(tree *tree, vec3 *torques, float *extras) {
    for (int at = 1; at < tree->model.body_count; at++) {
        motor *own = &tree->motors[at];
        if (!(own->brace > 0)) continue;
        own->brace_target.angle += own->brace_spin.z * TICK;
        own->brace_target.turn = multiply(own->brace_target.turn, exponential(scale(own->brace_spin, TICK)));
        vec3 lag = subtract(own->brace_spin, tree->state->motion.spins[at]);
        vec3 error = add_scaled(error_ahead(tree, at, &own->brace_target), lag, BRACE_LAG);
        torques[at] = add_scaled(torques[at], apply(&tree->frames[at].rotation, error), own->brace);
        extras[at] = own->brace * TICK * (BRACE_LAG + TICK);
    }
}

void dm_move_freely(tree *tree) {
    blocks subtrees[MAX_BODIES];
    bias biases[MAX_BODIES];
    vec3 torques[MAX_BODIES] = {{0, 0, 0}};
    float extras[MAX_BODIES] = {0};
    find_biases(tree, biases);
    if (tree->motors) {
        find_motor_torques(tree, biases, torques);
        add_braces(tree, torques, extras);
    }
    for (int at = 0; at < tree->model.body_count; at++) {
        const body *constants = &tree->model.bodies[at];
        wrench *load = &subtrees[at].load;
        load_body(constants, &constants->inertia, &tree->frames[at], biases[at], &subtrees[at]);
        if (tree->pushes)
            *load = (wrench){add(load->torque, tree->pushes[at].torque), add(load->force, tree->pushes[at].force)};
    }
    sweep_inward(tree, subtrees, torques, extras);
    change_velocities(tree, TICK);
    motion *rates = &tree->state->motion;
    rates->velocity.y = most(rates->velocity.y - GRAVITY * TICK, -DM_MAX_SPEED);
    dm_spread_velocities(&tree->model, rates->velocity, rates->spins, tree->frames);
    for (int at = 0; at < tree->model.body_count; at++) tree->factors[at].change = (change){{0}};
    tree->slider_change = (change){{0}};
}

void dm_apply_impulses(tree *tree) { change_velocities(tree, 1); }

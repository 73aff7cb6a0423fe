/* One tick of all trees: who is near whom, who sleeps, and the stages in their order. */
#include "world.h"

#define STILL_SPEED 0.02f /* Of an object's fastest point, in m/s. */
#define ROLLING_DRAG 2.f  /* The share of its spin that a ball loses in a second, or it would never stop. */
#define NEARBY 4.f        /* Metres. No shape gets further in an action. */

void dm_disturb(dm_world *world, bounds region) {
    bounds wider = {subtract(region.low, all_three(NEARBY)), add(region.high, all_three(NEARBY))};
    for (int at = 0; at < world->tree_count; at++) {
        tree *own = world->trees[at];
        if (!own->state->present || !overlap(&own->bounds, &wider)) continue;
        own->state->boxes_last = 0;
        if (overlap(&own->bounds, &region)) own->state->still_ticks = 0;
    }
}

/* Ties go by number, so the order follows from the state alone. It seldom changes between ticks. */
static void sort_trees(dm_world *world) {
    for (int at = 0; at < world->tree_count; at++) {
        ranked own = world->order[at];
        const tree *tree = world->trees[own.tree];
        own.low = tree->state->present ? least(tree->bounds.low.x, INFINITY) : INFINITY;
        int to = at;
        for (; to > 0; to--) {
            ranked before = world->order[to - 1];
            if (before.low < own.low || (before.low == own.low && before.tree < own.tree)) break;
            world->order[to] = before;
        }
        world->order[to] = own;
    }
}

/* Visits each two trees whose bounds overlap, unless both sleep. Returns whether any visit returned true. */
static bool visit_neighbours(dm_world *world, bool (*visit)(dm_world *, tree *, tree *)) {
    const ranked *order = world->order;
    bool any = false;
    for (int at = 0; at < world->tree_count && order[at].low < INFINITY; at++) {
        tree *one = world->trees[order[at].tree];
        float end = least(one->bounds.high.x, 1e30f);
        for (int next = at + 1; next < world->tree_count && order[next].low <= end; next++) {
            tree *other = world->trees[order[next].tree];
            if (!overlap(&one->bounds, &other->bounds) || !(is_awake(one) || is_awake(other))) continue;
            any |= order[at].tree < order[next].tree ? visit(world, one, other) : visit(world, other, one);
        }
    }
    return any;
}

/* Neighbours count their stillness together, so that a stack sleeps and wakes as one. */
static bool share_stillness(dm_world *world, tree *one, tree *other) {
    (void)world;
    bool woken = !is_awake(one) || !is_awake(other);
    int *first = &one->state->still_ticks, *second = &other->state->still_ticks;
    *first = *second = *first < *second ? *first : *second;
    return woken;
}

static bool collide(dm_world *world, tree *one, tree *other) {
    dm_add_mutual_contacts(&world->solver, one, other);
    return true;
}

static void slow_object(tree *own) {
    tree_state *state = own->state;
    const shape *only = own->model.shapes;
    vec3 *spin = state->motion.spins;
    if (!is_box(&only->solid)) *spin = scale(*spin, 1 - ROLLING_DRAG * TICK);
    bool still = length(state->motion.velocity) + only->reach * length(*spin) < STILL_SPEED;
    state->still_ticks = still ? state->still_ticks + 1 : 0;
    if (!is_awake(own)) state->motion.velocity = *spin = ZERO;
}

void dm_simulate(dm_world *world) {
    solver *solver = &world->solver;
    tree *awake[DM_MAX_CHARACTERS + DM_MAX_OBJECTS];
    int count = 0;
    sort_trees(world);
    while (visit_neighbours(world, share_stillness)) continue;
    for (int at = 0; at < world->tree_count; at++) {
        if (is_awake(world->trees[at])) awake[count++] = world->trees[at];
    }
    dm_clear_constraints(solver);
    for (int at = 0; at < count; at++) {
        dm_move_freely(awake[at]);
        dm_add_stops(solver, awake[at]);
    }
    for (int at = 0; at < count; at++) dm_add_grip(solver, awake[at]);
    for (int at = 0; at < count; at++) dm_add_level_contacts(solver, &world->level, awake[at]);
    visit_neighbours(world, collide);
    for (int at = 0; at < count; at++) dm_add_own_contacts(solver, awake[at]);
    dm_solve(solver);
    for (int at = 0; at < count; at++) {
        dm_apply_impulses(awake[at]);
        if (!awake[at]->motors) slow_object(awake[at]);
        dm_advance_positions(awake[at]);
    }
}

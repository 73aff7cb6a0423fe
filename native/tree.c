#include "tree.h"

#include <string.h>

#define BOUNDS_MARGIN 0.01f

void dm_place_tree(tree *tree) {
    const model *model = &tree->model;
    const tree_state *state = tree->state;
    dm_place_frames(model, state->pose.turns, tree->frames);
    dm_spread_velocities(model, state->motion.velocity, state->motion.spins, tree->frames);
    vec3 low = ZERO, high = ZERO, root = rounded(state->pose.position);
    for (int at = 0; at < model->shape_count; at++) {
        const shape *constants = &model->shapes[at];
        tree->solids[at] = dm_place_shape(constants, tree->frames);
        vec3 middle = tree->solids[at].middle;
        vec3 half = model->shape_count > 1 ? all_three(constants->reach) : half_size(&tree->solids[at]);
        half = add(half, all_three(constants->threshold + BOUNDS_MARGIN));
        low = vector(least(low.x, middle.x - half.x), least(low.y, middle.y - half.y), least(low.z, middle.z - half.z));
        high =
            vector(most(high.x, middle.x + half.x), most(high.y, middle.y + half.y), most(high.z, middle.z + half.z));
    }
    tree->bounds = (bounds){add(root, low), add(root, high)};
}

void dm_start_tree(tree *tree, const pose *start, const motion *rates) {
    tree_state fresh;
    memset(&fresh, 0, sizeof fresh);
    fresh.present = 1;
    fresh.friction = FRICTION;
    fresh.pose.position = start->position;
    if (rates) fresh.motion.velocity = rates->velocity;
    for (int at = 0; at < tree->model.body_count; at++) {
        fresh.pose.turns[at] = start->turns[at];
        if (rates) fresh.motion.spins[at] = rates->spins[at];
        if (tree->model.bodies[at].hinge) fresh.angles[at] = hinge_angle(&tree->model.bodies[at], start->turns[at]);
    }
    fresh.previous = fresh.pose;
    *tree->state = fresh;
    memset(tree->contacts, 0, (size_t)tree->model.shape_count * sizeof *tree->contacts);
    for (int at = 0; at < tree->model.shape_count; at++) {
        for (int slot = 0; slot < BOX_SLOTS; slot++) tree->contacts[at].boxes[slot] = -1;
    }
    dm_place_tree(tree);
}

static void move_anchors(tree *tree, vec3 by) {
    for (int at = 0; at < tree->model.shape_count; at++) {
        for (int slot = 0; slot < CACHE_SLOTS; slot++) {
            contact_cache *cache = &tree->contacts[at].caches[slot];
            for (int point = 0; point < cache->count; point++)
                cache->points[point].anchor = add(cache->points[point].anchor, by);
        }
    }
}

void dm_advance_positions(tree *tree) {
    tree_state *state = tree->state;
    state->previous = state->pose;
    dm_move_pose(&tree->model, &state->pose, &state->motion, TICK, &state->pose);
    for (int at = 0; at < tree->model.body_count; at++) {
        if (tree->model.bodies[at].hinge) {
            state->angles[at] += state->motion.spins[at].z * TICK;
            state->pose.turns[at] = about_z(state->angles[at]);
        } else {
            state->pose.turns[at] = normalized(state->pose.turns[at]);
        }
    }
    move_anchors(tree, scale(state->motion.velocity, -TICK));
    dm_place_tree(tree);
}

place dm_shown_frames(const tree *tree, float share, frame *frames) {
    pose shown;
    dm_mix_poses(&tree->model, &tree->state->previous, &tree->state->pose, share, &shown);
    dm_place_frames(&tree->model, shown.turns, frames);
    return shown.position;
}

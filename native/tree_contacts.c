/* Contacts of trees with themselves and with each other. These have no cache. */
#include "world.h"

typedef struct part {
    tree *tree;
    int shape;
} part;

static const shape *constants_of(part own) { return &own.tree->model.shapes[own.shape]; }
static member member_of(part own) { return (member){own.tree, constants_of(own)->body}; }

static solid solid_from(part own, const tree *viewer) {
    solid placed = own.tree->solids[own.shape];
    placed.middle = add(placed.middle, from_to(viewer->state->pose.position, own.tree->state->pose.position));
    return placed;
}

static inline bool are_close(const shape *a, const shape *b, vec3 middle, vec3 other_middle) {
    float reach = a->reach + b->reach + least(a->threshold, b->threshold);
    return squared_distance(middle, other_middle) < reach * reach;
}

/* Bullet finds two spheres, or two boxes, only once they overlap. */
static float pair_margin(const shape *a, const shape *b) {
    bool boxes = is_box(&a->solid) && is_box(&b->solid), spheres = a->solid.half.y == 0 && b->solid.half.y == 0;
    return boxes || spheres ? 0 : least(a->threshold, b->threshold);
}

static void add_nearest(solver *solver, part first, part second, const solid *other) {
    touch found;
    if (dm_nearest(&first.tree->solids[first.shape], other, pair_margin(constants_of(first), constants_of(second)),
                   &found)) {
        dm_add_contact(solver, member_of(first), member_of(second), found, FRICTION);
    }
}

/* Corners that are about to touch count too, or a resting box would rock from one to the next. */
static void add_corners(solver *solver, part first, part second) {
    const frame *carrier = &first.tree->frames[constants_of(first)->body];
    float margin = constants_of(first)->threshold;
    solid grown = solid_from(second, first.tree);
    grown.half = add(grown.half, all_three(margin));
    touch found[MAX_TOUCHES];
    contact_cache kept = {0};
    int count = dm_touch_box_to_box(&first.tree->solids[first.shape], &grown, margin, found);
    for (int at = 0; at < count; at++) dm_remember(&kept, carrier, margin, found[at]);
    for (int at = 0; at < kept.count; at++) {
        touch now = cached_touch(&kept.points[at], carrier);
        now.gap += margin;
        dm_add_contact(solver, member_of(first), member_of(second), now, FRICTION);
    }
}

/* Two boxes touch at all corners of their overlap, so that they stack. Others touch at one point. */
static void add_between(solver *solver, part first, part second) {
    if (is_box(&constants_of(second)->solid)) {
        add_corners(solver, first, second);
        add_corners(solver, second, first);
        return;
    }
    solid other = solid_from(second, first.tree);
    add_nearest(solver, first, second, &other);
}

void dm_add_mutual_contacts(solver *solver, tree *one, tree *other) {
    vec3 shift = from_to(one->state->pose.position, other->state->pose.position);
    for (int a = 0; a < one->model.shape_count; a++) {
        for (int b = 0; b < other->model.shape_count; b++) {
            part first = {one, a}, second = {other, b};
            if (!are_close(constants_of(first), constants_of(second), one->solids[a].middle,
                           add(other->solids[b].middle, shift)))
                continue;
            if (is_box(&other->solids[b])) {
                add_between(solver, second, first);
            } else {
                add_between(solver, first, second);
            }
        }
    }
}

void dm_add_own_contacts(solver *solver, tree *tree) {
    const shape *shapes = tree->model.shapes;
    for (int at = 0; at < tree->model.pair_count; at++) {
        int a = tree->model.pairs[at].first, b = tree->model.pairs[at].second;
        if (are_close(&shapes[a], &shapes[b], tree->solids[a].middle, tree->solids[b].middle)) {
            add_nearest(solver, (part){tree, a}, (part){tree, b}, &tree->solids[b]);
        }
    }
}

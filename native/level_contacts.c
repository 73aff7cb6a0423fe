/* A tree's contacts with the floor, the fixed boxes and the height field. */
#include "level.h"

#include <stddef.h>

#define BOX_MARGIN 0.06f  /* Metres, beyond what a shape's speed would carry it in an action. */
#define SPEED_MARGIN 1.5f /* The m/s that a root may gain before its boxes are chosen again. */
#define FIELD_MARGIN 0.2f /* Metres. A shape that is higher above the field is not tried against it. */
enum { MAX_PROBES = 6 };

static solid box_from(const level_box *box, const tree *tree) {
    solid own = box->solid;
    own.middle = from_to(tree->state->pose.position, place_at(own.middle));
    return own;
}

/* How far a shape may reach from where its middle is now, within an action. */
static float reach_of(const tree *tree, int at) {
    const shape *constants = &tree->model.shapes[at];
    const frame *carrier = &tree->frames[constants->body];
    return constants->reach + BOX_MARGIN +
           (length(velocity_at(carrier, tree->solids[at].middle)) + constants->reach * length(carrier->spin)) /
               ACTION_RATE;
}

/* Those that it touches keep their points and come first, and then the nearest. */
static void choose_for_shape(const level *level, tree *tree, int at) {
    shape_contacts *own = &tree->contacts[at];
    float reach = reach_of(tree, at), distances[BOX_SLOTS];
    int chosen[BOX_SLOTS];
    for (int slot = 0; slot < BOX_SLOTS; slot++) {
        chosen[slot] = -1;
        distances[slot] = reach;
    }
    for (int index = 0; index < level->listed_count; index++) {
        int number = level->listed[index], slot = BOX_SLOTS;
        solid box = box_from(&level->boxes[number], tree);
        float distance = dm_distance_to(&box, tree->solids[at].middle);
        for (int old = 0; old < BOX_SLOTS; old++) {
            if (own->boxes[old] == number && own->caches[old].count) distance -= 1e3f;
        }
        for (; slot > 0 && distance < distances[slot - 1]; slot--) {
            if (slot == BOX_SLOTS) continue;
            chosen[slot] = chosen[slot - 1];
            distances[slot] = distances[slot - 1];
        }
        if (slot == BOX_SLOTS) continue;
        chosen[slot] = number;
        distances[slot] = distance;
    }
    if (chosen[0] < 0 && own->boxes[0] < 0) return;
    shape_contacts before = *own;
    for (int slot = 0; slot < BOX_SLOTS; slot++) {
        own->boxes[slot] = chosen[slot];
        own->caches[slot].count = 0;
        for (int old = 0; old < BOX_SLOTS && chosen[slot] >= 0; old++) {
            if (before.boxes[old] == chosen[slot]) own->caches[slot] = before.caches[old];
        }
    }
}

static void choose_boxes(level *level, tree *tree) {
    tree_state *state = tree->state;
    float speed = length(state->motion.velocity), reach = 0;
    if (--state->boxes_last > 0 && speed <= state->boxes_speed) return;
    state->boxes_last = ACTION_TICKS;
    state->boxes_speed = speed + SPEED_MARGIN;
    for (int at = 0; at < tree->model.shape_count; at++) reach = most(reach, reach_of(tree, at));
    dm_list_boxes(level,
                  (bounds){subtract(tree->bounds.low, all_three(reach)), add(tree->bounds.high, all_three(reach))});
    for (int at = 0; at < tree->model.shape_count; at++) choose_for_shape(level, tree, at);
}

/* Brings one of a shape's caches up to date with what was `found`, and lists its points. */
static void add_cached(solver *solver, tree *tree, int at, int slot, uint32_t stamp, const touch *found, int count) {
    const shape *constants = &tree->model.shapes[at];
    const frame *carrier = &tree->frames[constants->body];
    contact_cache *cache = &tree->contacts[at].caches[slot];
    if (!count && !cache->count) return;
    if (cache->stamp != stamp) cache->count = 0;
    cache->stamp = stamp;
    for (int index = 0; index < count; index++) dm_remember(cache, carrier, constants->threshold, found[index]);
    dm_drop_stale(cache, carrier, constants->threshold);
    for (int index = 0; index < cache->count; index++) {
        touch now = cached_touch(&cache->points[index], carrier);
        dm_add_contact(solver, (member){tree, constants->body}, (member){NULL, 0}, now, tree->state->friction);
    }
}

/* A box's lowest side has one at each corner and on two edges, and a capsule at its middle and ends. */
static int place_probes(const solid *own, vec3 probes[MAX_PROBES]) {
    static const float sole[MAX_PROBES][2] = {{1, 1}, {1, -1}, {-1, -1}, {-1, 1}, {0, 1}, {0, -1}};
    if (!is_box(own)) {
        probes[0] = own->middle;
        probes[1] = add(own->middle, half_rod(own));
        probes[2] = subtract(own->middle, half_rod(own));
        return own->half.y > 0 ? 3 : 1;
    }
    vec3 low = corner(negate(own->axes.y), own->half), up = absolute(own->axes.y);
    for (int at = 0; at < MAX_PROBES; at++) {
        float a = sole[at][0], b = sole[at][1];
        vec3 local = up.x > up.y && up.x > up.z ? vector(low.x, a * low.y, b * low.z)
                     : up.y >= up.z             ? vector(a * low.x, low.y, b * low.z)
                                                : vector(a * low.x, b * low.y, low.z);
        probes[at] = add(own->middle, apply(&own->axes, local));
    }
    return MAX_PROBES;
}

/* Holds a ball against the triangle under its centre, and returns that one's number or -1. */
static int probe_field(const height_field *field, const tree *tree, vec3 centre, float radius, touch *out) {
    place point = moved(tree->state->pose.position, centre);
    field_point under;
    *out = (touch){centre, UP, INFINITY};
    if (!dm_field_at(field, point, &under)) return -1;
    float gap = (float)(point.y - (double)under.height) * under.normal.y - radius;
    *out = (touch){add_scaled(centre, under.normal, -radius), under.normal, gap};
    return under.triangle;
}

/* As in Bullet, each triangle gives one point a tick: its deepest. */
static int touch_field(const height_field *field, const tree *tree, int at, touch found[MAX_TOUCHES]) {
    const solid *own = &tree->solids[at];
    const shape *constants = &tree->model.shapes[at];
    vec3 probes[MAX_PROBES];
    touch tried[MAX_PROBES];
    int triangles[MAX_PROBES], count = 0;
    probe_field(field, tree, own->middle, constants->reach, &tried[0]);
    if (!(tried[0].gap < FIELD_MARGIN)) return 0;
    int placed = place_probes(own, probes);
    for (int probe = 0; probe < placed; probe++)
        triangles[probe] = probe_field(field, tree, probes[probe], own->radius, &tried[probe]);
    for (int probe = 0; probe < placed; probe++) {
        bool deepest = tried[probe].gap < constants->threshold;
        for (int other = 0; other < placed && deepest; other++) {
            deepest = triangles[other] != triangles[probe] || tried[other].gap >= tried[probe].gap;
        }
        if (deepest) found[count++] = tried[probe];
    }
    return count;
}

static int touch_box(const level_box *box, const tree *tree, int at, touch found[MAX_TOUCHES]) {
    if (!box->stamp) return 0;
    const solid *own = &tree->solids[at], other = box_from(box, tree);
    float threshold = tree->model.shapes[at].threshold;
    return is_box(own) ? dm_touch_box_to_box(own, &other, threshold, found)
                       : dm_touch_rod_to_box(own, &other, threshold, found);
}

void dm_add_level_contacts(solver *solver, level *level, tree *tree) {
    float height = (float)(tree->state->pose.position.y - (double)level->floor);
    touch found[MAX_TOUCHES];
    choose_boxes(level, tree);
    for (int at = 0; at < tree->model.shape_count; at++) {
        vec3 lowest = lowest_point(&tree->solids[at]);
        found[0] = (touch){lowest, UP, lowest.y + height};
        add_cached(solver, tree, at, FLOOR_SLOT, level->floor_stamp, found,
                   found[0].gap < tree->model.shapes[at].threshold);
    }
    for (int at = 0; at < tree->model.shape_count; at++) {
        const int *boxes = tree->contacts[at].boxes;
        for (int slot = 0; slot < BOX_SLOTS && boxes[slot] >= 0; slot++) {
            const level_box *box = &level->boxes[boxes[slot]];
            add_cached(solver, tree, at, slot, box->stamp, found, touch_box(box, tree, at, found));
        }
        int count = level->field.stamp ? touch_field(&level->field, tree, at, found) : 0;
        add_cached(solver, tree, at, FIELD_SLOT, level->field.stamp, found, count);
    }
}

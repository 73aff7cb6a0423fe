/* Hitting, dragging, picking and drawing a character's bodies. */
#include "character.h"

#define MAX_IMPULSE 1e4f
#define MAX_FORCE 1e5f

/* Finds the moving body that carries a link, and the point from the root. */
static dm_error locate(const dm_character *character, int link, const float point[3], int *body, vec3 *local) {
    TRY(require(link >= DM_NEAREST_BODY && link < LINKS, DM_ERROR_RANGE));
    TRY(dm_check_point(point));
    *local = from_to(character->state.tree.pose.position, place_at(read_vector(point)));
    int nearest = 0;
    for (int at = 1; at < LINKS; at++) {
        if (dm_distance_to(&character->solids[at], *local) < dm_distance_to(&character->solids[nearest], *local))
            nearest = at;
    }
    if (link == DM_NEAREST_BODY) link = nearest;
    /* A point far off would be a lever that no body has. */
    vec3 middle = character->solids[link].middle;
    *local = add(middle, no_longer_than(subtract(*local, middle), 2 * character->bundle->shapes[link].reach));
    *body = character->bundle->shapes[link].body;
    return DM_OK;
}

/* It is spread over an action, so that the joints pass it on. */
dm_error dm_character_hit(dm_character *character, int link, const float point[3], const float impulse[3]) {
    int body;
    vec3 local;
    TRY(locate(character, link, point, &body, &local));
    TRY(dm_check_numbers(impulse, 3, -MAX_IMPULSE, MAX_IMPULSE));
    if (character->state.asleep) return DM_OK;
    wrench *left = &character->state.hits[body];
    left->torque = add(left->torque, cross(subtract(local, character->frames[body].position), read_vector(impulse)));
    left->force = add(left->force, read_vector(impulse));
    character->state.hit_ticks = ACTION_TICKS;
    return DM_OK;
}

dm_error dm_character_grab(dm_character *character, int link, const float point[3], float force) {
    int body;
    vec3 local;
    TRY(locate(character, link, point, &body, &local));
    TRY(dm_check_number(force, 0, MAX_FORCE));
    character->state.grip = (grip){moved(character->state.tree.pose.position, local),
                                   to_body(&character->frames[body], local), force, 1, body};
    return DM_OK;
}

dm_error dm_character_drag(dm_character *character, const float target[3]) {
    TRY(dm_check_point(target));
    character->state.grip.target = place_at(read_vector(target));
    return DM_OK;
}

void dm_character_release(dm_character *character) { character->state.grip.held = 0; }

/* A sleeper's body is wherever its animation is. */
static place shown_frames(const dm_character *character, frame frames[BODIES]) {
    if (!character->state.asleep || character->state.activity != DM_FOLLOWING) {
        return dm_shown_frames(&character->tree, shown_share(character->world), frames);
    }
    pose animated;
    float floor = dm_animated_pose(&character->animation, shown_time(character), &animated);
    dm_place_frames(&character->bundle->model, animated.turns, frames);
    return moved(animated.position, scale(UP, floor));
}

int dm_character_raycast(const dm_character *character, const float origin[3], const float direction[3], float hit[3]) {
    if (dm_check_point(origin) != DM_OK || dm_check_numbers(direction, 3, -1e18f, 1e18f) != DM_OK) return -1;
    frame frames[BODIES];
    place root = shown_frames(character, frames);
    vec3 start = from_to(root, place_at(read_vector(origin))), way = unit_or(read_vector(direction), ZERO);
    float nearest = INFINITY;
    int found = -1;
    for (int at = 0; at < LINKS && dot(way, way) > 0; at++) {
        solid placed = dm_place_shape(&character->bundle->shapes[at], frames);
        float distance = dm_cast_ray(&placed, start, way);
        if (distance < nearest) {
            nearest = distance;
            found = at;
        }
    }
    if (found >= 0) write_vector(hit, add_scaled(read_vector(origin), way, nearest));
    return found;
}

dm_error dm_character_body(const dm_character *character, int link, float out[7]) {
    TRY(check_index(link, LINKS));
    frame frames[BODIES];
    place root = shown_frames(character, frames);
    const frame *carrier = &frames[character->bundle->shapes[link].body];
    write_transform(out, (transform){rounded(moved(root, to_world(carrier, character->bundle->links[link].centre))),
                                     carrier->orientation});
    return DM_OK;
}

void dm_character_shapes(const dm_character *character, float *shapes) {
    frame frames[BODIES];
    place root = shown_frames(character, frames);
    for (int at = 0; at < LINKS; at++, shapes += DM_SHAPE_FLOATS) {
        solid placed = dm_place_shape(&character->bundle->shapes[at], frames);
        write_transform(shapes, (transform){rounded(moved(root, placed.middle)), from_matrix(placed.axes)});
        write_vector(shapes + DM_TRANSFORM_FLOATS, placed.half);
        shapes[DM_SHAPE_FLOATS - 2] = placed.radius;
        shapes[DM_SHAPE_FLOATS - 1] = (float)at;
    }
}

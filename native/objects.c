/* Loose boxes and balls. */
#include "checks.h"
#include "world.h"

#define BREAKING_SHARE 0.02f /* Bullet keeps contacts up to this share of a shape's size. */
#define LEAST_SIZE 0.01f
#define MOST_SIZE 10.f

void dm_build_object(object *object) {
    const object_state *state = &object->state;
    vec3 half = state->half, squares = {half.x * half.x, half.y * half.y, half.z * half.z};
    vec3 inertia = state->radius > 0 ? all_three(0.4f * state->radius * state->radius)
                                     : scale(subtract(all_three(dot(half, half)), squares), 1.f / 3);
    object->body = (body){.parent = -1, .mass = state->mass, .inertia = diagonal(scale(inertia, state->mass))};
    object->shape = (shape){
        .solid = {ZERO, diagonal(all_three(1)), half, state->radius},
        .reach = length(half) + state->radius,
        .threshold = BREAKING_SHARE * length(add(half, all_three(state->radius))),
    };
    object->tree = (tree){
        .model = {.body_count = 1, .shape_count = 1, .bodies = &object->body, .shapes = &object->shape},
        .state = &object->state.tree,
        .contacts = &object->state.contacts,
        .frames = &object->frame,
        .solids = &object->solid,
        .factors = &object->factor,
    };
    dm_place_tree(&object->tree);
}

dm_error dm_object_remove(dm_world *world, int slot) {
    TRY(check_index(slot, world->object_room));
    tree *own = &world->objects[slot].tree;
    if (own->state->present) dm_disturb(world, own->bounds);
    own->state->present = 0;
    return DM_OK;
}

static dm_error set_object(dm_world *world, int slot, transform start, vec3 half, float radius, float mass) {
    TRY(dm_check_number(mass, 0.01f, 10000));
    TRY(dm_object_remove(world, slot));
    object *own = &world->objects[slot];
    own->state.half = half;
    own->state.radius = radius;
    own->state.mass = mass;
    dm_build_object(own);
    dm_start_tree(&own->tree, &(pose){place_at(start.position), {normalized(start.turn)}}, NULL);
    return DM_OK;
}

dm_error dm_object_set_ball(dm_world *world, int slot, const float position[3], float radius, float mass) {
    TRY(dm_check_point(position));
    TRY(dm_check_number(radius, LEAST_SIZE, MOST_SIZE));
    return set_object(world, slot, (transform){read_vector(position), UNTURNED}, ZERO, radius, mass);
}

dm_error dm_object_set_box(dm_world *world, int slot, const float transform[7], const float half_extents[3],
                           float mass) {
    TRY(dm_check_transforms(transform, 1));
    TRY(dm_check_numbers(half_extents, 3, LEAST_SIZE, MOST_SIZE));
    return set_object(world, slot, read_transform(transform), read_vector(half_extents), 0, mass);
}

static dm_error check_present(const dm_world *world, int slot) {
    TRY(check_index(slot, world->object_room));
    return require(world->objects[slot].state.tree.present, DM_ERROR_RANGE);
}

dm_error dm_object_set_velocity(dm_world *world, int slot, const float velocity[6]) {
    TRY(check_present(world, slot));
    TRY(dm_check_numbers(velocity, 6, -DM_MAX_SPEED, DM_MAX_SPEED));
    tree *own = &world->objects[slot].tree;
    own->state->motion.velocity = read_vector(velocity);
    own->state->motion.spins[0] = read_vector(velocity + 3);
    own->state->still_ticks = own->state->boxes_last = 0;
    dm_place_tree(own);
    return DM_OK;
}

dm_error dm_object_velocity(const dm_world *world, int slot, float velocity[6]) {
    TRY(check_present(world, slot));
    const motion *rates = &world->objects[slot].state.tree.motion;
    write_vector(velocity, rates->velocity);
    write_vector(velocity + 3, rates->spins[0]);
    return DM_OK;
}

dm_error dm_object_transform(const dm_world *world, int slot, float transform[7]) {
    TRY(check_present(world, slot));
    frame shown;
    place position = dm_shown_frames(&world->objects[slot].tree, shown_share(world), &shown);
    write_transform(transform, (struct transform){rounded(position), shown.orientation});
    return DM_OK;
}

/* The policy's inputs, in the order of the table in docs/runtime.md. */
#include "character.h"

#define NEAR_GROUND 0.15f /* Metres. Greater clearances read as this. */
/* An end is planted under the first height and speed, and not at all over the second. */
#define PLANTED_HEIGHTS 0.06f, 0.03f
#define PLANTED_SPEEDS 0.45f, 0.15f

/* A pose in motion, with all that inputs are made of. */
typedef struct figure {
    const pose *pose;
    motion motion;
    frame frames[BODIES];
    vec3 centres[LINKS], velocities[LINKS], mass_velocity;
    float clearances[ENDS];
} figure;

typedef struct writer {
    const dm_bundle *bundle;
    float *next;
    mat3 unturn; /* From the world's axes to those that the character faces along. */
} writer;

static void complete(const dm_bundle *bundle, float ground, figure *own) {
    dm_place_frames(&bundle->model, own->pose->turns, own->frames);
    dm_spread_velocities(&bundle->model, own->motion.velocity, own->motion.spins, own->frames);
    own->mass_velocity = ZERO;
    for (int at = 0; at < LINKS; at++) {
        const frame *carrier = &own->frames[bundle->shapes[at].body];
        own->centres[at] = to_world(carrier, bundle->links[at].centre);
        own->velocities[at] = velocity_at(carrier, own->centres[at]);
        own->mass_velocity = add_scaled(own->mass_velocity, own->velocities[at], bundle->links[at].share);
    }
    for (int end = 0; end < ENDS; end++) {
        solid placed = dm_place_shape(&bundle->shapes[link_of_end(end)], own->frames);
        own->clearances[end] = (float)(own->pose->position.y - (double)ground) + lowest_point(&placed).y;
    }
}

static void show(const dm_bundle *bundle, const pose *window, float ground, figure *out) {
    out->pose = window;
    dm_motion_between(&bundle->model, window, window + 1, &out->motion);
    complete(bundle, ground, out);
}

static const frame *end_frame(const dm_bundle *bundle, const figure *own, int end) {
    return &own->frames[bundle->shapes[link_of_end(end)].body];
}

static void put(writer *out, float value) { *out->next++ = value; }

static void put_vector(writer *out, vec3 value) {
    write_vector(out->next, value);
    out->next += 3;
}

static void put_facing(writer *out, vec3 value) { put_vector(out, apply(&out->unturn, value)); }

static void put_spin(writer *out, int body, vec3 value) {
    if (out->bundle->bodies[body].hinge) {
        put(out, value.z);
    } else {
        put_vector(out, value);
    }
}

/* From one turn of a joint to another. */
static void put_turn(writer *out, int at, quat start, quat end) {
    const body *constants = &out->bundle->bodies[at];
    if (constants->hinge) {
        put(out, hinge_angle(constants, end) - hinge_angle(constants, start));
    } else {
        put_vector(out, difference(start, end));
    }
}

static void put_clearance(writer *out, const figure *own, int end) {
    put(out, least(own->clearances[end], NEAR_GROUND));
}

static void put_planted(writer *out, const figure *own, int end) {
    float speed = length(horizontal(own->velocities[link_of_end(end)]));
    put(out, ramp(speed, PLANTED_SPEEDS) * ramp(own->clearances[end], PLANTED_HEIGHTS));
}

static void put_posture(writer *out, const figure *own, float ground) {
    put(out, (float)(own->pose->position.y - (double)ground));
    put_vector(out, own->frames[PELVIS].rotation.y);
    put_facing(out, own->motion.velocity);
    put_facing(out, own->motion.spins[PELVIS]);
    put_facing(out, own->mass_velocity);
    for (int at = 1; at < BODIES; at++) put_turn(out, at, UNTURNED, own->pose->turns[at]);
    for (int at = 1; at < BODIES; at++) put_spin(out, at, own->motion.spins[at]);
    for (int at = 1; at < LINKS; at++) put_facing(out, own->centres[at]);
    for (int end = 0; end < ENDS; end++) {
        put_facing(out, own->velocities[link_of_end(end)]);
        put_vector(out, end_frame(out->bundle, own, end)->rotation.y);
        put_clearance(out, own, end);
    }
}

static void put_errors(writer *out, const figure *own, const figure *wanted) {
    const mat3 *root = &own->frames[PELVIS].rotation;
    vec3 shift = from_to(own->pose->position, wanted->pose->position);
    for (int at = 0; at < BODIES; at++) put_turn(out, at, own->pose->turns[at], wanted->pose->turns[at]);
    put_vector(out, apply_transposed(root, shift));
    put_vector(out, apply_transposed(root, subtract(wanted->mass_velocity, own->mass_velocity)));
    put_vector(out, apply_transposed(root, subtract(wanted->motion.spins[PELVIS], own->motion.spins[PELVIS])));
    put(out, shift.y);
}

static void put_gaps(writer *out, const figure *own, const figure *wanted) {
    for (int at = 1; at < BODIES; at++) put_spin(out, at, wanted->motion.spins[at]);
    for (int at = 1; at < LINKS; at++) put_facing(out, subtract(wanted->centres[at], own->centres[at]));
    for (int end = 0; end < ENDS; end++) {
        put_vector(out, difference(end_frame(out->bundle, own, end)->orientation,
                                   end_frame(out->bundle, wanted, end)->orientation));
        put_planted(out, wanted, end);
    }
}

static void put_changes(writer *out, const figure *now, const figure *later) {
    vec3 travel = from_to(now->pose->position, later->pose->position);
    put_facing(out, travel);
    put_facing(out, subtract(later->mass_velocity, now->mass_velocity));
    put_vector(out, difference(now->pose->turns[PELVIS], later->pose->turns[PELVIS]));
    for (int end = 0; end < ENDS; end++) {
        put_facing(out, add(travel, subtract(later->centres[link_of_end(end)], now->centres[link_of_end(end)])));
        put_clearance(out, later, end);
        put_planted(out, later, end);
    }
}

static void put_heights(writer *out, const dm_character *character, const scan *scan, vec3 from, float ground) {
    vec3 forward = heading_of(character), right = cross(forward, UP);
    for (const vec3 *point = scan->points; point < scan->points + scan->count; point++) {
        vec3 offset = add_scaled(add_scaled(horizontal(from), forward, point->x), right, point->z);
        float height = dm_listed_height(&character->world->level, moved(character->state.tree.pose.position, offset));
        put(out, clamp(height - ground, scan->lowest, scan->highest) / scan->unit);
    }
}

void dm_observe(const dm_character *character, const pose window[WINDOW], float ground, float inputs[INPUTS]) {
    static const int look_ahead[] = {2, 5, 9}; /* Actions. */
    const dm_bundle *bundle = character->bundle;
    const tree_state *state = &character->state.tree;
    writer out = {bundle, inputs, to_matrix(about_y(-yaw_between(UNTURNED, state->pose.turns[PELVIS])))};
    figure own, wanted, later;
    own.pose = &state->pose;
    own.motion = state->motion;
    complete(bundle, ground, &own);
    show(bundle, window, ground, &wanted);
    put_posture(&out, &own, ground);
    put_errors(&out, &own, &wanted);
    put_gaps(&out, &own, &wanted);
    for (int at = 0; at < 3; at++) {
        show(bundle, window + look_ahead[at], ground, &later);
        put_changes(&out, &wanted, &later);
    }
    for (int at = 0; at < MOTION_INPUTS; at++) inputs[at] *= bundle->factors[at];
    for (int at = 0; at < BUILD_INPUTS; at++) put(&out, bundle->build[at]);
    for (int at = 1; at < BODIES; at++) put(&out, 1 - strength_of(character, at));
    put_heights(&out, character, &bundle->root_scan, ZERO, ground);
    for (int end = 0; end < ENDS; end += 2)
        put_heights(&out, character, &bundle->foot_scan, own.centres[link_of_end(end)], ground);
}

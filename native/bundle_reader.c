/* From a bundle file to a bundle. Every index and size is checked here, and nowhere later. */
#include "bundle.h"

#include <stdlib.h>

#define OBSERVATION_CODING "general-v2"
#define ACTION_CODING "offset-v1"
#define HEIGHT_SCAN "steps-v1"
#define LARGE 1e9f
#define REACH 100.f /* Metres. No part of a body is further from its joint. */
enum { BODY_COLUMNS = 34, SHAPE_COLUMNS = 19, POSE_SIZE = 43, MAX_CLIP_FRAMES = 60 * ACTION_RATE };

static vec3 next_vector(flat_array *array, float limit) {
    float x = dm_next_float(array, -limit, limit), y = dm_next_float(array, -limit, limit);
    return vector(x, y, dm_next_float(array, -limit, limit));
}

static mat3 next_matrix(flat_array *array, float limit) {
    vec3 x = next_vector(array, limit), y = next_vector(array, limit);
    return (mat3){x, y, next_vector(array, limit)};
}

static quat next_turn(flat_array *array) {
    float w = dm_next_float(array, -2, 2);
    vec3 axis = next_vector(array, 2);
    quat turn = {w, axis.x, axis.y, axis.z};
    return dm_expect(array->file, fabsf(alignment(turn, turn) - 1) < 0.01f) ? normalized(turn) : UNTURNED;
}

static mat3 next_inertia(flat_array *array) {
    mat3 m = next_matrix(array, LARGE);
    dm_expect(array->file, m.x.x > 0 && cross(m.x, m.y).z > 0 && dot(m.x, cross(m.y, m.z)) > 0);
    return m;
}

static void *allocate(flat_file *file, int count, size_t size) {
    void *memory = dm_expect(file, count > 0) ? calloc((size_t)count, size) : NULL;
    if (!memory && file->error == DM_OK) file->error = DM_ERROR_MEMORY;
    return memory;
}

static void read_bodies(flat_file *file, dm_bundle *bundle) {
    static const int parents[BODIES] = {-1, 0, 1, 0, 3, 4, 1, 6, 0, 8, 9, 1, 11};
    flat_array rows = dm_find_array(file, "forest.bodies", BODIES * BODY_COLUMNS);
    flat_array manners = dm_find_array(file, "game.manners", BODIES * 3);
    for (int at = 0; at < BODIES; at++) {
        body *own = &bundle->bodies[at];
        own->parent = parents[at];
        own->hinge = at == RIGHT_LEG + 1 || at == RIGHT_ARM + 1 || at == LEFT_LEG + 1 || at == LEFT_ARM + 1;
        own->mass = dm_next_float(&rows, 1e-4f, 1e6f);
        own->moment = next_vector(&rows, REACH * own->mass);
        own->inertia = next_inertia(&rows);
        own->stiffness = dm_next_float(&rows, at ? 1e-6f : 0, LARGE);
        own->damping = dm_next_float(&rows, 0, own->stiffness);
        own->control_inertia = next_inertia(&rows);
        own->offset = next_vector(&rows, REACH);
        dm_expect(file, fabsf(next_turn(&rows).w) > 0.9999f);
        own->max_torque = dm_next_float(&rows, 0, LARGE);
        own->lower = dm_next_float(&rows, -4, 4);
        own->upper = dm_next_float(&rows, own->lower, 4);
        bundle->manners[at].tone = dm_next_float(&manners, 0, 1);
        bundle->manners[at].brace = dm_next_float(&manners, 0, 100);
        bundle->manners[at].heed = dm_next_float(&manners, 0, 1);
        bundle->mass += own->mass;
    }
}

static void read_links(flat_file *file, dm_bundle *bundle) {
    static const int carriers[LINKS] = {0, 1, 2, 3, 4, 5, 6, 7, 7, 8, 9, 10, 11, 12, 12};
    flat_array rows = dm_find_array(file, "forest.shapes", LINKS * SHAPE_COLUMNS);
    flat_array centres = dm_find_array(file, "forest.link_center", LINKS * 3);
    flat_array shares = dm_find_array(file, "skeleton.mass_share", LINKS);
    for (int at = 0; at < LINKS; at++) {
        shape *own = &bundle->shapes[at];
        own->body = carriers[at];
        own->solid.middle = next_vector(&rows, REACH);
        own->solid.axes = next_matrix(&rows, 1.01f);
        own->solid.half = absolute(next_vector(&rows, REACH));
        own->solid.radius = dm_next_float(&rows, 0, REACH);
        own->reach = dm_next_float(&rows, 0, REACH);
        own->threshold = dm_next_float(&rows, 0, REACH);
        dm_next_float(&rows, 1, 1); /* It meets the ground. */
        bundle->links[at].centre = next_vector(&centres, REACH);
        bundle->links[at].share = dm_next_float(&shares, 0, 1);
    }
    dm_read_lines(file, "character.names", LINKS, bundle->link_names);
}

static void read_pairs(flat_file *file, dm_bundle *bundle) {
    flat_array pairs = dm_find_array(file, "forest.pairs", ANY_COUNT);
    int count = dm_expect(file, pairs.left <= 2 * MAX_PAIRS) ? pairs.left / 2 : 0;
    for (int at = 0; at < count; at++) {
        bundle->pairs[at].first = dm_next_index(&pairs, 0, LINKS);
        bundle->pairs[at].second = dm_next_index(&pairs, 0, LINKS);
    }
    bundle->model = (model){BODIES, LINKS, count, bundle->bodies, bundle->shapes, bundle->pairs};
}

static void read_bones(flat_file *file, rig *rig) {
    flat_array parents = dm_find_array(file, "rig.parent", ANY_COUNT);
    if (!dm_expect(file, parents.left <= DM_MAX_BONES)) return;
    rig->count = parents.left;
    rig->bones = allocate(file, rig->count, sizeof *rig->bones);
    rig->names = allocate(file, rig->count, sizeof *rig->names);
    if (!rig->bones || !rig->names) return;
    dm_read_lines(file, "rig.names", rig->count, rig->names);
    flat_array bodies = dm_find_array(file, "rig.bodies", rig->count * 2);
    flat_array shares = dm_find_array(file, "rig.share", rig->count);
    flat_array rests = dm_find_array(file, "rig.rest", rig->count * 7);
    for (int at = 0; at < rig->count; at++) {
        bone *own = &rig->bones[at];
        own->parent = dm_next_index(&parents, at ? 0 : -1, at);
        own->from = dm_next_index(&bodies, 0, BODIES);
        own->to = dm_next_index(&bodies, 0, BODIES);
        own->share = dm_next_float(&shares, 0, 1);
        own->rest.position = next_vector(&rests, DM_MAX_DISTANCE);
        own->rest.turn = next_turn(&rests);
    }
}

static void read_rig(flat_file *file, rig *rig) {
    read_bones(file, rig);
    flat_array carriers = dm_find_array(file, "rig.carriers", BODIES), ends = dm_find_array(file, "rig.ends", ENDS);
    flat_array turns = dm_find_array(file, "rig.turns", BODIES * 4), forward = dm_find_array(file, "rig.forward", 3);
    for (int at = 0; at < BODIES; at++) {
        rig->carriers[at] = dm_next_index(&carriers, 0, rig->count);
        rig->turns[at] = next_turn(&turns);
    }
    for (int end = 0; end < ENDS; end++) rig->ends[end] = dm_next_index(&ends, 0, rig->count);
    rig->forward = next_vector(&forward, 1.01f);
    rig->scale = dm_single_float(file, "rig.scale", 1 / LARGE, LARGE);
}

static void read_get_ups(flat_file *file, dm_bundle *bundle) {
    flat_array firsts = dm_find_array(file, "clips.first_frame", GET_UPS + 1);
    int starts[GET_UPS + 1] = {dm_next_index(&firsts, 0, 1)};
    for (int at = 0; at < GET_UPS; at++)
        starts[at + 1] = dm_next_index(&firsts, starts[at] + 2, starts[at] + MAX_CLIP_FRAMES);
    flat_array values = dm_find_array(file, "clips.poses", starts[GET_UPS] * POSE_SIZE);
    bundle->poses = allocate(file, starts[GET_UPS], sizeof *bundle->poses);
    if (!bundle->poses) return;
    for (pose *own = bundle->poses; own < bundle->poses + starts[GET_UPS]; own++) {
        own->position = place_at(next_vector(&values, REACH));
        for (int at = 0; at < BODIES; at++) {
            own->turns[at] = bundle->bodies[at].hinge ? about_z(dm_next_float(&values, -4, 4)) : next_turn(&values);
        }
    }
    for (int at = 0; at < GET_UPS; at++)
        bundle->get_ups[at] = (clip){bundle->poses + starts[at], starts[at + 1] - starts[at]};
}

static void read_scan(flat_file *file, const char *name, int count, scan *scan) {
    flat_array values = dm_find_array(file, name, 3 + 2 * count);
    scan->lowest = dm_next_float(&values, -REACH, 0);
    scan->highest = dm_next_float(&values, 0, REACH);
    scan->unit = dm_next_float(&values, 1 / REACH / REACH, REACH);
    scan->count = count;
    for (int at = 0; at < count; at++) {
        scan->points[at].x = dm_next_float(&values, -REACH, REACH);
        scan->points[at].z = dm_next_float(&values, -REACH, REACH);
    }
}

static void read_coding(flat_file *file, dm_bundle *bundle) {
    flat_array factors = dm_find_array(file, "game.input_factors", MOTION_INPUTS);
    flat_array build = dm_find_array(file, "game.body_shape", BUILD_INPUTS);
    for (int at = 0; at < MOTION_INPUTS; at++) bundle->factors[at] = dm_next_float(&factors, 0, LARGE);
    for (int at = 0; at < BUILD_INPUTS; at++) bundle->build[at] = dm_next_float(&build, -LARGE, LARGE);
    read_scan(file, "game.heights_at_root", ROOT_HEIGHTS, &bundle->root_scan);
    read_scan(file, "game.steps_at_foot", FOOT_HEIGHTS, &bundle->foot_scan);
}

static bool states(flat_file *file, const char *name, float value) {
    return fabsf(dm_single_float(file, name, 0, LARGE) - value) < 1e-5f;
}

static bool is_supported(flat_file *file) {
    return dm_has_array(file, "rig.parent") && dm_has_text(file, "character.law", "bullet") &&
           dm_has_text(file, "conventions.observation_coding", OBSERVATION_CODING) &&
           dm_has_text(file, "conventions.height_scan", HEIGHT_SCAN) &&
           dm_has_text(file, "conventions.action_coding", ACTION_CODING) &&
           dm_has_text(file, "actor.activation", "relu") && dm_has_text(file, "actor.output", "linear") &&
           states(file, "physics.actions_per_second", ACTION_RATE) && states(file, "physics.substeps", ACTION_TICKS) &&
           states(file, "physics.gravity", GRAVITY) && states(file, "forest.friction", FRICTION);
}

dm_error dm_bundle_create(const void *bytes, size_t size, dm_bundle **created) {
    flat_file file;
    TRY(dm_open_flat_file(&file, bytes, size));
    if (!is_supported(&file)) return file.error == DM_OK ? DM_ERROR_UNSUPPORTED : file.error;
    dm_bundle *bundle = allocate(&file, 1, sizeof *bundle);
    if (!bundle) return file.error;
    bundle->checksum = file.checksum;
    bundle->size = dm_single_float(&file, "game.size", 0.01f, REACH);
    bundle->max_drift = dm_single_float(&file, "game.max_drift", 0.01f, REACH);
    read_bodies(&file, bundle);
    read_links(&file, bundle);
    read_pairs(&file, bundle);
    read_rig(&file, &bundle->rig);
    read_get_ups(&file, bundle);
    read_coding(&file, bundle);
    dm_read_network(&file, INPUTS, JOINT_AXES, &bundle->network);
    if (file.error == DM_OK) {
        *created = bundle;
    } else {
        dm_bundle_destroy(bundle);
    }
    return file.error;
}

void dm_bundle_destroy(dm_bundle *bundle) {
    if (!bundle) return;
    if (bundle->rig.names) free(bundle->rig.names[0]);
    free(bundle->rig.names);
    free(bundle->rig.bones);
    free(bundle->link_names[0]);
    free(bundle->poses);
    free(bundle->network.parameters);
    free(bundle);
}

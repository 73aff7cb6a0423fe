/* Lets the package's tests compare single stages with Python's. Poses and velocities are laid out as there. */
#include "../character.h"

enum { POSE_SIZE = 43 };

void probe_start(dm_character *character, const double *values, const double *speeds);
void probe_state(const dm_character *character, double *values, double *speeds);
void probe_pose(const dm_bundle *bundle, const float *bones, double *values);
void probe_act(dm_character *character, const double *poses, float *inputs);

static vec3 narrow(const double *a) { return vector((float)a[0], (float)a[1], (float)a[2]); }

static void read_pose(const model *model, const double *values, pose *out) {
    out->position = (place){values[0], values[1], values[2]};
    values += 3;
    for (int at = 0; at < BODIES; values += model->bodies[at++].hinge ? 1 : 4) {
        out->turns[at] = about_z((float)*values);
        if (!model->bodies[at].hinge)
            out->turns[at] = (quat){(float)values[0], (float)values[1], (float)values[2], (float)values[3]};
    }
}

static double *widen(double *out, vec3 a) {
    out[0] = (double)a.x;
    out[1] = (double)a.y;
    out[2] = (double)a.z;
    return out + 3;
}

static void write_pose(const model *model, const pose *own, double *values) {
    *values++ = own->position.x;
    *values++ = own->position.y;
    *values++ = own->position.z;
    for (int at = 0; at < BODIES; at++) {
        *values++ =
            (double)(model->bodies[at].hinge ? hinge_angle(&model->bodies[at], own->turns[at]) : own->turns[at].w);
        if (!model->bodies[at].hinge) values = widen(values, axis_part(own->turns[at]));
    }
}

void probe_start(dm_character *character, const double *values, const double *speeds) {
    const model *model = &character->bundle->model;
    pose start;
    motion rates = {.velocity = narrow(speeds)};
    read_pose(model, values, &start);
    speeds += 3;
    for (int at = 0; at < BODIES; speeds += model->bodies[at++].hinge ? 1 : 3) {
        rates.spins[at] = model->bodies[at].hinge ? vector(0, 0, (float)*speeds) : narrow(speeds);
    }
    dm_start_tree(&character->tree, &start, &rates);
}

void probe_state(const dm_character *character, double *values, double *speeds) {
    const model *model = &character->bundle->model;
    const motion *rates = &character->state.tree.motion;
    write_pose(model, &character->state.tree.pose, values);
    speeds = widen(speeds, rates->velocity);
    for (int at = 0; at < BODIES; at++) {
        if (model->bodies[at].hinge) {
            *speeds++ = (double)rates->spins[at].z;
        } else {
            speeds = widen(speeds, rates->spins[at]);
        }
    }
}

void probe_pose(const dm_bundle *bundle, const float *bones, double *values) {
    pose found;
    dm_pose_from_bones(bundle, bones, 0, &found);
    write_pose(&bundle->model, &found, values);
}

/* One action, for a window of poses on a floor at 0. */
void probe_act(dm_character *character, const double *poses, float *inputs) {
    pose window[WINDOW];
    dm_find_footing(character);
    for (int at = 0; at < WINDOW; at++) {
        read_pose(&character->bundle->model, poses + at * POSE_SIZE, &window[at]);
        window[at].position.y += (double)character->state.ground;
    }
    dm_observe(character, window, character->state.ground, inputs);
    dm_follow(character, window, character->state.ground, 0);
    for (int tick = 0; tick < ACTION_TICKS; tick++) dm_simulate(character->world);
}

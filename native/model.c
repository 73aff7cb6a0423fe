#include "model.h"

void dm_place_frames(const model *model, const quat *turns, frame *frames) {
    frames[0].orientation = turns[0];
    frames[0].rotation = to_matrix(turns[0]);
    frames[0].position = frames[0].lever = ZERO;
    for (int at = 1; at < model->body_count; at++) {
        const body *constants = &model->bodies[at];
        const frame *parent = &frames[constants->parent];
        frame *own = &frames[at];
        own->orientation = multiply(parent->orientation, turns[at]);
        own->rotation = to_matrix(own->orientation);
        own->lever = apply(&parent->rotation, constants->offset);
        own->position = add(parent->position, own->lever);
    }
}

void dm_spread_velocities(const model *model, vec3 velocity, const vec3 *spins, frame *frames) {
    frames[0].spin = spins[0];
    frames[0].velocity = velocity;
    for (int at = 1; at < model->body_count; at++) {
        const frame *parent = &frames[model->bodies[at].parent];
        frame *own = &frames[at];
        own->spin = add(parent->spin, apply(&own->rotation, spins[at]));
        own->velocity = add(parent->velocity, cross(parent->spin, own->lever));
    }
}

solid dm_place_shape(const shape *shape, const frame *frames) {
    const frame *carrier = &frames[shape->body];
    const solid *own = &shape->solid;
    return (solid){to_world(carrier, own->middle), product(&carrier->rotation, &own->axes), own->half, own->radius};
}

void dm_motion_between(const model *model, const pose *start, const pose *end, motion *out) {
    out->velocity = scale(from_to(start->position, end->position), ACTION_RATE);
    out->spins[0] = scale(logarithm(multiply(end->turns[0], inverse(start->turns[0]))), ACTION_RATE);
    for (int at = 1; at < model->body_count; at++) {
        out->spins[at] = scale(difference(start->turns[at], end->turns[at]), ACTION_RATE);
    }
}

void dm_move_pose(const model *model, const pose *start, const motion *rates, float seconds, pose *out) {
    out->position = moved(start->position, scale(rates->velocity, seconds));
    out->turns[0] = multiply(exponential(scale(rates->spins[0], seconds)), start->turns[0]);
    for (int at = 1; at < model->body_count; at++) {
        out->turns[at] = multiply(start->turns[at], exponential(scale(rates->spins[at], seconds)));
    }
}

void dm_mix_poses(const model *model, const pose *start, const pose *end, float share, pose *out) {
    out->position = moved(start->position, scale(from_to(start->position, end->position), share));
    for (int at = 0; at < model->body_count; at++) out->turns[at] = mix_turns(start->turns[at], end->turns[at], share);
}

void dm_turn_pose(pose *pose, place pivot, quat turn) {
    pose->position = moved(pivot, rotate(turn, from_to(pivot, pose->position)));
    pose->turns[0] = multiply(turn, pose->turns[0]);
}

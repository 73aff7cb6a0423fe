#include "rig.h"

#define DEGREES (PI / 180)
/* Between the first two bends, a limb's own plane takes over from its usual hinge. No joint is taken to
 * go further past straight than the last. */
#define STRAIGHT (8 * DEGREES)
#define BENT (35 * DEGREES)
#define OVERSTRETCHED (65 * DEGREES)

static transform bone_at(const float *bones, int at) { return read_transform(bones + at * DM_TRANSFORM_FLOATS); }
static void set_bone(float *bones, int at, transform own) { write_transform(bones + at * DM_TRANSFORM_FLOATS, own); }

void dm_localize_bones(const rig *rig, const float *bones, transform *local) {
    for (int at = 0; at < rig->count; at++)
        local[at] = (transform){bone_at(bones, at).position, normalized(bone_at(bones, at).turn)};
    for (int at = rig->count - 1; at > 0; at--) {
        transform parent = local[rig->bones[at].parent];
        quat back = inverse(parent.turn);
        local[at] =
            (transform){rotate(back, subtract(local[at].position, parent.position)), multiply(back, local[at].turn)};
    }
}

void dm_place_bones(const rig *rig, const transform *local, float *bones) {
    set_bone(bones, 0, local[0]);
    for (int at = 1; at < rig->count; at++) {
        transform parent = bone_at(bones, rig->bones[at].parent);
        set_bone(bones, at,
                 (transform){add(parent.position, rotate(parent.turn, local[at].position)),
                             multiply(parent.turn, local[at].turn)});
    }
}

void dm_mix_bones(const rig *rig, const transform *start, const transform *end, float share, transform *out) {
    for (int at = 0; at < rig->count; at++) {
        out[at] = (transform){mix_vectors(start[at].position, end[at].position, share),
                              mix_turns(start[at].turn, end[at].turn, share)};
    }
}

/* Y is back along the bone, and Z is the hinge. */
static quat limb_frame(vec3 bone, vec3 hinge) {
    return from_matrix(transpose((mat3){cross(hinge, bone), negate(bone), hinge}));
}

/* A rig's knees and elbows need not be hinges, so both bones take their frames from the limb's plane. A
 * nearly straight limb has none, and keeps the axis that its upper bone carries. */
static void frame_limb(const rig *rig, const float *bones, int end, quat *turns) {
    int top = limb_of_end(end);
    mat3 carried = transpose(to_matrix(turns[top]));
    vec3 joint = bone_at(bones, rig->carriers[top + 1]).position;
    vec3 upper = unit_or(subtract(joint, bone_at(bones, rig->carriers[top]).position), negate(carried.y));
    vec3 lower = unit_or(subtract(bone_at(bones, rig->ends[end]).position, joint), upper);
    vec3 sideways = unit_or(cross(upper, carried.z), negate(carried.x)), usual = cross(sideways, upper);
    vec3 normal = scale(cross(upper, lower), is_arm(top) ? 1.f : -1.f);
    float bend = atan2f(length(normal), dot(upper, lower)), along = dot(normal, usual);
    /* A joint that is a little past straight has not turned its limb round. */
    along = mix(fabsf(along), along, smoothstep(bend, BENT, OVERSTRETCHED));
    float twist = ramp(bend, STRAIGHT, BENT) * atan2f(dot(normal, sideways), along);
    vec3 hinge = add_scaled(scale(usual, cosf(twist)), sideways, sinf(twist));
    turns[top] = limb_frame(upper, hinge);
    turns[top + 1] = limb_frame(lower, unit_or(add_scaled(hinge, lower, -dot(hinge, lower)), upper));
}

/* How the bones would have each body turned in the world. */
static void body_turns(const rig *rig, const float *bones, quat turns[BODIES]) {
    for (int at = 0; at < BODIES; at++)
        turns[at] = normalized(multiply(bone_at(bones, rig->carriers[at]).turn, rig->turns[at]));
    for (int end = 0; end < ENDS; end++) frame_limb(rig, bones, end, turns);
}

static vec3 between_hips(const rig *rig, const float *bones) {
    return mix_vectors(bone_at(bones, rig->carriers[RIGHT_LEG]).position,
                       bone_at(bones, rig->carriers[LEFT_LEG]).position, 0.5f);
}

/* A foot has no toes to bend, so it would go into the floor as its heel rises. Arms can give way instead. */
static void lift_from_floor(const model *model, pose *own) {
    frame frames[BODIES];
    dm_place_frames(model, own->turns, frames);
    float height = (float)own->position.y;
    for (int at = 0; at < model->shape_count; at++) {
        if (is_arm(model->shapes[at].body)) continue;
        solid placed = dm_place_shape(&model->shapes[at], frames);
        height = most(height, -lowest_point(&placed).y);
    }
    own->position.y = (double)height;
}

void dm_pose_from_bones(const dm_bundle *bundle, const float *bones, float floor, pose *out) {
    quat turns[BODIES];
    body_turns(&bundle->rig, bones, turns);
    out->position = place_at(add_scaled(between_hips(&bundle->rig, bones), UP, -floor));
    out->turns[PELVIS] = turns[PELVIS];
    for (int at = 1; at < BODIES; at++) {
        const body *constants = &bundle->bodies[at];
        quat own = multiply(inverse(turns[constants->parent]), turns[at]);
        if (constants->hinge) {
            float angle = 2 * atan2f(own.w < 0 ? -own.z : own.z, fabsf(own.w));
            own = about_z(clamp(angle, constants->lower, constants->upper));
            turns[at] = multiply(turns[constants->parent], own);
        }
        out->turns[at] = own;
    }
    lift_from_floor(&bundle->model, out);
}

static quat change_of(const bone *own, const quat changes[BODIES]) {
    return own->from == own->to ? changes[own->to] : mix_turns(changes[own->from], changes[own->to], own->share);
}

void dm_bend_bones(const rig *rig, const frame *frames, place root, float *bones) {
    quat changes[BODIES];
    body_turns(rig, bones, changes);
    for (int at = 0; at < BODIES; at++) changes[at] = multiply(frames[at].orientation, inverse(changes[at]));
    /* Children first, while their parents are still where they were: each position becomes its bone's new span. */
    for (int at = rig->count - 1; at >= 0; at--) {
        int parent = rig->bones[at].parent;
        transform own = bone_at(bones, at);
        vec3 span = at ? rotate(change_of(&rig->bones[parent], changes),
                                subtract(own.position, bone_at(bones, parent).position))
                       : ZERO;
        set_bone(bones, at, (transform){span, normalized(multiply(change_of(&rig->bones[at], changes), own.turn))});
    }
    for (int at = 1; at < rig->count; at++) {
        write_vector(bones + at * DM_TRANSFORM_FLOATS,
                     add(bone_at(bones, at).position, bone_at(bones, rig->bones[at].parent).position));
    }
    place start = moved(root, negate(between_hips(rig, bones)));
    for (int at = 0; at < rig->count; at++)
        write_vector(bones + at * DM_TRANSFORM_FLOATS, rounded(moved(start, bone_at(bones, at).position)));
}

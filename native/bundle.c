/* What a caller can ask of a bundle. */
#include "bundle.h"

#include <string.h>

static int find_name(char *const *names, int count, const char *name) {
    for (int at = 0; at < count; at++) {
        if (strcmp(names[at], name) == 0) return at;
    }
    return -1;
}

static bool has_bone(const dm_bundle *bundle, int bone) { return bone >= 0 && bone < bundle->rig.count; }

int dm_bundle_bone_count(const dm_bundle *bundle) { return bundle->rig.count; }

const char *dm_bundle_bone_name(const dm_bundle *bundle, int bone) {
    return has_bone(bundle, bone) ? bundle->rig.names[bone] : NULL;
}

int dm_bundle_bone_parent(const dm_bundle *bundle, int bone) {
    return has_bone(bundle, bone) ? bundle->rig.bones[bone].parent : -1;
}

int dm_bundle_find_bone(const dm_bundle *bundle, const char *name) {
    return find_name(bundle->rig.names, bundle->rig.count, name);
}

float dm_bundle_scale(const dm_bundle *bundle) { return bundle->rig.scale; }

void dm_bundle_forward(const dm_bundle *bundle, float forward[3]) { write_vector(forward, bundle->rig.forward); }

void dm_bundle_rest_bones(const dm_bundle *bundle, float *bones) {
    for (int at = 0; at < bundle->rig.count; at++)
        write_transform(bones + at * DM_TRANSFORM_FLOATS, bundle->rig.bones[at].rest);
}

int dm_bundle_body_count(const dm_bundle *bundle) { return bundle->model.shape_count; }

const char *dm_bundle_body_name(const dm_bundle *bundle, int body) {
    return body >= 0 && body < LINKS ? bundle->link_names[body] : NULL;
}

int dm_bundle_find_body(const dm_bundle *bundle, const char *name) {
    return find_name(bundle->link_names, LINKS, name);
}

int dm_bundle_shape_count(const dm_bundle *bundle) { return bundle->model.shape_count; }

float dm_bundle_mass(const dm_bundle *bundle) { return bundle->mass; }

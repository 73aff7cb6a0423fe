/* Changing the level, and asking how high it is. */
#include "checks.h"
#include "world.h"

#include <string.h>

static const bounds EVERYWHERE = {{-1e30f, -1e30f, -1e30f}, {1e30f, 1e30f, 1e30f}};

/* FNV-1a, by words. It is never 0. */
static uint32_t stamp_of(uint32_t stamp, const float *values, int count) {
    for (int at = 0; at < count; at++) {
        uint32_t word;
        memcpy(&word, &values[at], sizeof word);
        stamp = (stamp ^ word) * 16777619u;
        stamp ^= stamp >> 15;
    }
    return stamp ? stamp : 1;
}

dm_error dm_world_set_floor(dm_world *world, float height) {
    TRY(dm_check_number(height, -DM_MAX_DISTANCE, DM_MAX_DISTANCE));
    uint32_t stamp = stamp_of(1, &height, 1);
    if (stamp != world->level.floor_stamp) dm_disturb(world, EVERYWHERE);
    world->level.floor = height;
    world->level.floor_stamp = stamp;
    return DM_OK;
}

dm_error dm_world_set_box(dm_world *world, int slot, const float transform[7], const float half_extents[3]) {
    TRY(check_index(slot, world->level.box_room));
    TRY(dm_check_transforms(transform, 1));
    TRY(dm_check_numbers(half_extents, 3, 0, DM_MAX_DISTANCE));
    level_box *box = &world->level.boxes[slot];
    uint32_t stamp = stamp_of(stamp_of(1, transform, DM_TRANSFORM_FLOATS), half_extents, 3);
    bool changed = stamp != box->stamp;
    if (changed && box->stamp) dm_disturb(world, box->bounds);
    vec3 middle = read_vector(transform);
    box->solid = (solid){middle, to_matrix(normalized(read_transform(transform).turn)), read_vector(half_extents), 0};
    box->bounds = (bounds){subtract(middle, half_size(&box->solid)), add(middle, half_size(&box->solid))};
    box->stamp = stamp;
    if (changed) dm_disturb(world, box->bounds);
    return DM_OK;
}

dm_error dm_world_remove_box(dm_world *world, int slot) {
    TRY(check_index(slot, world->level.box_room));
    level_box *box = &world->level.boxes[slot];
    if (box->stamp) dm_disturb(world, box->bounds);
    box->stamp = 0;
    return DM_OK;
}

dm_error dm_world_set_heights(dm_world *world, const float *heights, int columns, int rows, float x, float z,
                              float spacing) {
    height_field *field = &world->level.field;
    uint32_t stamp = 0;
    if (columns != 0 || rows != 0) {
        TRY(require(columns >= 2 && rows >= 2, DM_ERROR_RANGE));
        TRY(require(columns <= field->room / rows, DM_ERROR_FULL));
        const float layout[4] = {x, z, spacing, (float)columns};
        TRY(dm_check_point(layout));
        TRY(dm_check_number(spacing, 1e-3f, DM_MAX_DISTANCE));
        TRY(dm_check_numbers(heights, columns * rows, -DM_MAX_DISTANCE, DM_MAX_DISTANCE));
        memcpy(field->heights, heights, (size_t)(columns * rows) * sizeof *heights);
        stamp = stamp_of(stamp_of(1, layout, 4), heights, columns * rows);
    }
    if (stamp != field->stamp) dm_disturb(world, EVERYWHERE);
    *field = (height_field){field->heights, field->room, columns, rows, x, z, spacing, stamp};
    return DM_OK;
}

bool dm_field_at(const height_field *field, place point, field_point *found) {
    if (!field->stamp) return false;
    double x = (point.x - (double)field->x) / (double)field->spacing,
           z = (point.z - (double)field->z) / (double)field->spacing;
    if (!(x >= 0 && x < field->columns - 1 && z >= 0 && z < field->rows - 1)) return false;
    int column = (int)x, row = (int)z, far = x - column + z - row > 1, sign = 1 - 2 * far;
    const float *start = &field->heights[(row + far) * field->columns + column + far];
    float along = (float)sign * (start[sign] - *start), across = (float)sign * (start[sign * field->columns] - *start);
    found->height = *start + along * (float)(x - column - far) + across * (float)(z - row - far);
    found->normal = unit_or(vector(-along, field->spacing, -across), UP);
    found->triangle = 2 * (row * field->columns + column) + far;
    return true;
}

void dm_list_boxes(level *level, bounds region) {
    level->listed_count = 0;
    for (int slot = 0; slot < level->box_room; slot++) {
        const level_box *box = &level->boxes[slot];
        if (box->stamp && overlap(&box->bounds, &region)) level->listed[level->listed_count++] = slot;
    }
}

/* Whether the vertical through a point meets a box, and between which heights. */
static bool pierces(const level_box *box, place point, float *bottom, float *top) {
    const solid *own = &box->solid;
    vec3 apart = from_to(place_at(own->middle), point), where = rounded(point);
    if (where.x < box->bounds.low.x || where.x > box->bounds.high.x || where.z < box->bounds.low.z ||
        where.z > box->bounds.high.z)
        return false;
    float starts[3], rises[3], halves[3];
    write_vector(starts, apply_transposed(&own->axes, horizontal(apart)));
    write_vector(rises, own->axes.y);
    write_vector(halves, own->half);
    *bottom = -INFINITY;
    *top = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        float rate = 1 / (fabsf(rises[axis]) < 1e-9f ? 1e-9f : rises[axis]),
              middle = own->middle.y - starts[axis] * rate;
        *bottom = most(*bottom, middle - halves[axis] * fabsf(rate));
        *top = least(*top, middle + halves[axis] * fabsf(rate));
    }
    return *top >= *bottom;
}

static float height_without_boxes(const level *level, place point) {
    field_point found;
    return dm_field_at(&level->field, point, &found) ? most(found.height, level->floor) : level->floor;
}

float dm_listed_height(const level *level, place point) {
    float height = height_without_boxes(level, point), bottom, top;
    for (int at = 0; at < level->listed_count; at++) {
        if (pierces(&level->boxes[level->listed[at]], point, &bottom, &top) && bottom <= (float)point.y)
            height = most(height, top);
    }
    return height;
}

float dm_world_ground_height(const dm_world *world, float x, float y, float z) {
    const level *level = &world->level;
    place point = place_at(vector(x, y, z));
    float height = height_without_boxes(level, point), bottom, top;
    for (int slot = 0; slot < level->box_room; slot++) {
        const level_box *box = &level->boxes[slot];
        if (box->stamp && pierces(box, point, &bottom, &top) && top <= y) height = most(height, top);
    }
    return height;
}

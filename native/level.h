/* What does not move: a floor, boxes and a height field. */
#ifndef DEEPMIMIC_LEVEL_H
#define DEEPMIMIC_LEVEL_H

#include "solver.h"

/* A stamp is a hash of what a part of the level is, and 0 where there is none. */
typedef struct level_box {
    solid solid;
    bounds bounds;
    uint32_t stamp;
} level_box;

/* A sheet of triangles. Each cell is split along the diagonal that misses its first corner. */
typedef struct height_field {
    float *heights;
    int room, columns, rows;
    float x, z, spacing;
    uint32_t stamp;
} height_field;

typedef struct level {
    float floor;
    uint32_t floor_stamp;
    level_box *boxes;
    int box_room;
    height_field field;
    /* The boxes that `dm_list_boxes` last found. */
    int *listed;
    int listed_count;
} level;

typedef struct field_point {
    float height;
    vec3 normal;
    int triangle;
} field_point;

/* level.c */
/* False beyond the field. */
bool dm_field_at(const height_field *field, place point, field_point *found);
void dm_list_boxes(level *level, bounds region);
/* The top of the level at a point's X and Z. Of the listed boxes, those wholly above the point are passed over. */
float dm_listed_height(const level *level, place point);

/* level_contacts.c */
void dm_add_level_contacts(solver *solver, level *level, tree *tree);

#endif

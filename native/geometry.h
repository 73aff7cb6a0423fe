/* Where shapes touch. The methods are those of the Python package's vector engine, and so Bullet's. */
#ifndef DEEPMIMIC_GEOMETRY_H
#define DEEPMIMIC_GEOMETRY_H

#include "algebra.h"

/* All points within `radius` of a box: a sphere, a capsule along Y, or with no radius the box itself. */
typedef struct solid {
    vec3 middle;
    mat3 axes; /* From its own to the outer ones. */
    vec3 half;
    float radius;
} solid;

/* A point of one solid, the normal from another towards it, and their gap along that. */
typedef struct touch {
    vec3 point, normal;
    float gap;
} touch;

enum { MAX_TOUCHES = 8 };

static inline bool is_box(const solid *shape) { return !(shape->radius > 0); }
/* From a capsule's middle to one end of its core. */
static inline vec3 half_rod(const solid *shape) { return scale(column_y(&shape->axes), shape->half.y); }
static inline vec3 lowest_point(const solid *shape) {
    vec3 core = apply(&shape->axes, corner(negate(shape->axes.y), shape->half));
    return add_scaled(add(shape->middle, core), UP, -shape->radius);
}
/* Half its size along each outer axis. */
static inline vec3 half_size(const solid *shape) {
    mat3 spread = {absolute(shape->axes.x), absolute(shape->axes.y), absolute(shape->axes.z)};
    return add(apply(&spread, shape->half), all_three(shape->radius));
}

/* From its surface. Inside a box it is 0. */
float dm_distance_to(const solid *shape, vec3 point);
/* The one point at which two solids touch, if their gap is under `margin`. A box must come first. */
bool dm_nearest(const solid *own, const solid *other, float margin, touch *found);
/* The same for a sphere or a capsule at a box, which it may have entered. */
bool dm_touch_rod_to_box(const solid *own, const solid *box, float margin, touch *found);
/* The corners of two boxes' overlap that lie on the first one's edges. Returns their count. */
int dm_touch_box_to_box(const solid *own, const solid *box, float margin, touch found[MAX_TOUCHES]);
/* How far a ray goes along a unit `direction` until it enters a solid, or INFINITY. */
float dm_cast_ray(const solid *shape, vec3 origin, vec3 direction);

#endif

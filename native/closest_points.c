/* Closest points of segments and boxes, and rays. A sphere is a segment of no length, plus a radius. */
#include "geometry.h"

static vec3 nearest_in(const solid *box, vec3 point) {
    vec3 local = apply_transposed(&box->axes, subtract(point, box->middle));
    return add(box->middle, apply(&box->axes, within(local, box->half)));
}

float dm_distance_to(const solid *shape, vec3 point) {
    vec3 local = apply_transposed(&shape->axes, subtract(point, shape->middle));
    return length(subtract(local, within(local, shape->half))) - shape->radius;
}

/* Solve for the two lines, then clamp each parameter and solve again for the other. */
static void between_rods(const solid *own, const solid *other, vec3 *point, vec3 *other_point) {
    vec3 half = half_rod(own), other_half = half_rod(other), apart = subtract(other->middle, own->middle);
    float square = dot(half, half) + 1e-12f, other_square = dot(other_half, other_half) + 1e-12f;
    float shared = dot(half, other_half), along = dot(half, apart), other_along = dot(other_half, apart);
    float spread = most(square * other_square - shared * shared, 1e-12f);
    float s = clamp((along * other_square - other_along * shared) / spread, -1, 1);
    float t = clamp((s * shared - other_along) / other_square, -1, 1);
    *point = add_scaled(own->middle, half, clamp((t * shared + along) / square, -1, 1));
    *other_point = add_scaled(other->middle, other_half, t);
}

/* The point of a rod's core that is nearest to a box, unless one of the box's faces keeps it off. The
 * distance is convex along the rod, so this bisects on the sign of its slope. */
static bool rod_near_box(const solid *rod, const solid *box, float margin, vec3 *core) {
    vec3 half = half_rod(rod), span = apply_transposed(&box->axes, half);
    vec3 start = apply_transposed(&box->axes, subtract(rod->middle, box->middle));
    if (!(largest(subtract(absolute(start), add(box->half, absolute(span)))) < rod->radius + margin)) return false;
    float t = 0, step = 0.5f;
    for (int round = 0; round < 10 && rod->half.y > 0; round++, step /= 2) {
        vec3 point = add_scaled(start, span, t);
        t += dot(subtract(point, within(point, box->half)), span) > 0 ? -step : step;
    }
    *core = add_scaled(rod->middle, half, t);
    return true;
}

static float extent(const solid *box, vec3 direction) {
    return dot(absolute(apply_transposed(&box->axes, direction)), box->half);
}

/* The normal is the best of the 15 separating axes. The point starts between the two deepest corners
 * and is drawn into both boxes. */
static bool between_boxes(const solid *own, const solid *other, float margin, touch *found) {
    mat3 first = transpose(own->axes), second = transpose(other->axes);
    vec3 faces[6] = {first.x, first.y, first.z, second.x, second.y, second.z};
    vec3 apart = subtract(own->middle, other->middle), normal = first.x;
    float gap = -1e9f;
    for (int index = 0; index < 15; index++) {
        vec3 axis = index < 6 ? faces[index] : cross(faces[index / 3 - 2], faces[3 + index % 3]);
        float size = length(axis);
        if (!(size > 1e-3f)) continue;
        axis = scale(axis, (dot(axis, apart) < 0 ? -1.f : 1.f) / size);
        float separation = dot(axis, apart) - extent(own, axis) - extent(other, axis);
        if (separation >= margin) return false;
        if (separation > gap) {
            gap = separation;
            normal = axis;
        }
    }
    vec3 deepest = subtract(own->middle, apply(&own->axes, corner(apply(&first, normal), own->half)));
    vec3 other_deepest = add(other->middle, apply(&other->axes, corner(apply(&second, normal), other->half)));
    vec3 point = mix_vectors(deepest, other_deepest, 0.5f);
    for (int round = 0; round < 8; round++) point = nearest_in(own, nearest_in(other, point));
    *found = (touch){point, normal, gap};
    return true;
}

bool dm_nearest(const solid *own, const solid *other, float margin, touch *found) {
    if (is_box(other)) return between_boxes(own, other, margin, found);
    vec3 point, other_point;
    if (!is_box(own)) {
        between_rods(own, other, &point, &other_point);
    } else if (rod_near_box(other, own, margin, &other_point)) {
        point = nearest_in(own, other_point);
    } else {
        return false;
    }
    vec3 apart = subtract(point, other_point);
    float gap = length(apart) - own->radius - other->radius;
    if (!(gap < margin)) return false;
    /* Where the cores themselves meet, no direction is better than another. */
    vec3 normal = unit_or(apart, UP);
    *found = (touch){add_scaled(point, normal, -own->radius), normal, gap};
    return true;
}

bool dm_touch_rod_to_box(const solid *own, const solid *box, float margin, touch *found) {
    vec3 core;
    if (!rod_near_box(own, box, margin, &core)) return false;
    vec3 local = apply_transposed(&box->axes, subtract(core, box->middle));
    vec3 normal = subtract(local, within(local, box->half));
    float distance = length(normal);
    if (distance > 1e-4f) {
        normal = scale(normal, 1 / distance);
    } else { /* From inside, the nearest face counts. */
        vec3 beyond = subtract(absolute(local), box->half), signs = corner(local, all_three(1));
        distance = largest(beyond);
        normal = beyond.x >= distance   ? vector(signs.x, 0, 0)
                 : beyond.y >= distance ? vector(0, signs.y, 0)
                                        : vector(0, 0, signs.z);
    }
    normal = apply(&box->axes, normal);
    *found = (touch){add_scaled(core, normal, -own->radius), normal, distance - own->radius};
    return found->gap < margin;
}

/* Each step is as long as the distance to the solid, and so cannot pass it. */
float dm_cast_ray(const solid *shape, vec3 origin, vec3 direction) {
    float reach = length(shape->half) + shape->radius;
    float start = most(dot(subtract(shape->middle, origin), direction) - reach, 0), travel = 0;
    origin = add_scaled(origin, direction, start);
    for (int round = 0; round < 200 && travel <= 2 * reach; round++) {
        float distance = dm_distance_to(shape, add_scaled(origin, direction, travel));
        if (distance < 1e-4f) return start + travel;
        travel += distance;
    }
    return INFINITY;
}

/* Where two boxes overlap: the edges of one's facing side, clipped to the other. */
#include "geometry.h"

#define EDGE_HANDICAP 1.05f /* Two edges count only if they are this much shallower than any face. */

static int largest_axis(vec3 a) { return a.x >= a.y && a.x >= a.z ? 0 : a.y >= a.z ? 1 : 2; }

/* Cycled, so that the given axis comes first. */
static vec3 leading(vec3 a, int axis) {
    return axis == 0 ? a : axis == 1 ? vector(a.y, a.z, a.x) : vector(a.z, a.x, a.y);
}

/* The best of the 15 separating axes, for a box with the rows of `axes` beside an unturned one at the
 * origin. Returns the gap along it, or 0 if they do not overlap. */
static float least_overlap(vec3 middle, const mat3 *axes, vec3 half, vec3 bounds, vec3 *normal) {
    const vec3 faces[6] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, axes->x, axes->y, axes->z};
    float gap = -1e9f;
    for (int index = 0; index < 15; index++) {
        vec3 axis = faces[index < 6 ? index : 3 + index % 3];
        if (index >= 6) {
            axis = cross(faces[index / 3 - 2], axis);
            float size = length(axis);
            if (!(size > 1e-2f)) continue;
            axis = scale(axis, 1 / size);
        }
        float along = dot(axis, middle);
        float apart = fabsf(along) - dot(absolute(axis), bounds) - dot(absolute(apply(axes, axis)), half);
        if (!(apart < 0)) return 0;
        if (apart * (index >= 6 ? EDGE_HANDICAP : 1) > gap) {
            gap = apart;
            *normal = along < 0 ? negate(axis) : axis;
        }
    }
    return gap;
}

/* Narrows `shares` to where start + share * change is within `bound` of zero. */
static void clip(float start, float change, float bound, float shares[2]) {
    float rate = 1 / (fabsf(change) < 1e-9f ? 1e-9f : change);
    shares[0] = most(shares[0], -start * rate - bound * fabsf(rate));
    shares[1] = least(shares[1], -start * rate + bound * fabsf(rate));
}

int dm_touch_box_to_box(const solid *own, const solid *box, float margin, touch found[MAX_TOUCHES]) {
    mat3 to_box = transpose(box->axes), axes = transpose(product(&to_box, &own->axes));
    vec3 middle = apply(&to_box, subtract(own->middle, box->middle)), normal = UP;
    float gap = least_overlap(middle, &axes, own->half, box->half, &normal);
    if (!(gap < 0)) return 0;

    int side = largest_axis(absolute(apply(&axes, normal))), face = largest_axis(absolute(normal)), count = 0;
    const vec3 sides[3] = {axes.x, axes.y, axes.z};
    vec3 half = leading(own->half, side), bounds = leading(box->half, face), outward = apply(&box->axes, normal);
    vec3 centre = add_scaled(middle, sides[side], dot(sides[side], normal) < 0 ? half.x : -half.x);
    vec3 step = scale(sides[(side + 1) % 3], 2 * half.y), next_step = scale(sides[(side + 2) % 3], 2 * half.z);
    vec3 start = add_scaled(centre, add(step, next_step), -0.5f);
    float facing = leading(normal, face).x;
    for (int edge = 0; edge < 4; edge++) {
        vec3 origin = leading(start, face), change = leading(step, face), back = negate(step);
        float shares[2] = {0, 1};
        clip(origin.y, change.y, bounds.y, shares);
        clip(origin.z, change.z, bounds.z, shares);
        /* An edge's own end is the next one's start. */
        for (int end = 0; end < (shares[1] <= 0.999f ? 2 : 1) && shares[0] <= shares[1]; end++) {
            float depth = (origin.x + shares[end] * change.x) * facing - bounds.x * fabsf(facing);
            if (depth > 0) continue;
            vec3 point = add(box->middle, apply(&box->axes, add_scaled(start, step, shares[end])));
            found[count++] = (touch){point, outward, most(depth, gap)};
        }
        start = add(start, step);
        step = next_step;
        next_step = back;
    }
    if (count) return count;

    /* With no edge in the box, one of its corners may be in this one. */
    vec3 tip = add_scaled(corner(normal, box->half), normal, gap);
    found[0] = (touch){add(box->middle, apply(&box->axes, tip)), outward, gap};
    return largest(subtract(absolute(apply(&axes, subtract(tip, middle))), own->half)) < margin;
}

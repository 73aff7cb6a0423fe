/* Vectors, rotations and 3 x 3 matrices. */
#ifndef DEEPMIMIC_ALGEBRA_H
#define DEEPMIMIC_ALGEBRA_H

#include <math.h>
#include <stdbool.h>

#define PI 3.14159265f

typedef struct vec3 {
    float x, y, z;
} vec3;

typedef struct quat {
    float w, x, y, z;
} quat;

/* By rows. */
typedef struct mat3 {
    vec3 x, y, z;
} mat3;

/* A point of the world. All else is measured from one, so that floats suffice far from the origin. */
typedef struct place {
    double x, y, z;
} place;

#define ZERO ((vec3){0, 0, 0})
#define UP ((vec3){0, 1, 0})
#define UNTURNED ((quat){1, 0, 0, 0})

/* ---- Numbers ---- */

static inline float least(float a, float b) { return a < b ? a : b; }
static inline float most(float a, float b) { return a > b ? a : b; }
/* NaN becomes `low`. */
static inline float clamp(float a, float low, float high) { return least(most(a, low), high); }
static inline float mix(float a, float b, float share) { return a + (b - a) * share; }
/* From 0 to 1 as `a` goes from `start` to `end`. */
static inline float ramp(float a, float start, float end) { return clamp((a - start) / (end - start), 0, 1); }
static inline float smoothstep(float a, float start, float end) {
    float share = ramp(a, start, end);
    return share * share * (3 - 2 * share);
}
static inline float towards(float a, float goal, float step) { return clamp(goal, a - step, a + step); }

/* ---- Vectors ---- */

static inline vec3 vector(float x, float y, float z) { return (vec3){x, y, z}; }
static inline vec3 add(vec3 a, vec3 b) { return vector(a.x + b.x, a.y + b.y, a.z + b.z); }
static inline vec3 subtract(vec3 a, vec3 b) { return vector(a.x - b.x, a.y - b.y, a.z - b.z); }
static inline vec3 scale(vec3 a, float by) { return vector(a.x * by, a.y * by, a.z * by); }
static inline vec3 negate(vec3 a) { return vector(-a.x, -a.y, -a.z); }
static inline vec3 add_scaled(vec3 a, vec3 b, float by) { return add(a, scale(b, by)); }
static inline vec3 mix_vectors(vec3 a, vec3 b, float share) { return add_scaled(a, subtract(b, a), share); }
static inline float dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline vec3 cross(vec3 a, vec3 b) {
    return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
static inline float length(vec3 a) { return sqrtf(dot(a, a)); }
static inline float squared_distance(vec3 a, vec3 b) { return dot(subtract(a, b), subtract(a, b)); }
static inline vec3 absolute(vec3 a) { return vector(fabsf(a.x), fabsf(a.y), fabsf(a.z)); }
static inline vec3 horizontal(vec3 a) { return vector(a.x, 0, a.z); }
static inline float largest(vec3 a) { return most(most(a.x, a.y), a.z); }
static inline vec3 unit_or(vec3 a, vec3 otherwise) {
    float size = length(a);
    return size > 1e-6f ? scale(a, 1 / size) : otherwise;
}
static inline vec3 no_longer_than(vec3 a, float limit) {
    float size = length(a);
    return size > limit ? scale(a, limit / size) : a;
}
/* The nearest point of the box that reaches `bounds` each way. */
static inline vec3 within(vec3 a, vec3 bounds) {
    return vector(clamp(a.x, -bounds.x, bounds.x), clamp(a.y, -bounds.y, bounds.y), clamp(a.z, -bounds.z, bounds.z));
}
/* The corner of that box that lies farthest along `direction`. */
static inline vec3 corner(vec3 direction, vec3 bounds) {
    return vector(direction.x >= 0 ? bounds.x : -bounds.x, direction.y >= 0 ? bounds.y : -bounds.y,
                  direction.z >= 0 ? bounds.z : -bounds.z);
}
static inline vec3 all_three(float a) { return vector(a, a, a); }

static inline place place_at(vec3 a) { return (place){(double)a.x, (double)a.y, (double)a.z}; }
static inline place moved(place a, vec3 by) {
    return (place){a.x + (double)by.x, a.y + (double)by.y, a.z + (double)by.z};
}
static inline vec3 from_to(place a, place b) {
    return vector((float)(b.x - a.x), (float)(b.y - a.y), (float)(b.z - a.z));
}
static inline vec3 rounded(place a) { return vector((float)a.x, (float)a.y, (float)a.z); }

/* ---- Matrices ---- */

static inline mat3 diagonal(vec3 a) { return (mat3){{a.x, 0, 0}, {0, a.y, 0}, {0, 0, a.z}}; }
static inline mat3 transpose(mat3 m) {
    return (mat3){{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}
static inline vec3 column_y(const mat3 *m) { return vector(m->x.y, m->y.y, m->z.y); }
static inline vec3 column_z(const mat3 *m) { return vector(m->x.z, m->y.z, m->z.z); }
static inline mat3 plus(mat3 m, mat3 n) { return (mat3){add(m.x, n.x), add(m.y, n.y), add(m.z, n.z)}; }
static inline mat3 minus(mat3 m, mat3 n) { return (mat3){subtract(m.x, n.x), subtract(m.y, n.y), subtract(m.z, n.z)}; }
static inline mat3 times(mat3 m, float by) { return (mat3){scale(m.x, by), scale(m.y, by), scale(m.z, by)}; }
static inline mat3 outer(vec3 a, vec3 b) { return (mat3){scale(b, a.x), scale(b, a.y), scale(b, a.z)}; }
/* From its upper triangle, so that the compiler need not work out the lower one. */
static inline mat3 symmetric(mat3 m) { return (mat3){m.x, {m.x.y, m.y.y, m.y.z}, {m.x.z, m.y.z, m.z.z}}; }
static inline vec3 apply(const mat3 *m, vec3 a) { return vector(dot(m->x, a), dot(m->y, a), dot(m->z, a)); }
static inline vec3 apply_transposed(const mat3 *m, vec3 a) {
    return add_scaled(add_scaled(scale(m->x, a.x), m->y, a.y), m->z, a.z);
}
static inline mat3 product(const mat3 *m, const mat3 *n) {
    return (mat3){apply_transposed(n, m->x), apply_transposed(n, m->y), apply_transposed(n, m->z)};
}
/* m [a], where [a] b is the cross product of a and b. */
static inline mat3 times_cross(mat3 m, vec3 a) { return (mat3){cross(m.x, a), cross(m.y, a), cross(m.z, a)}; }
/* [a] m */
static inline mat3 cross_times(vec3 a, mat3 m) {
    return (mat3){subtract(scale(m.z, a.y), scale(m.y, a.z)), subtract(scale(m.x, a.z), scale(m.z, a.x)),
                  subtract(scale(m.y, a.x), scale(m.x, a.y))};
}
static inline mat3 invert(mat3 m) {
    vec3 first = cross(m.y, m.z);
    float factor = 1 / dot(m.x, first);
    return transpose((mat3){scale(first, factor), scale(cross(m.z, m.x), factor), scale(cross(m.x, m.y), factor)});
}

/* ---- Rotations ---- */

static inline vec3 axis_part(quat q) { return vector(q.x, q.y, q.z); }
static inline quat inverse(quat q) { return (quat){q.w, -q.x, -q.y, -q.z}; }
static inline float alignment(quat a, quat b) { return a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z; }
static inline quat multiply(quat a, quat b) {
    return (quat){a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z, a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                  a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x, a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}
static inline quat normalized(quat q) {
    float factor = 1 / sqrtf(alignment(q, q));
    return (quat){q.w * factor, q.x * factor, q.y * factor, q.z * factor};
}
static inline vec3 rotate(quat q, vec3 a) {
    vec3 twice = scale(cross(axis_part(q), a), 2);
    return add(add_scaled(a, twice, q.w), cross(axis_part(q), twice));
}
static inline mat3 to_matrix(quat q) {
    float x = 2 * q.x, y = 2 * q.y, z = 2 * q.z;
    return (mat3){{1 - q.y * y - q.z * z, q.x * y - q.w * z, q.x * z + q.w * y},
                  {q.x * y + q.w * z, 1 - q.x * x - q.z * z, q.y * z - q.w * x},
                  {q.x * z - q.w * y, q.y * z + q.w * x, 1 - q.x * x - q.y * y}};
}
/* Of four multiples of the quaternion, the longest has the least rounding. */
static inline quat from_matrix(mat3 m) {
    vec3 odd = {m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y};
    vec3 even = {m.z.y + m.y.z, m.x.z + m.z.x, m.y.x + m.x.y};
    if (m.z.z < 0) {
        return normalized(m.x.x > m.y.y ? (quat){odd.x, 1 + m.x.x - m.y.y - m.z.z, even.z, even.y}
                                        : (quat){odd.y, even.z, 1 - m.x.x + m.y.y - m.z.z, even.x});
    }
    return normalized(m.x.x < -m.y.y ? (quat){odd.z, even.y, even.x, 1 - m.x.x - m.y.y + m.z.z}
                                     : (quat){1 + m.x.x + m.y.y + m.z.z, odd.x, odd.y, odd.z});
}
/* From an axis times an angle. Small angles take Taylor's series. */
static inline quat exponential(vec3 a) {
    float square = dot(a, a) / 4, cosine, sinc;
    if (square < 0.25f) {
        cosine = 1 - square * (1.f / 2 - square * (1.f / 24 - square * (1.f / 720 - square / 40320)));
        sinc = 1 - square * (1.f / 6 - square * (1.f / 120 - square * (1.f / 5040)));
    } else {
        float half = sqrtf(square);
        cosine = cosf(half);
        sinc = sinf(half) / half;
    }
    return (quat){cosine, a.x * sinc / 2, a.y * sinc / 2, a.z * sinc / 2};
}
/* To an axis times an angle, the short way round. The series of atan is quick for an eighth of it. */
static inline vec3 logarithm(quat q) {
    float square = dot(axis_part(q), axis_part(q)), first = 1 / (1 + fabsf(q.w));
    float second = first / (1 + sqrtf(1 + square * first * first)), t = square * second * second;
    float tail = 1.f / 9 - t * (1.f / 11 - t * (1.f / 13 - t * (1.f / 15)));
    float series = 1 - t * (1.f / 3 - t * (1.f / 5 - t * (1.f / 7 - t * tail)));
    return scale(axis_part(q), (q.w < 0 ? -8.f : 8.f) * second * series);
}
/* From `start` to `end`, in the axes of `start`. */
static inline vec3 difference(quat start, quat end) { return logarithm(multiply(inverse(start), end)); }
static inline quat mix_turns(quat a, quat b, float share) {
    float own = 1 - share, other = alignment(a, b) < 0 ? -share : share;
    return normalized(
        (quat){a.w * own + b.w * other, a.x * own + b.x * other, a.y * own + b.y * other, a.z * own + b.z * other});
}
static inline quat about_y(float angle) { return exponential(vector(0, angle, 0)); }
static inline quat about_z(float angle) { return exponential(vector(0, 0, angle)); }
/* The turn about Y, within half a turn, that brings `start` nearest to `end`. */
static inline float yaw_between(quat start, quat end) {
    quat turn = multiply(end, inverse(start));
    return 2 * atan2f(turn.w < 0 ? -turn.y : turn.y, fabsf(turn.w));
}

/* ---- The caller's arrays ---- */

typedef struct transform {
    vec3 position;
    quat turn;
} transform;

static inline vec3 read_vector(const float *a) { return vector(a[0], a[1], a[2]); }
static inline void write_vector(float *out, vec3 a) {
    out[0] = a.x;
    out[1] = a.y;
    out[2] = a.z;
}
static inline transform read_transform(const float *a) { return (transform){read_vector(a), {a[6], a[3], a[4], a[5]}}; }
static inline void write_transform(float *out, transform a) {
    write_vector(out, a.position);
    write_vector(out + 3, axis_part(a.turn));
    out[6] = a.turn.w;
}

#endif

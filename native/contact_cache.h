/* Bullet's cache of up to four points for each two things that touch.
 *
 * A step finds few points, on a floor only the lowest. So a foot that lands flat rocks as it gathers
 * its corners, and policies depend on that. A point lasts until it parts or slides by a threshold. */
#ifndef DEEPMIMIC_CONTACT_CACHE_H
#define DEEPMIMIC_CONTACT_CACHE_H

#include "model.h"

#include <stdint.h>

enum { CACHE_POINTS = 4 };

typedef struct cached_point {
    vec3 local;  /* On the body, in its frame. */
    vec3 anchor; /* On what it touches, measured from the tree's root. */
    vec3 normal;
} cached_point;

typedef struct contact_cache {
    int count;
    uint32_t stamp; /* Of the part of the level that it touches, which tells when that has changed. */
    cached_point points[CACHE_POINTS];
} contact_cache;

static inline touch cached_touch(const cached_point *cached, const frame *carrier) {
    vec3 point = to_world(carrier, cached->local);
    return (touch){point, cached->normal, dot(subtract(point, cached->anchor), cached->normal)};
}

void dm_remember(contact_cache *cache, const frame *carrier, float threshold, touch found);
void dm_drop_stale(contact_cache *cache, const frame *carrier, float threshold);

#endif

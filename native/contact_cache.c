#include "contact_cache.h"

/* Of four points, the one whose loss leaves the largest patch. It is never the deepest. */
static int slot_to_evict(const contact_cache *cache, const frame *carrier, vec3 local, float gap) {
    static const int others[CACHE_POINTS][3] = {{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}};
    const cached_point *points = cache->points;
    int deepest = -1, chosen = 0;
    for (int slot = 0; slot < CACHE_POINTS; slot++) {
        float own = cached_touch(&points[slot], carrier).gap;
        if (own < gap) {
            gap = own;
            deepest = slot;
        }
    }
    float widest = -1;
    for (int slot = 0; slot < CACHE_POINTS; slot++) {
        const int *kept = others[slot];
        vec3 patch =
            cross(subtract(local, points[kept[0]].local), subtract(points[kept[2]].local, points[kept[1]].local));
        float area = slot == deepest ? 0 : dot(patch, patch);
        if (area > widest) {
            widest = area;
            chosen = slot;
        }
    }
    return chosen;
}

void dm_remember(contact_cache *cache, const frame *carrier, float threshold, touch found) {
    vec3 local = to_body(carrier, found.point);
    int chosen = cache->count;
    float nearest = threshold * threshold;
    for (int slot = 0; slot < cache->count; slot++) {
        float distance = squared_distance(cache->points[slot].local, local);
        if (distance < nearest) {
            nearest = distance;
            chosen = slot;
        }
    }
    if (chosen == CACHE_POINTS) chosen = slot_to_evict(cache, carrier, local, found.gap);
    if (chosen == cache->count) cache->count++;
    cache->points[chosen] = (cached_point){local, add_scaled(found.point, found.normal, -found.gap), found.normal};
}

void dm_drop_stale(contact_cache *cache, const frame *carrier, float threshold) {
    for (int slot = cache->count - 1; slot >= 0; slot--) {
        touch now = cached_touch(&cache->points[slot], carrier);
        float slide = squared_distance(now.point, cache->points[slot].anchor) - now.gap * now.gap;
        if (now.gap > threshold || slide > threshold * threshold) cache->points[slot] = cache->points[--cache->count];
    }
}

/* The level that a character stands on, as the package's `SupportLevel` finds it. */
#include "character.h"

/* It is the mean height at a few points along a short line under the root. Heights count that are between
 * the last two metres from the lowest body. With none, it stays as it was. */
enum { POINTS = 7 };
#define SPACING 0.1f
#define REACH_DOWN (-0.7f)
#define REACH_UP 0.5f

void dm_find_footing(dm_character *character) {
    const dm_bundle *bundle = character->bundle;
    level *level = &character->world->level;
    place root = character->state.tree.pose.position;
    vec3 around = vector(3 * bundle->size + 1, 2 * DM_MAX_DISTANCE, 3 * bundle->size + 1);
    dm_list_boxes(level, (bounds){subtract(rounded(root), around), add(rounded(root), around)});
    float lowest = INFINITY, total = 0, count = 0;
    for (int at = 0; at < LINKS; at++) {
        lowest = least(lowest, (float)root.y +
                                   to_world(&character->frames[bundle->shapes[at].body], bundle->links[at].centre).y);
    }
    vec3 forward = heading_of(character);
    for (int at = -POINTS / 2; at <= POINTS / 2; at++) {
        float height = dm_listed_height(level, moved(root, scale(forward, SPACING * (float)at)));
        if (height - lowest > REACH_DOWN && height - lowest < REACH_UP) {
            total += height;
            count++;
        }
    }
    if (count > 0) character->state.ground = total / count;
}

float dm_depth_of_feet(const dm_character *character) {
    float deepest = 0;
    for (int end = 0; end < ENDS; end += 2) {
        const solid *foot = &character->solids[link_of_end(end)];
        for (int at = 0; at < 4; at++) {
            vec3 sole = corner(vector(at % 2 ? 1 : -1, -1, at / 2 ? 1 : -1), foot->half);
            place point = moved(character->state.tree.pose.position, add(foot->middle, apply(&foot->axes, sole)));
            float depth = dm_listed_height(&character->world->level, point) - (float)point.y;
            if (depth < REACH_UP * character->bundle->size) deepest = most(deepest, depth); /* Any more is a wall. */
        }
    }
    return deepest;
}

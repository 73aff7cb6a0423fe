/* A character stands, is shoved, is knocked down by a heavy ball, and gets up.
 *
 *     cc -O2 -I native native/examples/shove.c native/[a-z]*.c -lm -o shove
 *     ./shove hero.bundle
 */
#include "deepmimic.h"

#include <stdio.h>
#include <stdlib.h>

static char bytes[16 << 20];
static float animated[DM_MAX_BONES * DM_TRANSFORM_FLOATS], simulated[DM_MAX_BONES * DM_TRANSFORM_FLOATS];

static void check(dm_error error) {
    if (error == DM_OK) return;
    fprintf(stderr, "%s\n", dm_error_text(error));
    exit(2);
}

int main(int count, char **words) {
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!file) {
        fprintf(stderr, "usage: shove hero.bundle\n");
        return 2;
    }
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    dm_bundle *bundle;
    dm_world *world;
    dm_character *hero;
    check(dm_bundle_create(bytes, size, &bundle));
    check(dm_world_create(1, 0, 1, 0, &world)); /* Room for one character and one loose object. */
    dm_bundle_rest_bones(bundle, animated);
    check(dm_character_create(world, bundle, animated, 0, &hero));

    const char *activities[] = {"following", "down", "getting up"};
    float mass = dm_bundle_mass(bundle), chest[7];
    for (int frame = 0; frame <= 20 * 60; frame++) {
        /* A game would write its animated bones to `animated` here. */
        check(dm_character_animate(hero, animated, 0));
        check(dm_world_step(world, 1.f / 60));
        dm_character_bones(hero, simulated); /* And it would draw these. */

        check(dm_character_body(hero, dm_bundle_find_body(bundle, "chest"), chest));
        if (frame == 60) check(dm_character_hit(hero, DM_NEAREST_BODY, chest, (float[]){0, 0, 0.3f * mass}));
        if (frame == 240) {
            check(dm_object_set_ball(world, 0, (float[]){chest[0], chest[1], chest[2] + 1.5f}, 0.3f, mass));
            check(dm_object_set_velocity(world, 0, (float[]){0, 1, -10, 0, 0, 0}));
        }
        if (frame % 60 == 0) {
            printf("%2d s: %-10s with its chest at %5.2f %5.2f %5.2f\n", frame / 60,
                   activities[dm_character_activity(hero)], (double)chest[0], (double)chest[1], (double)chest[2]);
        }
    }
    dm_world_destroy(world);
    dm_bundle_destroy(bundle);
    return 0;
}

/* Damaged bundles, damaged snapshots, wild calls and failing allocations: fuzz BUNDLE SEED ROUNDS.
 *
 * Compile it with the sanitizers, and with -Dcalloc=failing_calloc. Checksums are mended after the damage,
 * so that it reaches the readers. It prints how many of the bundles and of the snapshots were accepted. */
#include "../checks.h"
#include "files.h"

#include <math.h>
#include <string.h>

static uint64_t seed;
static int allocations_left = -1;
static float bones[DM_MAX_BONES * DM_TRANSFORM_FLOATS], shown[DM_MAX_BONES * DM_TRANSFORM_FLOATS];

void *failing_calloc(size_t count, size_t size) {
    void *volatile memory = allocations_left-- == 0 ? NULL : malloc(count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static uint32_t below(size_t end) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((seed >> 32) % end);
}

static float number(float size) {
    static const float odd[] = {0, 1, -1, NAN, INFINITY, -INFINITY, 1e-30f, 1e30f, 9999, -9999, 0.01f, 100};
    return below(16) ? size * ((float)below(2001) / 1000 - 1) : odd[below(sizeof odd / sizeof *odd)];
}

static void damage(uint8_t *at) {
    static const int32_t odd[] = {0, 1, -1, 2, 3, 4, 5, 12, 13, 15, 16, 1024, 1025, 65536, INT32_MAX, INT32_MIN};
    float real = number(3);
    uint32_t word;
    memcpy(&word, at, 4);
    switch (below(4)) {
    case 0:
        word ^= 1u << below(32);
        break;
    case 1:
        word += below(9) - 4;
        break;
    case 2:
        word = (uint32_t)odd[below(sizeof odd / sizeof *odd)];
        break;
    default:
        memcpy(&word, &real, 4);
    }
    memcpy(at, &word, 4);
}

static void mend(uint8_t *bytes, size_t size, size_t at) {
    uint32_t checksum = dm_checksum(bytes + at + 4, size - at - 4);
    memcpy(bytes + at, &checksum, 4);
}

static void call_wildly(dm_world *world, dm_character *hero, int count) {
    float a[16], b[16], out[15 * DM_SHAPE_FLOATS];
    for (int at = 0; at < 16; at++) {
        a[at] = number(1.5f);
        b[at] = fabsf(number(1));
    }
    int index = (int)below(7) - 2, flag = below(4) == 0;
    switch (below(24)) {
    case 0:
        dm_world_set_floor(world, number(0.1f));
        break;
    case 1:
        dm_world_set_box(world, index, a, b);
        break;
    case 2:
        dm_world_remove_box(world, index);
        break;
    case 3:
        dm_world_set_heights(world, a, index, (int)below(6), -b[0], -b[1], b[2]);
        break;
    case 4:
        dm_object_set_ball(world, index, a, b[0], 50 * b[1]);
        break;
    case 5:
        dm_object_set_box(world, index, a, b, 50 * b[3]);
        break;
    case 6:
        dm_object_remove(world, index);
        break;
    case 7:
        dm_object_set_velocity(world, index, a);
        break;
    case 8:
        dm_character_set_delay(hero, b[0] / 3);
        break;
    case 9:
        dm_character_catch_up(hero, b[0], a, out);
        break;
    case 10:
        dm_character_teleport(hero, bones, number(0.2f));
        break;
    case 11:
        dm_character_set_strength(hero, (dm_limb)below(8), b[0]);
        break;
    case 12:
        dm_character_set_assist(hero, b[0]);
        break;
    case 13:
        dm_character_set_limp(hero, flag);
        break;
    case 14:
        dm_character_set_asleep(hero, flag);
        break;
    case 15:
        dm_character_hit(hero, (int)below(19) - 2, a, (float[]){number(300), number(300), number(300)});
        break;
    case 16:
        dm_character_grab(hero, (int)below(19) - 2, a, 2000 * b[0]);
        break;
    case 17:
        dm_character_drag(hero, a);
        break;
    case 18:
        dm_character_release(hero);
        break;
    case 19:
        dm_character_raycast(hero, a, a + 3, out);
        break;
    case 20:
        dm_character_shapes(hero, out);
        break;
    case 21:
        dm_world_ground_height(world, a[0], a[1], a[2]);
        break;
    case 22:
        dm_object_transform(world, index, out);
        break;
    default:
        memcpy(shown, bones, (size_t)count * sizeof *bones);
        for (int left = 0; left < 8; left++) shown[below((size_t)count)] = number(1);
        dm_character_animate(hero, shown, number(0.1f));
    }
}

/* With a sound bundle, no call may make a bone NaN. */
static void play(dm_world *world, dm_character *hero, const dm_bundle *bundle, int frames, int sound) {
    int count = dm_bundle_bone_count(bundle) * DM_TRANSFORM_FLOATS;
    for (int frame = 0; frame < frames; frame++) {
        call_wildly(world, hero, count);
        dm_world_step(world, fabsf(number(0.04f)));
        dm_character_bones(hero, shown);
        for (int at = 0; at < count && sound; at++) EXPECT(isfinite(shown[at]));
    }
}

/* Returns the first error. */
static dm_error run(const uint8_t *bytes, size_t size, int frames, int sound, int *restored) {
    dm_bundle *bundle = NULL;
    dm_world *world = NULL;
    dm_character *hero = NULL, *other;
    dm_error error = dm_bundle_create(bytes, size, &bundle);
    if (!error) error = dm_world_create(2, 4, 4, 16, &world);
    if (!error) dm_bundle_rest_bones(bundle, bones);
    if (!error) error = dm_character_create(world, bundle, bones, 0, &hero);
    if (!error && sound) error = dm_character_create(world, bundle, bones, 0, &other);
    for (int at = 0; !error && at < dm_bundle_bone_count(bundle); at++)
        EXPECT(dm_bundle_find_bone(bundle, dm_bundle_bone_name(bundle, at)) >= 0);
    if (!error) play(world, hero, bundle, frames, sound);
    for (int round = 0; !error && restored && round < 8; round++) {
        size_t length = dm_world_snapshot_size(world);
        uint8_t *saved = malloc(length);
        EXPECT(saved && dm_world_save(world, saved, length) == DM_OK);
        for (int left = 0; left < 24; left++) damage(saved + 4 * below(length / 4));
        mend(saved, length, 0);
        *restored += dm_world_restore(world, saved, length) == DM_OK;
        play(world, hero, bundle, 2, 0);
        free(saved);
    }
    dm_world_destroy(world);
    dm_bundle_destroy(bundle);
    return error;
}

/* In the table, in the start of one of the arrays, or by cutting the file short. */
static dm_error run_damaged(const uint8_t *whole, size_t size) {
    uint32_t entries, offset, cut = below(16) ? (uint32_t)size : 24 + below(size - 24);
    memcpy(&entries, whole + 20, 4);
    uint8_t *bytes = malloc(cut); /* Of just that size, so that the sanitizer sees a read beyond it. */
    EXPECT(bytes);
    memcpy(bytes, whole, cut);
    memcpy(bytes + 16, &cut, 4);
    for (uint32_t left = 1 + below(4); left > 0; left--) {
        size_t entry = 24 + 76 * (size_t)below(entries), at = below(40) ? entry + 44 + 4 * below(8) : 20;
        memcpy(&offset, whole + entry + 72, 4);
        if (below(3)) at = offset + 4 * (size_t)below(below(2) ? 16 : 450);
        if (at + 4 <= cut) damage(bytes + at);
    }
    mend(bytes, cut, 12);
    dm_error error = run(bytes, cut, 2, 0, NULL);
    free(bytes);
    return error;
}

int main(int count, char **words) {
    size_t size;
    EXPECT(count == 4);
    uint8_t *bytes = read_file(words[1], &size);
    int rounds = atoi(words[3]), accepted = 0, restored = 0;
    seed = (uint64_t)atoi(words[2]);
    for (int failing = 0;; failing++) {
        allocations_left = failing;
        dm_error error = run(bytes, size, 0, 1, NULL);
        EXPECT(error == (allocations_left < 0 ? DM_ERROR_MEMORY : DM_OK));
        if (error == DM_OK) break;
    }
    allocations_left = -1;
    for (int round = 0; round < rounds; round++) {
        accepted += run_damaged(bytes, size) == DM_OK;
        if (round % 100 == 0) EXPECT(run(bytes, size, 100, 1, &restored) == DM_OK);
    }
    printf("%d %d\n", accepted, restored);
    free(bytes);
    return 0;
}

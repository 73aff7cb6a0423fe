/* What a character costs: cost BUNDLE BONES WARMING_ROUNDS, where BONES has frames of 1/60 s. It prints JSON.
 *
 * Compile it with -Dcalloc=counted_calloc, so that it sees every allocation. */
#include "../checks.h"
#include "files.h"

#include <string.h>
#include <time.h>

static size_t allocated;

void *counted_calloc(size_t count, size_t size) {
    void *volatile memory = malloc(count * size); /* Or the compiler makes this a `calloc` again. */
    allocated += count * size;
    return memory ? memset(memory, 0, count * size) : NULL;
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

enum { WALKING, STEPS, LIMP, ASLEEP, SCENES, ROUNDS = 5 };

/* Two frames an action, each with the bones in and out. */
static double play(dm_world *world, dm_character *hero, const float *bones, size_t floats, int frames, int scene) {
    static float shown[DM_MAX_BONES * DM_TRANSFORM_FLOATS];
    for (int step = 0; step < 16 && scene == STEPS; step++) {
        float middle[7] = {1 + 0.5f * (float)step, 0.03f * (float)(step % 2) - 0.48f, 0, 0, 0, 0, 1};
        dm_world_set_box(world, step, middle, (float[]){0.25f, 0.5f, 3});
    }
    for (int step = 0; step < 16 && scene != STEPS; step++) dm_world_remove_box(world, step);
    dm_character_set_limp(hero, scene == LIMP);
    dm_character_set_asleep(hero, scene == ASLEEP);
    dm_character_teleport(hero, bones, 0);
    double start = milliseconds();
    for (int frame = 0; frame < frames; frame++) {
        EXPECT(dm_character_animate(hero, bones + (size_t)frame * floats, 0) == DM_OK);
        dm_world_step(world, 1.f / 60);
        dm_character_bones(hero, shown);
    }
    EXPECT(dm_character_fallen(hero) == (scene == LIMP));
    return (milliseconds() - start) * 2 / frames;
}

int main(int count, char **words) {
    size_t size, bones_size;
    EXPECT(count == 4);
    void *bytes = read_file(words[1], &size);
    float *bones = read_file(words[2], &bones_size);
    dm_bundle *bundle;
    dm_world *empty, *world;
    dm_character *hero;
    EXPECT(dm_bundle_create(bytes, size, &bundle) == DM_OK);
    size_t shared = allocated, floats = (size_t)dm_bundle_bone_count(bundle) * DM_TRANSFORM_FLOATS;
    EXPECT(dm_world_create(0, 16, 0, 0, &empty) == DM_OK);
    size_t before = allocated + (allocated - shared);
    EXPECT(dm_world_create(1, 16, 0, 0, &world) == DM_OK &&
           dm_character_create(world, bundle, bones, 0, &hero) == DM_OK);
    size_t created = allocated;
    printf("{\"bundle_bytes\": %zu, \"character_bytes\": %zu, \"bones\": %d", shared, created - before,
           dm_bundle_bone_count(bundle));
    int frames = (int)(bones_size / sizeof *bones / floats);
    /* An engine for WebAssembly optimizes the code only once it has run for a while. */
    for (int round = 0; round < atoi(words[3]); round++) play(world, hero, bones, floats, frames, round % SCENES);
    for (int scene = 0; scene < SCENES; scene++) {
        double times[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) times[round] = play(world, hero, bones, floats, frames, scene);
        qsort(times, ROUNDS, sizeof *times, ascending);
        printf(", \"%s\": %.4f", (const char *[]){"walking", "steps", "limp", "asleep"}[scene], times[ROUNDS / 2]);
    }
    size = dm_world_snapshot_size(world);
    EXPECT(dm_world_save(world, bytes, size) == DM_OK);
    printf(", \"later_bytes\": %zu, \"snapshot_bytes\": %zu, \"state\": %u}\n", allocated - created, size,
           (unsigned)dm_checksum(bytes, size));
    return 0;
}

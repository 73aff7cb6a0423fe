/* Creating a world, and its clock. */
#include "character.h"
#include "checks.h"

#include <stdlib.h>

/* The solver's room: constraints, and their entries. A character that lies on stairs needs about half. */
enum { CHARACTER_CONSTRAINTS = 96, CHARACTER_ENTRIES = 480, OBJECT_CONSTRAINTS = 32, OBJECT_ENTRIES = 128 };

/* One more, as `calloc` may give NULL for none. */
static void *zeros(int count, size_t size) { return calloc((size_t)count + 1, size); }

dm_error dm_world_create(int characters, int boxes, int objects, int heights, dm_world **created) {
    TRY(check_index(characters, DM_MAX_CHARACTERS + 1));
    TRY(check_index(boxes, DM_MAX_BOXES + 1));
    TRY(check_index(objects, DM_MAX_OBJECTS + 1));
    TRY(check_index(heights, DM_MAX_HEIGHTS + 1));
    dm_world *world = calloc(1, sizeof *world);
    if (!world) return DM_ERROR_MEMORY;
    level *level = &world->level;
    solver *solver = &world->solver;
    solver->room = characters * CHARACTER_CONSTRAINTS + objects * OBJECT_CONSTRAINTS;
    solver->entry_room = characters * CHARACTER_ENTRIES + objects * OBJECT_ENTRIES;
    solver->constraints = zeros(solver->room, sizeof *solver->constraints);
    solver->entries = zeros(solver->entry_room, sizeof *solver->entries);
    level->boxes = zeros(level->box_room = boxes, sizeof *level->boxes);
    level->listed = zeros(boxes, sizeof *level->listed);
    level->field.heights = zeros(level->field.room = heights, sizeof *level->field.heights);
    world->characters = zeros(world->character_room = characters, sizeof *world->characters);
    world->objects = zeros(world->object_room = objects, sizeof *world->objects);
    world->trees = zeros(characters + objects, sizeof *world->trees);
    world->order = zeros(characters + objects, sizeof *world->order);
    if (!solver->constraints || !solver->entries || !level->boxes || !level->listed || !level->field.heights ||
        !world->characters || !world->objects || !world->trees || !world->order) {
        dm_world_destroy(world);
        return DM_ERROR_MEMORY;
    }
    for (int slot = 0; slot < objects; slot++) dm_build_object(&world->objects[slot]);
    dm_list_trees(world);
    *created = world;
    return dm_world_set_floor(world, 0);
}

void dm_world_destroy(dm_world *world) {
    if (!world) return;
    while (world->character_count) dm_character_destroy(world->characters[world->character_count - 1]);
    free(world->solver.constraints);
    free(world->solver.entries);
    free(world->level.boxes);
    free(world->level.listed);
    free(world->level.field.heights);
    free(world->characters);
    free(world->objects);
    free(world->trees);
    free(world->order);
    free(world);
}

void dm_list_trees(dm_world *world) {
    int characters = world->character_count;
    world->tree_count = characters + world->object_room;
    for (int at = 0; at < world->tree_count; at++) {
        world->trees[at] = at < characters ? &world->characters[at]->tree : &world->objects[at - characters].tree;
        world->order[at] = (ranked){0, at};
    }
}

dm_error dm_world_step(dm_world *world, float seconds) {
    TRY(dm_check_number(seconds, 0, DM_MAX_STEP));
    /* A sixtieth of a second is four ticks, however it was rounded. */
    float ticks = seconds * TICK_RATE, whole = roundf(ticks);
    if (whole > 0 && fabsf(ticks - whole) < 1e-4f) ticks = whole;
    int done = 0;
    for (; world->ahead + (float)done < ticks; done++) {
        float share = (world->ahead + (float)done) / ticks;
        for (int at = 0; at < world->character_count; at++) dm_prepare_tick(world->characters[at], share);
        dm_simulate(world);
    }
    world->ahead = clamp(world->ahead + ((float)done - ticks), 0, 1);
    for (int at = 0; at < world->character_count; at++) dm_finish_frame(world->characters[at]);
    return DM_OK;
}

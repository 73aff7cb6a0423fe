/* Saving and restoring a world: a header, then each object's state, then each character's with its bones. */
#include "character.h"

#include <string.h>

typedef struct header {
    uint32_t checksum; /* Of all that follows it. */
    uint32_t layout;
    float ahead;
} header;

static size_t bones_size(const dm_character *character) {
    return BONE_SETS * (size_t)character->bundle->rig.count * sizeof(transform);
}

size_t dm_world_snapshot_size(const dm_world *world) {
    size_t size = sizeof(header) + (size_t)world->object_room * sizeof(object_state);
    for (int at = 0; at < world->character_count; at++)
        size += sizeof(character_state) + bones_size(world->characters[at]);
    return size;
}

/* A hash of what two worlds must share. */
static uint32_t layout_of(const dm_world *world) {
    uint32_t words[5 + DM_MAX_CHARACTERS] = {
        (uint32_t)world->character_room,   (uint32_t)world->object_room,      (uint32_t)world->level.box_room,
        (uint32_t)world->level.field.room, (uint32_t)sizeof(character_state),
    };
    for (int at = 0; at < world->character_count; at++) words[5 + at] = world->characters[at]->bundle->checksum;
    return dm_checksum(words, (5 + (size_t)world->character_count) * sizeof *words);
}

static uint8_t *write_bytes(uint8_t *next, const void *values, size_t size) {
    return (uint8_t *)memcpy(next, values, size) + size;
}

static const uint8_t *read_bytes(const uint8_t *next, void *values, size_t size) {
    memcpy(values, next, size);
    return next + size;
}

dm_error dm_world_save(const dm_world *world, void *snapshot, size_t size) {
    size_t needed = dm_world_snapshot_size(world);
    TRY(require(size >= needed, DM_ERROR_FULL));
    header head = {0, layout_of(world), world->ahead};
    uint8_t *next = write_bytes(snapshot, &head, sizeof head);
    for (int slot = 0; slot < world->object_room; slot++)
        next = write_bytes(next, &world->objects[slot].state, sizeof(object_state));
    for (int at = 0; at < world->character_count; at++) {
        const dm_character *own = world->characters[at];
        next = write_bytes(write_bytes(next, &own->state, sizeof own->state), own->animation.sets, bones_size(own));
    }
    head.checksum = dm_checksum((uint8_t *)snapshot + sizeof head.checksum, needed - sizeof head.checksum);
    write_bytes(snapshot, &head, sizeof head);
    return DM_OK;
}

/* A checksum can be forged, so every count and index is checked too. No float can do more than spoil the motion. */
static bool between(int value, int low, int high) { return value >= low && value <= high; }

static bool is_sound_tree(const dm_world *world, const tree_state *state, const shape_contacts *contacts, int shapes) {
    bool sound = between(state->present, 0, 1) && between(state->still_ticks, 0, SLEEP_TICKS) &&
                 between(state->boxes_last, 0, ACTION_TICKS);
    for (const shape_contacts *own = contacts; own < contacts + shapes && state->present; own++) {
        for (int slot = 0; slot < BOX_SLOTS; slot++) sound &= between(own->boxes[slot], -1, world->level.box_room - 1);
        for (int slot = 0; slot < CACHE_SLOTS; slot++) sound &= between(own->caches[slot].count, 0, CACHE_POINTS);
    }
    return sound;
}

static bool is_sound_character(const dm_world *world, character_state *state) {
    const recovery *own = &state->recovery;
    bool sound = state->tree.present == !state->asleep && state->tree.still_ticks == 0;
    state->tree.present = 1; /* A sleeper's contacts may be used again. */
    return sound && is_sound_tree(world, &state->tree, state->contacts, LINKS) &&
           between(state->grip.body, 0, BODIES - 1) && between(state->hit_ticks, 0, ACTION_TICKS) &&
           between(state->tick, 0, ACTION_TICKS - 1) && between(state->activity, DM_FOLLOWING, DM_GETTING_UP) &&
           between(state->asleep, 0, 1) && between(own->clip, 0, GET_UPS - 1) && between(own->actions, 0, INT16_MAX) &&
           between(own->resting, 0, INT16_MAX) && between(own->failures, 0, INT16_MAX) && between(own->lying, 0, 1);
}

static bool is_sound(const dm_world *world, const uint8_t *next) {
    bool sound = true;
    for (int slot = 0; slot < world->object_room; slot++) {
        object_state state;
        next = read_bytes(next, &state, sizeof state);
        sound &= is_sound_tree(world, &state.tree, &state.contacts, 1);
    }
    for (int at = 0; at < world->character_count; at++) {
        character_state state;
        next = read_bytes(next, &state, sizeof state) + bones_size(world->characters[at]);
        sound &= is_sound_character(world, &state);
    }
    return sound;
}

dm_error dm_world_restore(dm_world *world, const void *snapshot, size_t size) {
    header head;
    size_t needed = dm_world_snapshot_size(world);
    TRY(require(size >= sizeof head, DM_ERROR_DAMAGED));
    const uint8_t *next = read_bytes(snapshot, &head, sizeof head);
    TRY(require(head.layout == layout_of(world), DM_ERROR_MISMATCH));
    TRY(require(size >= needed && head.ahead >= 0 && head.ahead <= 1, DM_ERROR_DAMAGED));
    uint32_t checksum = dm_checksum((const uint8_t *)snapshot + sizeof checksum, needed - sizeof checksum);
    TRY(require(head.checksum == checksum && is_sound(world, next), DM_ERROR_DAMAGED));
    world->ahead = head.ahead;
    for (int slot = 0; slot < world->object_room; slot++) {
        next = read_bytes(next, &world->objects[slot].state, sizeof(object_state));
        dm_build_object(&world->objects[slot]);
    }
    for (int at = 0; at < world->character_count; at++) {
        dm_character *own = world->characters[at];
        next = read_bytes(read_bytes(next, &own->state, sizeof own->state), own->animation.sets, bones_size(own));
        dm_place_tree(&own->tree);
    }
    return DM_OK;
}

#include "flat_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, HEADER_SIZE = 24, CHECKED_FROM = 16, NAME_SIZE = 48, ENTRY_SIZE = 76 };
enum { TEXT, INT32, FLOAT32, FLOAT64 };

static uint32_t word_at(const uint8_t *bytes) {
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t size_of(uint32_t type) { return type == TEXT ? 1 : type == FLOAT64 ? 8 : 4; }

dm_error dm_open_flat_file(flat_file *file, const void *bytes, size_t size) {
    const uint8_t *start = bytes;
    TRY(require(size >= HEADER_SIZE && size <= INT32_MAX && memcmp(start, "DMBUNDLE", 8) == 0, DM_ERROR_DAMAGED));
    TRY(require(word_at(start + 8) == VERSION, DM_ERROR_UNSUPPORTED));
    *file = (flat_file){start, word_at(start + 16), word_at(start + 20), word_at(start + 12), DM_OK};
    TRY(require(file->size == size && file->entries <= (size - HEADER_SIZE) / ENTRY_SIZE, DM_ERROR_DAMAGED));
    return require(file->checksum == dm_checksum(start + CHECKED_FROM, size - CHECKED_FROM), DM_ERROR_DAMAGED);
}

bool dm_expect(flat_file *file, bool sound) {
    if (!sound && file->error == DM_OK) file->error = DM_ERROR_DAMAGED;
    return file->error == DM_OK;
}

static const uint8_t *find_entry(const flat_file *file, const char *name) {
    for (size_t at = 0; at < file->entries; at++) {
        const uint8_t *entry = file->bytes + HEADER_SIZE + at * ENTRY_SIZE;
        if (strncmp((const char *)entry, name, NAME_SIZE) == 0) return entry + NAME_SIZE;
    }
    return NULL;
}

bool dm_has_array(const flat_file *file, const char *name) { return find_entry(file, name) != NULL; }

flat_array dm_find_array(flat_file *file, const char *name, int count) {
    flat_array none = {file, file->bytes, TEXT, 0};
    const uint8_t *entry = find_entry(file, name);
    dm_expect(file, entry != NULL);
    if (!entry) return none;
    uint32_t type = word_at(entry), offset = word_at(entry + 24);
    uint64_t values = 1;
    for (size_t axis = 0; axis < 4 && values <= file->size; axis++) values *= word_at(entry + 8 + 4 * axis);
    bool fits = type <= FLOAT64 && values <= file->size && offset + values * size_of(type) <= file->size;
    if (!dm_expect(file, fits && (count == ANY_COUNT || values == (uint64_t)count))) return none;
    return (flat_array){file, file->bytes + offset, type, (int)values};
}

bool dm_has_text(flat_file *file, const char *name, const char *text) {
    flat_array found = dm_find_array(file, name, ANY_COUNT);
    return found.type == TEXT && (size_t)found.left == strlen(text) && memcmp(found.next, text, strlen(text)) == 0;
}

/* NaN if there is none. */
static double next_number(flat_array *array) {
    if (array->left == 0 || array->type == TEXT) return (double)NAN;
    const uint8_t *bytes = array->next;
    uint32_t word = word_at(bytes);
    array->next += size_of(array->type);
    array->left--;
    if (array->type == INT32) return word > INT32_MAX ? word - 4294967296. : word;
    if (array->type == FLOAT32) {
        float narrow;
        memcpy(&narrow, &word, sizeof narrow);
        return (double)narrow;
    }
    uint64_t both = (uint64_t)word_at(bytes + 4) << 32 | word;
    double wide;
    memcpy(&wide, &both, sizeof wide);
    return wide;
}

float dm_next_float(flat_array *array, float low, float high) {
    double value = next_number(array);
    return dm_expect(array->file, value >= (double)low && value <= (double)high) ? (float)value : 0;
}

int dm_next_index(flat_array *array, int low, int end) {
    double value = next_number(array);
    return dm_expect(array->file, array->type == INT32 && value >= low && value < end) ? (int)value : 0;
}

float dm_single_float(flat_file *file, const char *name, float low, float high) {
    flat_array found = dm_find_array(file, name, 1);
    return dm_next_float(&found, low, high);
}

void dm_read_lines(flat_file *file, const char *name, int count, char **lines) {
    flat_array found = dm_find_array(file, name, ANY_COUNT);
    if (!dm_expect(file, found.type == TEXT)) return;
    char *text = lines[0] = calloc((size_t)found.left + 1, 1);
    if (!text) {
        file->error = DM_ERROR_MEMORY;
        return;
    }
    memcpy(text, found.next, (size_t)found.left);
    int line = 1;
    for (char *end = strchr(text, '\n'); end && line < count; end = strchr(end + 1, '\n')) {
        *end = 0;
        lines[line++] = end + 1;
    }
    dm_expect(file, line == count);
}

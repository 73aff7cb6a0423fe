/* A bundle's container: a header, a table and named little-endian arrays. See docs/runtime.md. */
#ifndef DEEPMIMIC_FLAT_FILE_H
#define DEEPMIMIC_FLAT_FILE_H

#include "checks.h"

#include <stdbool.h>

/* A read that fails gives zeros and leaves its error here, so that a reader need only look now and then. */
typedef struct flat_file {
    const uint8_t *bytes;
    uint32_t size, entries, checksum;
    dm_error error;
} flat_file;

/* One array, which is read from its start. */
typedef struct flat_array {
    flat_file *file;
    const uint8_t *next;
    uint32_t type;
    int left;
} flat_array;

enum { ANY_COUNT = -1 };

dm_error dm_open_flat_file(flat_file *file, const void *bytes, size_t size);
/* The file is damaged unless `sound` holds. Returns whether all has been sound so far. */
bool dm_expect(flat_file *file, bool sound);
bool dm_has_array(const flat_file *file, const char *name);
bool dm_has_text(flat_file *file, const char *name, const char *text);
/* It must have `count` values in all, whatever its shape. */
flat_array dm_find_array(flat_file *file, const char *name, int count);
float dm_next_float(flat_array *array, float low, float high);
int dm_next_index(flat_array *array, int low, int end);
/* The one number of an array. */
float dm_single_float(flat_file *file, const char *name, float low, float high);
/* Copies text of `count` lines, and points `lines` at each. Free `lines[0]`. */
void dm_read_lines(flat_file *file, const char *name, int count, char **lines);

#endif

/* For the test programs. */
#ifndef DEEPMIMIC_TESTS_FILES_H
#define DEEPMIMIC_TESTS_FILES_H

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static void *read_file(const char *name, size_t *size) {
    FILE *file = fopen(name, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    *size = (size_t)ftell(file);
    void *bytes = malloc(*size);
    EXPECT(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, *size, file) == *size);
    fclose(file);
    return bytes;
}

#endif

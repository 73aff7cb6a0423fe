/* Checks of the numbers that callers give. */
#ifndef DEEPMIMIC_CHECKS_H
#define DEEPMIMIC_CHECKS_H

#include "deepmimic.h"

#include <stdint.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Compile deepmimic without -ffast-math, which removes its checks for NaN."
#endif

#define TRY(call) \
    do { \
        dm_error failure = (call); \
        if (failure != DM_OK) return failure; \
    } while (0)

static inline dm_error require(int condition, dm_error otherwise) { return condition ? DM_OK : otherwise; }
static inline dm_error check_index(int index, int count) {
    return require(index >= 0 && index < count, DM_ERROR_RANGE);
}

dm_error dm_check_number(float value, float low, float high);
dm_error dm_check_numbers(const float *values, int count, float low, float high);
dm_error dm_check_point(const float point[3]);
dm_error dm_check_transforms(const float *transforms, int count);

/* The CRC-32 of zlib. */
uint32_t dm_checksum(const void *bytes, size_t size);

#endif

#include "checks.h"

#include "algebra.h"

const char *dm_error_text(dm_error error) {
    switch (error) {
    case DM_OK:
        return "No error.";
    case DM_ERROR_MEMORY:
        return "There is not enough memory.";
    case DM_ERROR_DAMAGED:
        return "The bytes are not a whole bundle or snapshot.";
    case DM_ERROR_UNSUPPORTED:
        return "The bundle is of another version, or has no rig. Write it with this version's `deepmimic export "
               "hero.glb --format bundle`.";
    case DM_ERROR_NOT_FINITE:
        return "A number is NaN or infinite.";
    case DM_ERROR_RANGE:
        return "A number or an index is out of range, or a quaternion is zero.";
    case DM_ERROR_FULL:
        return "The world or the buffer has no room.";
    case DM_ERROR_MISMATCH:
        return "The snapshot is of a world with other characters or capacities.";
    }
    return "The error is unknown.";
}

dm_error dm_check_number(float value, float low, float high) {
    if (!isfinite(value)) return DM_ERROR_NOT_FINITE;
    return require(value >= low && value <= high, DM_ERROR_RANGE);
}

dm_error dm_check_numbers(const float *values, int count, float low, float high) {
    for (int at = 0; at < count; at++) TRY(dm_check_number(values[at], low, high));
    return DM_OK;
}

dm_error dm_check_point(const float point[3]) { return dm_check_numbers(point, 3, -DM_MAX_DISTANCE, DM_MAX_DISTANCE); }

dm_error dm_check_transforms(const float *transforms, int count) {
    TRY(dm_check_numbers(transforms, count * DM_TRANSFORM_FLOATS, -DM_MAX_DISTANCE, DM_MAX_DISTANCE));
    for (int at = 0; at < count; at++) {
        quat turn = read_transform(transforms + at * DM_TRANSFORM_FLOATS).turn;
        TRY(require(alignment(turn, turn) > 1e-12f, DM_ERROR_RANGE));
    }
    return DM_OK;
}

/* Four bytes at a time. The tables take a microsecond or two to fill, and so need not be kept. */
uint32_t dm_checksum(const void *bytes, size_t size) {
    uint32_t tables[4][256], sum = 0xffffffffu;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8; bit++) value = value >> 1 ^ (value & 1) * 0xedb88320u;
        tables[0][byte] = value;
    }
    for (int row = 1; row < 4; row++) {
        for (int byte = 0; byte < 256; byte++) {
            tables[row][byte] = tables[row - 1][byte] >> 8 ^ tables[0][tables[row - 1][byte] & 255];
        }
    }
    const uint8_t *next = bytes;
    for (; size >= 4; size -= 4, next += 4) {
        sum = tables[3][(sum ^ next[0]) & 255] ^ tables[2][(sum >> 8 ^ next[1]) & 255] ^
              tables[1][(sum >> 16 ^ next[2]) & 255] ^ tables[0][sum >> 24 ^ next[3]];
    }
    for (; size > 0; size--, next++) sum = sum >> 8 ^ tables[0][(sum ^ *next) & 255];
    return ~sum;
}

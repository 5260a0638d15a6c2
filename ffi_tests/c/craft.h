/* Writes model files that no trainer would, straight from docs/format.md. */
#ifndef CRAFT_H
#define CRAFT_H

#include <stdint.h>
#include <string.h>

enum { LENGTH_AT = 6, HEADER_BYTES = 10, CRAFTED_BYTES = 1 << 19 };

/* One categorical feature's calibrators, and one lattice. Every table holds zeros. */
typedef struct {
    size_t features, calibrators, categories, axes, vertices;
} outline;

static uint8_t *put_fixed(uint8_t *at, size_t value, int bytes) {
    for (; bytes > 0; bytes--, value >>= 8) *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_varint(uint8_t *at, size_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    return put_fixed(at, value, 1);
}

static uint8_t *put_zeros(uint8_t *at, size_t count) { return (uint8_t *)memset(at, 0, count) + count; }

static uint32_t crc32_of(const uint8_t *bytes, size_t len) {
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0xEDB88320u;
    }
    while (len--) sum = sum >> 8 ^ table[(sum ^ *bytes++) & 0xFF];
    return ~sum;
}

/* Returns the file's length. */
static size_t craft(uint8_t *file, outline model) {
    const size_t rows = model.categories + 1, outputs = 2 * rows * model.calibrators;
    const size_t sizes = model.vertices == (size_t)1 << model.axes ? 0 : model.axes;
    const size_t block_body = 2 * (sizes + model.axes + model.vertices) + 1;
    uint8_t *at = (uint8_t *)memcpy(file, "MLAT\1\0", LENGTH_AT) + HEADER_BYTES;
    at = put_zeros(put_varint(at, outputs), outputs);

    at = put_fixed(put_varint(at, 6 + block_body), 1, 1);
    at = put_zeros(put_fixed(put_fixed(at, model.axes, 1), model.vertices, 4), block_body);

    at = (uint8_t *)memcpy(put_varint(at, 12), "\1\2\0\0\0\0\0", 7) + 7;
    at = put_zeros(put_fixed(put_fixed(at, rows, 2), model.calibrators, 2), 1);

    at = put_zeros(put_varint(put_zeros(at, 5), model.features), 5); /* No curve; the settings. */
    at = put_zeros(put_varint(at, 64), 64);                          /* Sections of padding. */

    const size_t len = (size_t)(at - file) + 4;
    put_fixed(file + LENGTH_AT, len, 4);
    put_fixed(at, crc32_of(file, len - 4), 4);
    return len;
}

#endif

/* What the test programs share. It compiles as C and as C++. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "monolattice.h"

#define CHECK(condition)                                                      \
    do {                                                                      \
        if (!(condition)) {                                                   \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            exit(EXIT_FAILURE);                                               \
        }                                                                     \
    } while (0)

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define BACKENDS {"scalar", "avx2", "avx512", "neon", "simd128"}

/* The rows in a `.cases` file. The scores of one row after another follow them. */
enum { RANDOM_ROWS = 115 };

typedef struct {
    uint8_t *bytes;
    size_t len;
} file_bytes;

/* Reads a file into a block of exactly its size, so that a memory checker sees any overrun. */
static inline file_bytes read_file(const char *name) {
    FILE *stream = fopen(name, "rb");
    file_bytes file;
    CHECK(stream && fseek(stream, 0, SEEK_END) == 0);
    file.len = (size_t)ftell(stream);
    file.bytes = (uint8_t *)malloc(file.len);
    rewind(stream);
    CHECK(file.bytes && fread(file.bytes, 1, file.len, stream) == file.len);
    fclose(stream);
    return file;
}

static inline file_bytes load(mlat_model *model, const char *name) {
    const file_bytes file = read_file(name);
    CHECK(mlat_model_load(model, file.bytes, file.len) == MLAT_OK);
    return file;
}

static inline file_bytes read_numbered(const char *kind, int seed, const char *extension) {
    char name[40];
    snprintf(name, sizeof name, "%s-%d.%s", kind, seed, extension);
    return read_file(name);
}

#endif

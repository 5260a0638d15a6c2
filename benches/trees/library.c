/* Gives the library the entry point that the peers' timer calls, so that one program times all. */
#include <stdio.h>
#include <stdlib.h>

#ifdef MODEL
#include "monolattice.h"

static mlat_model model;

__attribute__((constructor)) static void load(void) {
    static uint8_t bytes[1 << 24];
    FILE *file = fopen(MODEL, "rb");
    if (!file || mlat_model_load(&model, bytes, fread(bytes, 1, sizeof bytes, file))) abort();
    fclose(file);
}

void forest_root(const float *rows, float *scores, int begin, int end) {
    const float *first = rows + begin * FEATURES;
    if (end - begin == 1 ? mlat_model_score(&model, first, FEATURES, scores + begin)
                         : mlat_model_score_batch(&model, first, (size_t)(end - begin), FEATURES, scores + begin))
        abort();
}
#else
/* The packed trees. */
float score(const float *row);

void forest_root(const float *rows, float *scores, int begin, int end) {
    for (int row = begin; row < end; row++) scores[row] = score(rows + row * FEATURES);
}
#endif

/* Prints the processor time of a row through the C API. It means something only with --release. */
#include <string.h>
#include <time.h>

#include "check.h"

enum { ROWS = 2048, MAX_FEATURES = 16 };
static float rows[ROWS * MAX_FEATURES], single[ROWS], batch[ROWS];

static void score_each(const mlat_model *model, size_t width) {
    for (size_t i = 0; i < ROWS; i++) {
        CHECK(mlat_model_score(model, rows + i * width, width, single + i) == MLAT_OK);
    }
}

static void score_together(const mlat_model *model, size_t width) {
    CHECK(mlat_model_score_batch(model, rows, ROWS, width, batch) == MLAT_OK);
}

static double nanoseconds_per_row(void (*score)(const mlat_model *, size_t), const mlat_model *model) {
    const clock_t start = clock();
    clock_t spent;
    double scored = 0;
    do {
        score(model, mlat_model_feature_count(model));
        scored += ROWS;
    } while ((spent = clock() - start) < CLOCKS_PER_SEC / 50);
    return 1e9 * (double)spent / CLOCKS_PER_SEC / scored;
}

int main(void) {
    const char *names[] = {"12x3.mlat", "32x4.mlat"}, *backends[] = BACKENDS;
    for (size_t i = 0; i < COUNT(rows); i++) rows[i] = 4.4f * (float)rand() / (float)RAND_MAX - 2.2f;
    printf("\n%-20s %10s %10s\n", "ns per row", "single", "batch");
    for (size_t name = 0; name < COUNT(names); name++) {
        const file_bytes file = read_file(names[name]);
        mlat_model model;
        CHECK(mlat_model_load(&model, file.bytes, file.len) == MLAT_OK);
        for (size_t i = 0; i < COUNT(backends); i++) {
            if (mlat_model_set_backend(&model, backends[i]) != MLAT_OK) continue;
            printf("%-10s %-9s %10.1f %10.1f\n", names[name], backends[i],
                   nanoseconds_per_row(score_each, &model), nanoseconds_per_row(score_together, &model));
            CHECK(memcmp(single, batch, sizeof single) == 0);
        }
        free(file.bytes);
    }
    return EXIT_SUCCESS;
}

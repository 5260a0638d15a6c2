/* Times one model, ours or a peer's: timer ROWS_IN SCORES_OUT
 * Prints nanoseconds of CPU time per row: with one call for each row, then with one call for all.
 *
 * Build it with -DREAL=float|double -DFEATURES=n -DROWS=n. Add -DMODEL='"FILE.mlat"' for the library,
 * -DPACKED for packed trees or -DTL2CGEN. With none of those, it calls an object file from lleaves. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 15 };
static const double SAMPLE_NS = 2e7;
static REAL rows[ROWS * FEATURES], scores[ROWS];

#if defined MODEL
#include "monolattice.h"

static mlat_model model;

__attribute__((constructor)) static void load(void) {
    static uint8_t bytes[1 << 24];
    FILE *file = fopen(MODEL, "rb");
    if (!file || mlat_model_load(&model, bytes, fread(bytes, 1, sizeof bytes, file))) abort();
    fclose(file);
}

static void forest_root(const REAL *x, REAL *out, int begin, int end) {
    const REAL *first = x + begin * FEATURES;
    if (end - begin == 1 ? mlat_model_score(&model, first, FEATURES, out + begin)
                         : mlat_model_score_batch(&model, first, (size_t)(end - begin), FEATURES, out + begin))
        abort();
}
#elif defined PACKED
float score(const float *row);

static void forest_root(const REAL *x, REAL *out, int begin, int end) {
    for (int row = begin; row < end; row++) out[row] = score(x + row * FEATURES);
}
#elif defined TL2CGEN
#include "header.h"
/* TL2cgen has only a single-row entry point; its own batch runtime loops like this. */
static void forest_root(const REAL *x, REAL *out, int begin, int end) {
    for (int row = begin; row < end; row++) {
        union Entry entries[FEATURES];
        for (int i = 0; i < FEATURES; i++) {
            REAL value = x[row * FEATURES + i];
            if (isnan(value)) entries[i].missing = -1;
            else entries[i].fvalue = value;
        }
        predict(entries, 1, &out[row]);
    }
}
#else
void forest_root(const REAL *x, REAL *out, int begin, int end);
#endif

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static void score_all(int rows_per_call) {
    for (int row = 0; row < ROWS; row++) scores[row] = 0; /* both tree compilers add to the output */
    for (int row = 0; row < ROWS; row += rows_per_call) forest_root(rows, scores, row, row + rows_per_call);
}

static double best_ns_per_row(int rows_per_call) {
    double best = 1e300;
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = now_ns(), elapsed, done = 0;
        do {
            score_all(rows_per_call);
            done += ROWS;
        } while ((elapsed = now_ns() - start) < SAMPLE_NS);
        if (elapsed / done < best) best = elapsed / done;
    }
    return best;
}

int main(int argc, char **argv) {
    FILE *in = argc == 3 ? fopen(argv[1], "rb") : NULL;
    FILE *out = in ? fopen(argv[2], "wb") : NULL;
    if (!out || fread(rows, sizeof rows, 1, in) != 1) {
        fputs("usage: timer ROWS_IN SCORES_OUT\n", stderr);
        return 1;
    }
    double single = best_ns_per_row(1);
    fwrite(scores, sizeof scores, 1, out);
    double batch = best_ns_per_row(ROWS);
    fwrite(scores, sizeof scores, 1, out);
    printf("%.1f %.1f\n", single, batch);
    return fclose(out) != 0;
}

/* Nothing raises a floating-point exception that programs trap: no load, score, reason, slope or
 * inverse, on any back end. The models have the least and greatest knots, and the rows any value,
 * even NaN. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "check.h"

enum { EXTREME_MODELS = 240, TRAPPED = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

#define CHECK_QUIET(call) CHECK((call) == MLAT_OK && !fetestexcept(TRAPPED))

/* All that takes a model of one output. */
static void use_view(const mlat_model *model, size_t output, const float *rows) {
    const size_t width = mlat_model_feature_count(model);
    float *slopes = malloc(width * sizeof *slopes), batch[RANDOM_ROWS], score, raw, value;
    mlat_reason reasons[3];
    mlat_model view;
    size_t count;
    CHECK_QUIET(mlat_model_output(model, output, &view));
    CHECK_QUIET(mlat_model_score_batch(&view, rows, RANDOM_ROWS, width, batch));
    for (size_t i = 0; i < RANDOM_ROWS; i++) {
        const float *row = rows + i * width;
        CHECK_QUIET(mlat_model_score(&view, row, width, &score));
        CHECK_QUIET(mlat_model_raw_score(&view, row, width, &raw));
        CHECK(memcmp(&score, &batch[i], sizeof score) == 0);
        if (i >= 8) continue;
        if (mlat_model_feature_name(&view, 0)) {
            CHECK_QUIET(mlat_model_reasons(&view, row, width, MLAT_RANK_LARGEST, reasons, 3, &count));
        }
        CHECK_QUIET(mlat_model_slopes(&view, row, width, slopes));
        CHECK(isfinite(slopes[i % width]));
        const mlat_status status = mlat_model_solve(&view, row, width, i % width, score, &value);
        CHECK_QUIET(status == MLAT_ERR_OUT_OF_REACH || status == MLAT_ERR_NO_INVERSE ? MLAT_OK : status);
    }
    free(slopes);
}

static void score(const mlat_model *model, const float *rows) {
    const size_t width = mlat_model_feature_count(model), outputs = mlat_model_output_count(model);
    const float *expected = rows + RANDOM_ROWS * width;
    /* Left uninitialised, for a memory checker. */
    float *scores = malloc(RANDOM_ROWS * outputs * sizeof *scores);
    mlat_input_status *statuses = malloc(width);
    for (size_t i = 0; i < RANDOM_ROWS; i++) {
        CHECK_QUIET(mlat_model_score_outputs(model, rows + i * width, width, scores + i * outputs, outputs));
        CHECK_QUIET(mlat_model_check_row(model, rows + i * width, width, statuses));
    }
    CHECK(memcmp(scores, expected, RANDOM_ROWS * outputs * sizeof *scores) == 0);
    for (size_t count = 1; count <= RANDOM_ROWS; count += 19) {
        float *batch = malloc(count * outputs * sizeof *batch);
        CHECK_QUIET(mlat_model_score_outputs_batch(model, rows, count, width, batch, outputs));
        CHECK(memcmp(batch, expected, count * outputs * sizeof *batch) == 0);
        free(batch);
    }
    use_view(model, outputs - 1, rows);
    free(statuses);
    free(scores);
}

int main(void) {
    const char *backends[] = BACKENDS;
    for (int seed = 0; seed < EXTREME_MODELS; seed++) {
        const file_bytes file = read_numbered("extreme", seed, "mlat");
        const file_bytes cases = read_numbered("extreme", seed, "cases");
        mlat_model model;
        CHECK_QUIET(mlat_model_load(&model, file.bytes, file.len));
        for (size_t i = 0; i < COUNT(backends); i++) {
            if (mlat_model_set_backend(&model, backends[i]) == MLAT_OK) score(&model, (void *)cases.bytes);
        }
        free(file.bytes);
        free(cases.bytes);
    }
    return EXIT_SUCCESS;
}

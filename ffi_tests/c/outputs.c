/* Several outputs, views, slopes and the inverse, on forms of known.json, from C and from C++.
 *
 * "targets" has the score of known.json, and then its raw score plus 1. The raw scores of "classes"
 * are 0, the raw score of known.json, and 0 again. "ordered" has that raw score plus 1, and less 1. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "check.h"

static_assert(sizeof(mlat_slope) == 8 && offsetof(mlat_slope, exponent) == 4, "a slope");

static mlat_model known, integer, targets, integer_targets, classes, integer_classes, ordered, unloaded;
static const float row[] = {1, 1, 0};
static const int32_t int_row[] = {100, 1, 0};

static bool is_near(double found, double expected) { return fabs(found - expected) < 1e-3; }

static mlat_model view_of(const mlat_model *model, size_t output) {
    mlat_model view;
    CHECK(mlat_model_output(model, output, &view) == MLAT_OK);
    return view;
}

static void targets_have_their_own_units(void) {
    const float rows[] = {1, 1, 0, 2, 0, 0};
    float scores[4];
    int32_t units[2];
    CHECK(mlat_model_score_outputs(&targets, row, 3, scores, 2) == MLAT_OK && scores[0] == 3 && scores[1] == 2.5f);
    CHECK(mlat_model_score_outputs_batch(&targets, rows, 2, 3, scores, 2) == MLAT_OK);
    CHECK(scores[1] == 2.5f && scores[2] == 9 && scores[3] == 5.5f);
    CHECK(mlat_model_score_outputs_batch(&targets, NULL, 0, 3, NULL, 2) == MLAT_OK);
    CHECK(mlat_model_score_outputs(&known, row, 3, scores, 1) == MLAT_OK && scores[0] == 3);

    const mlat_model first = view_of(&integer_targets, 0), second = view_of(&integer_targets, 1);
    CHECK(mlat_model_score_outputs_int(&integer_targets, int_row, 3, units, 2) == MLAT_OK);
    CHECK(ldexp(units[0], mlat_model_score_exponent(&first)) == 3);
    CHECK(ldexp(units[1], mlat_model_score_exponent(&second)) == 2.5);
    CHECK(mlat_model_score_exponent(&integer_targets) == MLAT_MISSING_INT && isnan(mlat_model_raw_unit(&targets)));
}

static void classes_have_probabilities(void) {
    const double middle = exp(1.5) / (2 + exp(1.5)), later = 1 / (1 + exp(-2.5)), last = 1 / (1 + exp(-0.5));
    float chances[3], score;
    int32_t units[3];
    mlat_model view = view_of(&classes, 1);
    CHECK(mlat_model_score_outputs(&classes, row, 3, chances, 3) == MLAT_OK);
    CHECK(is_near(chances[1], middle) && is_near(chances[0], (1 - middle) / 2) && chances[2] == chances[0]);
    CHECK(mlat_model_score(&view, row, 3, &score) == MLAT_OK && score == chances[1]);
    CHECK(mlat_model_raw_score(&view, row, 3, &score) == MLAT_OK && is_near(score, 1.5));
    CHECK(mlat_model_score_outputs_int(&integer_classes, int_row, 3, units, 3) == MLAT_OK);
    CHECK(is_near(ldexp(units[1], mlat_model_score_exponent(&integer_classes)), middle));

    view = view_of(&ordered, 1);
    CHECK(mlat_model_score_outputs(&ordered, row, 3, chances, 3) == MLAT_OK);
    CHECK(is_near(chances[0], 1 - later) && is_near(chances[1], later - last) && is_near(chances[2], last));
    CHECK(mlat_model_score(&view, row, 3, &score) == MLAT_OK && is_near(score, later));
}

static void outputs_describe_themselves(void) {
    CHECK(mlat_model_output_count(&classes) == 3 && mlat_model_output_count(&known) == 1);
    CHECK(mlat_model_output_count(&unloaded) == 0 && mlat_model_output_count(NULL) == 0);
    CHECK(mlat_model_output_kind(&known) == MLAT_OUTPUTS_TARGETS);
    CHECK(mlat_model_output_kind(&classes) == MLAT_OUTPUTS_CLASSES);
    CHECK(mlat_model_output_kind(&ordered) == MLAT_OUTPUTS_ORDERED_CLASSES);
    CHECK(strcmp(mlat_model_output_name(&classes, 2), "c") == 0 && !mlat_model_output_name(&classes, 3));
    CHECK(!mlat_model_output_name(&known, 0) && !mlat_model_output_name(&classes, SIZE_MAX));
}

static void a_view_may_replace_its_model(void) {
    mlat_model model = targets;
    float score;
    CHECK(mlat_model_set_backend(&model, "scalar") == MLAT_OK);
    CHECK(mlat_model_output(&model, 2, &model) == MLAT_ERR_NOT_FOUND && mlat_model_output_count(&model) == 2);
    CHECK(mlat_model_output(&model, 1, &model) == MLAT_OK && mlat_model_output_count(&model) == 1);
    CHECK(mlat_model_score(&model, row, 3, &score) == MLAT_OK && score == 2.5f);
    CHECK(strcmp(mlat_model_output_name(&model, 0), "b") == 0 && strcmp(mlat_model_backend(&model), "scalar") == 0);
}

static void slopes_and_the_inverse_are_right(void) {
    const mlat_model second = view_of(&targets, 1);
    const int32_t one = (int32_t)ldexp(1, -mlat_model_score_exponent(&integer));
    float slopes[3], depth;
    mlat_slope int_slopes[3];
    int32_t counts;
    CHECK(mlat_model_slopes(&known, row, 3, slopes) == MLAT_OK && slopes[0] == 4 && slopes[1] == 0 && slopes[2] == 0);
    CHECK(mlat_model_slopes(&second, row, 3, slopes) == MLAT_OK && slopes[0] == 2);
    CHECK(mlat_model_slopes_int(&integer, int_row, 3, int_slopes) == MLAT_OK && int_slopes[1].mantissa == 0);
    CHECK(mlat_slope_times(int_slopes[0], -100) == -4 * one);
    CHECK(mlat_model_solve(&known, row, 3, 0, 5, &depth) == MLAT_OK && is_near(depth, 1.5));
    CHECK(mlat_model_solve_int(&integer, int_row, 3, 0, 5 * one, &counts) == MLAT_OK && counts == 150);
}

static void wrong_calls_write_nothing(void) {
    const mlat_model class_view = view_of(&classes, 1);
    float out[3] = {77, 77, 77};
    int32_t units[2] = {77, 77};
    mlat_input_status statuses[3];
    mlat_reason reason;
    mlat_slope slopes[3];
    mlat_model view;
    size_t count;
    CHECK(mlat_model_score(&targets, row, 3, out) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_score_int(&integer_classes, int_row, 3, units) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_score_batch(&ordered, row, 1, 3, out) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_raw_score(&classes, row, 3, out) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_reasons(&targets, row, 3, MLAT_RANK_LARGEST, &reason, 1, &count) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_slopes(&targets, row, 3, out) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_solve(&targets, row, 3, 0, 5, out) == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(mlat_model_check_row(&targets, row, 3, statuses) == MLAT_OK);

    CHECK(mlat_model_score_outputs(&targets, row, 3, out, 3) == MLAT_ERR_OUTPUT_COUNT);
    CHECK(mlat_model_score_outputs(&targets, row, 3, out, SIZE_MAX) == MLAT_ERR_OUTPUT_COUNT);
    CHECK(mlat_model_score_outputs(&targets, row, 2, out, 2) == MLAT_ERR_ROW_LEN);
    CHECK(mlat_model_score_outputs(&targets, row, 3, NULL, 2) == MLAT_ERR_NULL);
    CHECK(mlat_model_score_outputs(&unloaded, row, 3, out, 2) == MLAT_ERR_NOT_LOADED);
    CHECK(mlat_model_score_outputs(&integer_targets, row, 3, out, 2) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_score_outputs_int(&targets, int_row, 3, units, 2) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_score_int(&class_view, int_row, 3, units) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_score_outputs_batch(&targets, row, 1, 3, out, 1) == MLAT_ERR_OUTPUT_COUNT);
    CHECK(mlat_model_score_outputs_batch(&targets, row, SIZE_MAX / 2, 3, out, 2) == MLAT_ERR_ROW_COUNT);
    CHECK(mlat_model_output(NULL, 0, &view) == MLAT_ERR_NULL && mlat_model_output(&targets, 0, NULL) == MLAT_ERR_NULL);
    CHECK(mlat_model_output(&unloaded, 0, &view) == MLAT_ERR_NOT_LOADED);
    CHECK(mlat_model_output(&targets, 256, &view) == MLAT_ERR_NOT_FOUND);

    CHECK(mlat_model_slopes(&known, row, 3, NULL) == MLAT_ERR_NULL);
    CHECK(mlat_model_slopes(&known, row, 2, out) == MLAT_ERR_ROW_LEN);
    CHECK(mlat_model_slopes_int(&known, int_row, 3, slopes) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_solve(&known, row, 3, 0, 99, out) == MLAT_ERR_OUT_OF_REACH);
    CHECK(mlat_model_solve(&known, row, 3, 0, NAN, out) == MLAT_ERR_ARGUMENT);
    CHECK(mlat_model_solve(&known, row, 3, 3, 5, out) == MLAT_ERR_NOT_FOUND);
    CHECK(mlat_model_solve(&known, row, 3, 1, 5, out) == MLAT_ERR_NO_INVERSE);
    CHECK(mlat_model_solve(&known, row, 3, 2, 5, out) == MLAT_ERR_NO_INVERSE);
    CHECK(mlat_model_solve(&class_view, row, 3, 0, 0.5f, out) == MLAT_ERR_NO_INVERSE);
    CHECK(mlat_model_solve(&known, row, 3, 0, 5, NULL) == MLAT_ERR_NULL);
    CHECK(out[0] == 77 && out[1] == 77 && out[2] == 77 && units[0] == 77 && units[1] == 77);
}

static void an_unknown_extension_is_refused(void) {
    const file_bytes file = read_file("extended.mlat");
    mlat_model model;
    CHECK(mlat_model_load(&model, file.bytes, file.len) == MLAT_ERR_EXTENSION);
    free(file.bytes);
}

int main(void) {
    load(&known, "known.mlat");
    load(&integer, "integer.mlat");
    load(&targets, "targets.mlat");
    load(&integer_targets, "integer-targets.mlat");
    load(&classes, "classes.mlat");
    load(&integer_classes, "integer-classes.mlat");
    load(&ordered, "ordered.mlat");
    targets_have_their_own_units();
    classes_have_probabilities();
    outputs_describe_themselves();
    a_view_may_replace_its_model();
    slopes_and_the_inverse_are_right();
    wrong_calls_write_nothing();
    an_unknown_extension_is_refused();
    return EXIT_SUCCESS;
}

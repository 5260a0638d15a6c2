/* Every function's results and statuses on the model of known.json, from C and from C++.
 *
 * Its raw score is 2 * depth, plus 0.5 for ash or -0.5 for elm. Its score is twice that. */
#include <assert.h>
#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "check.h"
#include "craft.h"

static_assert(sizeof(mlat_status) == 4 && sizeof(mlat_rank) == 4, "codes have a fixed width");
static_assert(sizeof(mlat_input_status) == 1, "an input's status is a byte");
static_assert(sizeof(mlat_model) == (MLAT_PRIVATE_WORDS == 255 ? 2048 : 48 * sizeof(void *)),
              "the model's size is frozen");
static_assert(alignof(mlat_model) >= alignof(void *), "it holds pointers");
static_assert(sizeof(mlat_reason) == 8 && offsetof(mlat_reason, effect) == 4, "a reason");
static_assert(sizeof(mlat_identity) == 16 && offsetof(mlat_identity, schema) == 8, "an identity");
static_assert(offsetof(mlat_mismatch, expected) == sizeof(size_t), "a mismatch");

static file_bytes known_file;
static mlat_model known, stripped, integer, no_reference, unloaded;
static const float row[] = {1, 1, 0};
static const int32_t int_row[] = {100, 1, 0};

static bool same_text(const char *found, const char *expected) {
    return found && strcmp(found, expected) == 0;
}

static void scores_are_right(void) {
    const float rows[][3] = {{1, 1, 0}, {NAN, 0, 0}, {-9, 7, 0}, {INFINITY, -0.0f, NAN}};
    const float expected[] = {3, 3, 6.5f, 9};
    float score, scores[4];
    int32_t units;
    CHECK(mlat_model_score_batch(&known, rows[0], 4, 3, scores) == MLAT_OK);
    for (size_t i = 0; i < 4; i++) {
        CHECK(mlat_model_score(&stripped, rows[i], 3, &score) == MLAT_OK);
        CHECK(score == expected[i] && scores[i] == score);
        CHECK(mlat_model_raw_score(&known, rows[i], 3, &score) == MLAT_OK && score == expected[i] / 2);
    }
    CHECK(mlat_model_score_batch(&known, NULL, 0, 3, NULL) == MLAT_OK);

    CHECK(mlat_model_takes_integers(&integer) && !mlat_model_takes_integers(&known));
    CHECK(mlat_model_score_int(&integer, int_row, 3, &units) == MLAT_OK);
    CHECK(ldexp(units, mlat_model_score_exponent(&integer)) == 3);
    CHECK(mlat_model_raw_score_int(&integer, int_row, 3, &units) == MLAT_OK);
    CHECK((float)units * mlat_model_raw_unit(&integer) == 1.5f);
}

static void a_model_describes_itself(void) {
    size_t index = 99;
    mlat_identity full, bare, other;
    CHECK(mlat_model_feature_count(&known) == 3 && mlat_model_file_size(&known) == known_file.len);
    CHECK(same_text(mlat_model_feature_name(&known, 1), "wood"));
    CHECK(same_text(mlat_model_category_name(&known, 1, 1), "elm"));
    CHECK(!mlat_model_feature_name(&known, 3) && !mlat_model_feature_name(&stripped, 0));
    CHECK(!mlat_model_category_name(&known, 1, 2) && !mlat_model_category_name(&known, 0, 0));

    CHECK(mlat_model_feature_index(&known, "woo", &index) == MLAT_ERR_NOT_FOUND);
    CHECK(mlat_model_category_code(&known, 1, "yew", &index) == MLAT_ERR_NOT_FOUND);
    CHECK(mlat_model_category_code(&known, SIZE_MAX, "elm", &index) == MLAT_ERR_NOT_FOUND);
    CHECK(mlat_model_feature_index(&stripped, "wood", &index) == MLAT_ERR_NOT_STORED);
    CHECK(mlat_model_feature_index(&known, NULL, &index) == MLAT_ERR_NULL && index == 99);
    CHECK(mlat_model_feature_index(&known, "unread", &index) == MLAT_OK && index == 2);
    CHECK(mlat_model_category_code(&known, 1, "elm", &index) == MLAT_OK && index == 1);

    CHECK(mlat_model_identity(&known, &full) == MLAT_OK);
    CHECK(mlat_model_identity(&stripped, &bare) == MLAT_OK);
    CHECK(mlat_model_identity(&integer, &other) == MLAT_OK);
    CHECK(full.id == bare.id && full.schema == bare.schema);
    CHECK(full.id != other.id && full.schema != other.schema);
}

/* The labels are "Elm", "ELM", " ash ", an E with an acute accent, and "7". */
static void labels_match_exactly_or_else_loosely(void) {
    const char *labels[] = {"Elm", "ELM", "elm", " ELM", "\tASH\r\n", "ash", "\xC3\x89 ", "7.00"};
    const char *unknown[] = {"", " ", "E lm", "Elm.", "Elm\xC2\xA0", "\xC3\xA9", "7.01"};
    const size_t codes[] = {0, 1, 0, 0, 2, 2, 3, 4};
    const file_bytes file = read_file("labels.mlat");
    mlat_model model;
    size_t code;
    CHECK(mlat_model_load(&model, file.bytes, file.len) == MLAT_OK);
    for (size_t i = 0; i < COUNT(labels); i++) {
        CHECK(mlat_model_category_code(&model, 1, labels[i], &code) == MLAT_OK && code == codes[i]);
    }
    for (size_t i = 0; i < COUNT(unknown); i++) {
        CHECK(mlat_model_category_code(&model, 1, unknown[i], &code) == MLAT_ERR_NOT_FOUND);
    }
    free(file.bytes);
}

static void rows_are_checked(void) {
    const float rows[][3] = {{1, 1, 0}, {NAN, 2, 0}, {-9, NAN, 0}, {-1, 0, 0}, {3, 0.5f, 0}};
    const mlat_input_status expected[][3] = {
        {MLAT_INPUT_OK, MLAT_INPUT_OK, MLAT_INPUT_UNUSED},
        {MLAT_INPUT_MISSING, MLAT_INPUT_UNSEEN, MLAT_INPUT_UNUSED},
        {MLAT_INPUT_SPECIAL, MLAT_INPUT_MISSING, MLAT_INPUT_UNUSED},
        {MLAT_INPUT_BELOW, MLAT_INPUT_OK, MLAT_INPUT_UNUSED},
        {MLAT_INPUT_ABOVE, MLAT_INPUT_UNSEEN, MLAT_INPUT_UNUSED},
    };
    const int32_t missing[] = {MLAT_MISSING_INT, 2, 0};
    mlat_input_status found[3];
    for (size_t i = 0; i < COUNT(rows); i++) {
        CHECK(mlat_model_check_row(&known, rows[i], 3, found) == MLAT_OK);
        CHECK(memcmp(found, expected[i], 3) == 0);
    }
    CHECK(mlat_model_check_row_int(&integer, missing, 3, found) == MLAT_OK);
    CHECK(memcmp(found, expected[1], 3) == 0);
    CHECK(mlat_model_check_row(&known, row, 3, NULL) == MLAT_ERR_NULL);
}

static void reasons_are_ranked(void) {
    const float unit = mlat_model_raw_unit(&known);
    mlat_reason top[3];
    size_t count;
    CHECK(mlat_model_reasons(&stripped, row, 3, MLAT_RANK_LARGEST, top, 3, &count) == MLAT_OK);
    CHECK(count == 2 && top[0].feature == 0 && top[1].feature == 1);
    CHECK((float)top[0].effect * unit == 2 && (float)top[1].effect * unit == -1);
    CHECK(mlat_model_reasons(&known, row, 3, MLAT_RANK_LOWERING, top, 3, &count) == MLAT_OK);
    CHECK(count == 1 && top[0].feature == 1);
    CHECK((float)top[1].effect * unit == -1); /* Slots past the count are left alone. */
    CHECK(mlat_model_reasons_int(&integer, int_row, 3, MLAT_RANK_RAISING, top, 1, &count) == MLAT_OK);
    CHECK(count == 1 && top[0].feature == 0);
    CHECK(mlat_model_reasons(&known, row, 3, 7, top, 3, &count) == MLAT_ERR_ARGUMENT);
    CHECK(mlat_model_reasons(&no_reference, row, 3, MLAT_RANK_LARGEST, top, 3, &count) ==
          MLAT_ERR_NOT_STORED);
    CHECK(count == 1 && top[0].feature == 0);
}

static void back_ends_can_be_chosen(void) {
    mlat_model model = known;
    CHECK(mlat_model_set_backend(&model, "scalar") == MLAT_OK);
    CHECK(mlat_model_set_backend(&model, "simd128") == MLAT_ERR_BACKEND);
    CHECK(mlat_model_set_backend(&model, "abacus") == MLAT_ERR_ARGUMENT);
    CHECK(mlat_model_set_backend(NULL, "scalar") == MLAT_ERR_NULL);
    CHECK(mlat_model_set_backend(&unloaded, "scalar") == MLAT_ERR_NOT_LOADED);
    CHECK(same_text(mlat_model_backend(&model), "scalar"));
}

static void wrong_calls_write_nothing(void) {
    float score = 77;
    int32_t units = 77;
    CHECK(mlat_model_score(NULL, row, 3, &score) == MLAT_ERR_NULL);
    CHECK(mlat_model_score(&known, NULL, 3, &score) == MLAT_ERR_NULL);
    CHECK(mlat_model_score(&known, row, 3, NULL) == MLAT_ERR_NULL);
    CHECK(mlat_model_score(&unloaded, row, 3, &score) == MLAT_ERR_NOT_LOADED);
    CHECK(mlat_model_score(&known, row, 2, &score) == MLAT_ERR_ROW_LEN);
    CHECK(mlat_model_score(&known, row, SIZE_MAX, &score) == MLAT_ERR_ROW_LEN);
    CHECK(mlat_model_score(&integer, row, 3, &score) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_score_int(&known, int_row, 3, &units) == MLAT_ERR_INPUT_TYPE);
    CHECK(mlat_model_score_batch(&known, NULL, 1, 3, &score) == MLAT_ERR_NULL);
    CHECK(mlat_model_score_batch(&known, row, 1, 3, NULL) == MLAT_ERR_NULL);
    CHECK(mlat_model_score_batch(&known, row, 3, 1, &score) == MLAT_ERR_ROW_LEN);
    CHECK(mlat_model_score_batch(&known, row, SIZE_MAX / 3 + 1, 3, &score) == MLAT_ERR_ROW_COUNT);
    CHECK(mlat_model_score_batch(&integer, row, 1, 3, &score) == MLAT_ERR_INPUT_TYPE);
    CHECK(score == 77 && units == 77);
    CHECK(mlat_model_feature_count(&unloaded) == 0 && mlat_model_feature_count(NULL) == 0);
    CHECK(!mlat_model_backend(&unloaded) && !mlat_model_feature_name(NULL, 0));
}

/* The status of a load that must fail, and must leave the model that was there. */
static mlat_status refusal(const uint8_t *bytes, size_t len) {
    mlat_model model = known;
    const mlat_status status = mlat_model_load(&model, bytes, len);
    float score;
    CHECK(status != MLAT_OK && mlat_model_score(&model, row, 3, &score) == MLAT_OK && score == 3);
    return status;
}

static bool mismatch_is(const uint8_t *bytes, size_t len, size_t found, size_t expected) {
    const mlat_mismatch mismatch = mlat_file_mismatch(bytes, len);
    return mismatch.found == found && mismatch.expected == expected;
}

static void damaged_files_are_refused(void) {
    static uint8_t page[4096];
    const size_t len = known_file.len;
    mlat_model model;
    memset(page, 0xFF, sizeof page);
    CHECK(refusal(page, sizeof page) == MLAT_ERR_NOT_A_MODEL);
    memcpy(page, known_file.bytes, len);
    CHECK(refusal(NULL, len) == MLAT_ERR_NULL && mlat_model_load(NULL, page, len) == MLAT_ERR_NULL);

    CHECK(refusal(page, len + 1) == MLAT_ERR_TRAILING_BYTES && mismatch_is(page, len + 1, len + 1, len));
    CHECK(mlat_model_load_prefix(&model, page, sizeof page) == MLAT_OK);
    CHECK(mlat_model_file_size(&model) == len && mismatch_is(page, len, 0, 0));
    for (size_t cut = 0; cut < len; cut++) CHECK(refusal(page, cut) == MLAT_ERR_TRUNCATED);
    CHECK(mismatch_is(page, len - 1, len - 1, len));

    for (size_t bit = 0; bit < 8 * len; bit++) {
        page[bit / 8] ^= (uint8_t)(1 << bit % 8);
        CHECK(refusal(page, len) == MLAT_ERR_CHECKSUM || bit / 8 < HEADER_BYTES);
        page[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    page[4] = 200;
    CHECK(refusal(page, len) == MLAT_ERR_VERSION && mismatch_is(page, len, 200, mlat_format_version()));
}

static mlat_status status_of(outline model) {
    static uint8_t bytes[CRAFTED_BYTES];
    mlat_model loaded;
    return mlat_model_load(&loaded, bytes, craft(bytes, model));
}

static void each_capacity_has_its_status(void) {
    const outline fits = {1, 1, 2, 1, 2}, no_features = {0, 1, 2, 1, 2};
    const outline features = {1000000, 1, 2, 1, 2}, calibrators = {1, 65535, 2, 1, 2};
    const outline categories = {1, 1, 60000, 1, 2}, axes = {1, 1, 2, 21, 1};
    const outline vertices = {1, 1, 2, 3, 257 * 256 * 256};
    static uint8_t bytes[CRAFTED_BYTES];
    CHECK(status_of(fits) == MLAT_OK);
    CHECK(status_of(no_features) == MLAT_ERR_MALFORMED);
    CHECK(status_of(features) == MLAT_ERR_TOO_MANY_FEATURES);
    CHECK(status_of(calibrators) == MLAT_ERR_TOO_MANY_CALIBRATORS);
    CHECK(status_of(categories) == MLAT_ERR_TOO_MANY_KNOTS);
    CHECK(status_of(axes) == MLAT_ERR_TOO_MANY_AXES);
    CHECK(mismatch_is(bytes, craft(bytes, axes), 21, 20));

    const size_t too_long = ((size_t)1 << 28) + 1;
    uint8_t *huge = (uint8_t *)calloc(too_long, 1);
    CHECK(huge && refusal(huge, craft(huge, vertices)) == MLAT_ERR_TOO_MANY_VERTICES);
    put_fixed(huge + LENGTH_AT, too_long, 4);
    CHECK(refusal(huge, too_long) == MLAT_ERR_TOO_MANY_BYTES);
    free(huge);
}

static void statuses_and_versions_have_text(void) {
    const char *unknown = mlat_status_text(-1);
    char version[40];
    int named = 0;
    for (mlat_status status = 0; status <= MLAT_ERR_NEEDS_OUTPUTS; status++) {
        if (same_text(mlat_status_text(status), unknown)) continue;
        named++;
        for (mlat_status other = 0; other < status; other++) {
            CHECK(!same_text(mlat_status_text(status), mlat_status_text(other)));
        }
    }
    CHECK(named == 36 && strstr(mlat_status_text(MLAT_ERR_NEEDS_SIMPLEX), "simplex"));
    snprintf(version, sizeof version, "%d.%d.%d", MLAT_VERSION_NUMBER / 10000,
             MLAT_VERSION_NUMBER / 100 % 100, MLAT_VERSION_NUMBER % 100);
    CHECK(same_text(mlat_version(), version) && mlat_version_number() == MLAT_VERSION_NUMBER);
}

int main(void) {
    known_file = load(&known, "known.mlat");
    load(&stripped, "stripped.mlat");
    load(&integer, "integer.mlat");
    load(&no_reference, "no-reference.mlat");
    scores_are_right();
    a_model_describes_itself();
    labels_match_exactly_or_else_loosely();
    rows_are_checked();
    reasons_are_ranked();
    back_ends_can_be_chosen();
    wrong_calls_write_nothing();
    damaged_files_are_refused();
    each_capacity_has_its_status();
    statuses_and_versions_have_text();
    return EXIT_SUCCESS;
}

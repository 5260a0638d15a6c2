/* The pinned models give their scores, slopes and inverses at every alignment. With TRAPS, that is
 * on a Cortex-M that traps unaligned accesses. It reads the files that MODELS lists through the
 * emulator. */
#include <inttypes.h>
#include <string.h>

#include "../c/check.h"

enum { MAX_WORDS = 64, LINES = 8 };

typedef union {
    uint32_t bits[MAX_WORDS];
    float floats[MAX_WORDS];
    int32_t integers[MAX_WORDS];
    mlat_slope slopes[MAX_WORDS / 2];
} words;

#ifdef TRAPS
#define CCR (*(volatile uint32_t *)0xE000ED14)
enum { UNALIGN_TRP = 1 << 3 };

/* The trap is on only in the library, because picolibc is not built for it. */
#define CHECK_TRAPPING(condition)              \
    do {                                       \
        CCR |= UNALIGN_TRP;                    \
        __asm__ volatile("isb" ::: "memory");  \
        const bool holds = (condition);        \
        CCR &= ~(uint32_t)UNALIGN_TRP;         \
        __asm__ volatile("isb" ::: "memory");  \
        CHECK(holds);                          \
    } while (0)
#else
#define CHECK_TRAPPING CHECK
#endif

static bool finds_its_names(const mlat_model *model) {
    const char *name;
    mlat_identity identity;
    size_t found;
    for (size_t feature = 0; (name = mlat_model_feature_name(model, feature)); feature++) {
        if (mlat_model_feature_index(model, name, &found) != MLAT_OK || found != feature) return false;
        if (mlat_model_category_code(model, feature, " No such label ", &found) == MLAT_OK) return false;
    }
    return mlat_model_identity(model, &identity) == MLAT_OK;
}

static void read_words(FILE *file, words *line, size_t count) {
    CHECK(count <= MAX_WORDS);
    for (size_t i = 0; i < count; i++) CHECK(fscanf(file, "%" SCNx32, &line->bits[i]) == 1);
}

/* Whether the file goes on with these words. */
static bool is_next(FILE *file, const words *found, size_t count) {
    words expected;
    read_words(file, &expected, count);
    return memcmp(found, &expected, count * sizeof *found->bits) == 0;
}

static void check_scores(const mlat_model *model, const words *row, FILE *expected) {
    const size_t width = mlat_model_feature_count(model), outputs = mlat_model_output_count(model);
    mlat_input_status statuses[MAX_WORDS + 1];
    words found;
    if (mlat_model_takes_integers(model)) {
        CHECK_TRAPPING(mlat_model_score_outputs_int(model, row->integers, width, found.integers, outputs) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_check_row_int(model, row->integers, width, statuses + 1) == MLAT_OK);
    } else {
        CHECK_TRAPPING(mlat_model_score_outputs_batch(model, row->floats, 1, width, found.floats, outputs) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_check_row(model, row->floats, width, statuses + 1) == MLAT_OK);
    }
    CHECK(is_next(expected, &found, outputs));
}

/* tests/pinned/words.rs says what a line holds. */
static void check_slopes(const mlat_model *model, const words *row, size_t line, FILE *expected) {
    const size_t width = mlat_model_feature_count(model), feature = line % width;
    words slopes, ends = {.bits = {0, UINT32_MAX}};
    mlat_model view;
    CHECK_TRAPPING(mlat_model_output(model, line % mlat_model_output_count(model), &view) == MLAT_OK);
    if (mlat_model_takes_integers(model)) {
        CHECK_TRAPPING(mlat_model_slopes_int(&view, row->integers, width, slopes.slopes) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_score_int(&view, row->integers, width, ends.integers) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_solve_int(&view, row->integers, width, feature, ends.integers[0], ends.integers + 1) !=
                       MLAT_ERR_ARGUMENT);
    } else {
        CHECK_TRAPPING(mlat_model_slopes(&view, row->floats, width, slopes.floats) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_score(&view, row->floats, width, ends.floats) == MLAT_OK);
        CHECK_TRAPPING(mlat_model_solve(&view, row->floats, width, feature, ends.floats[0], ends.floats + 1) !=
                       MLAT_ERR_ARGUMENT);
    }
    CHECK(is_next(expected, &slopes, mlat_model_takes_integers(model) ? 2 * width : width));
    CHECK(is_next(expected, &ends, 2));
}

static FILE *open_model(const char *name, const char *extension) {
    char path[100];
    snprintf(path, sizeof path, "tests/models/%s.%s", name, extension);
    FILE *file = fopen(path, "rb");
    CHECK(file);
    return file;
}

static void check_model(const char *name, size_t offset) {
    static uint8_t flash[8192] __attribute__((aligned(4)));
    FILE *file = open_model(name, "mlat");
    const size_t len = fread(flash + offset, 1, sizeof flash - offset, file);
    mlat_model model;
    fclose(file);
    CHECK_TRAPPING(mlat_model_load(&model, flash + offset, len) == MLAT_OK);
    CHECK_TRAPPING(finds_its_names(&model));
    FILE *rows = open_model(name, "txt");
    FILE *slopes = mlat_model_output_count(&model) > 1 ? open_model(name, "slopes") : NULL;
    for (size_t line = 0; line < LINES; line++) {
        words row;
        read_words(rows, &row, mlat_model_feature_count(&model));
        check_scores(&model, &row, rows);
        if (slopes) check_slopes(&model, &row, line, slopes);
    }
    fclose(rows);
    if (slopes) fclose(slopes);
}

int main(void) {
    static const char *const names[] = {MODELS};
    for (size_t i = 0; i < 4 * COUNT(names); i++) check_model(names[i / 4], i % 4);
    return 0;
}

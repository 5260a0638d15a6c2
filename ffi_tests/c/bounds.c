/* Random models give Rust's scalar bits on every back end, from eight threads at once, with the
 * model, the rows and the scores each against an unmapped page. Models and rows are read-only. */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { RANDOM_MODELS = 72, THREADS = 8, WORD = 4 };

/* Memory between two unmapped pages. */
typedef struct {
    uint8_t *mapping, *bytes;
    size_t mapped;
} fenced;

typedef enum { AT_START, AT_END } side;

static fenced fence(const void *contents, size_t len, side against, int access) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (len + page - 1) / page * page;
    fenced memory = {.mapped = room + 2 * page};
    memory.mapping = mmap(NULL, memory.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory.mapping != MAP_FAILED);
    memory.bytes = memory.mapping + page + (against == AT_END ? room - len : 0);
    CHECK(mprotect(memory.mapping + page, room, PROT_READ | PROT_WRITE) == 0);
    if (contents) memcpy(memory.bytes, contents, len);
    CHECK(mprotect(memory.mapping + page, room, access) == 0);
    return memory;
}

static void release(fenced memory) { CHECK(munmap(memory.mapping, memory.mapped) == 0); }

/* One thread's share: the first `count` rows. */
typedef struct {
    const mlat_model *model;
    const uint8_t *cases;
    size_t count;
    side against;
} job;

static void *score_rows(void *argument) {
    const job *task = argument;
    const size_t width = mlat_model_feature_count(task->model), outputs = mlat_model_output_count(task->model);
    const size_t bytes = task->count * outputs * WORD;
    const uint8_t *expected = task->cases + RANDOM_ROWS * width * WORD;
    const fenced rows = fence(task->cases, task->count * width * WORD, task->against, PROT_READ);
    const fenced scores = fence(NULL, bytes, task->against, PROT_READ | PROT_WRITE);
    const bool is_integer = mlat_model_takes_integers(task->model);
    for (size_t i = 0; i < task->count; i++) {
        const void *row = rows.bytes + i * width * WORD;
        void *score = scores.bytes + i * outputs * WORD;
        if (outputs == 1) {
            CHECK((is_integer ? mlat_model_score_int(task->model, row, width, score)
                              : mlat_model_score(task->model, row, width, score)) == MLAT_OK);
        } else {
            CHECK((is_integer ? mlat_model_score_outputs_int(task->model, row, width, score, outputs)
                              : mlat_model_score_outputs(task->model, row, width, score, outputs)) == MLAT_OK);
        }
    }
    CHECK(memcmp(scores.bytes, expected, bytes) == 0);
    if (!is_integer) {
        const void *in = rows.bytes;
        void *out = memset(scores.bytes, 0xFF, bytes);
        CHECK((outputs == 1 ? mlat_model_score_batch(task->model, in, task->count, width, out)
                            : mlat_model_score_outputs_batch(task->model, in, task->count, width, out, outputs)) == MLAT_OK);
        CHECK(memcmp(out, expected, bytes) == 0);
    }
    release(rows);
    release(scores);
    return NULL;
}

static void score_from_threads(const mlat_model *model, const uint8_t *cases, side against) {
    /* On each side of the widths of the vectors. */
    const size_t counts[THREADS] = {1, 7, 17, 32, 47, 64, 97, RANDOM_ROWS};
    pthread_t threads[THREADS];
    job jobs[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i] = (job){model, cases, counts[i], against};
        CHECK(pthread_create(&threads[i], NULL, score_rows, &jobs[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(void) {
    const char *backends[] = BACKENDS;
    for (int seed = 0; seed < RANDOM_MODELS; seed++) {
        const file_bytes file = read_numbered("random", seed, "mlat");
        const file_bytes cases = read_numbered("random", seed, "cases");
        for (side against = AT_START; against <= AT_END; against++) {
            const fenced flash = fence(file.bytes, file.len, against, PROT_READ);
            mlat_model model;
            CHECK(mlat_model_load(&model, flash.bytes, file.len) == MLAT_OK);
            for (size_t i = 0; i < COUNT(backends); i++) {
                const mlat_status status = mlat_model_set_backend(&model, backends[i]);
                CHECK(status == MLAT_OK || (status == MLAT_ERR_BACKEND && i > 0));
                if (status == MLAT_OK) score_from_threads(&model, cases.bytes, against);
            }
            release(flash);
        }
        free(file.bytes);
        free(cases.bytes);
    }
    return EXIT_SUCCESS;
}

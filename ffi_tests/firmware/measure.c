/* Scores rows on an emulated chip, and prints what that cost. boards.py builds and reads it.
 *
 * case.h gives ROW_COUNT, ROW_LEN, ROW_BITS and INTEGER_ROWS, and then either SCORE, a function
 * to call, or MODEL_BYTES and MODEL_OFFSET, a model file for the library, which has OUTPUTS outputs.
 * If SLOPES is 1, the library finds slopes instead of scores. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "case.h"

#ifndef OUTPUTS
#define OUTPUTS 1
#endif

#if INTEGER_ROWS
typedef int32_t value;
#else
typedef float value;
#endif

#define INLINE static inline __attribute__((always_inline))

#ifdef __riscv
INLINE void start_clock(void) {}
INLINE uint32_t read_clock(void) {
    uint32_t count;
    __asm__ volatile(".option arch,+zicsr\ncsrr %0, minstret" : "=r"(count)::"memory");
    return count;
}
INLINE uint32_t instructions(uint32_t start, uint32_t end) { return end - start; }
#define COPY_STACK_POINTER "mv %0, sp"
#else
/* QEMU takes 256 ns over each instruction, and SysTick counts down at CLOCK_MHZ. */
#define SYSTICK ((volatile uint32_t *)0xE000E010)
INLINE void start_clock(void) {
    SYSTICK[1] = 0xFFFFFF;
    SYSTICK[2] = 0;
    SYSTICK[0] = 5;
}
INLINE uint32_t read_clock(void) { return SYSTICK[2]; }
INLINE uint32_t instructions(uint32_t start, uint32_t end) {
    return (uint32_t)((((start - end) & 0xFFFFFFull) * 1000 + CLOCK_MHZ * 128) / (CLOCK_MHZ * 256));
}
#define COPY_STACK_POINTER "mov %0, sp"
#endif

enum { PAINTED_WORDS = 1536 };
#define PAINT 0xA5C35A3Cu

/* These two are inlined, so that they use none of the stack that they look at. */
INLINE volatile uint32_t *paint_stack(void) {
    volatile uint32_t *top;
    __asm__ volatile(COPY_STACK_POINTER : "=r"(top));
    for (int word = 1; word <= PAINTED_WORDS; word++) top[-word] = PAINT;
    return top;
}

INLINE uint32_t stack_used(const volatile uint32_t *top) {
    int word = PAINTED_WORDS;
    while (word > 0 && top[-word] == PAINT) word--;
    return 4 * (uint32_t)word;
}

#define MEASURE(name, call)                                                              \
    do {                                                                                 \
        volatile uint32_t *top = paint_stack();                                          \
        uint32_t start = read_clock();                                                   \
        call;                                                                            \
        uint32_t end = read_clock(), stack = stack_used(top);                            \
        printf(name " %" PRIu32 " %" PRIu32 "\n", instructions(start, end), stack);      \
    } while (0)

static const uint32_t row_bits[ROW_COUNT][ROW_LEN] = {ROW_BITS};
static value row[ROW_LEN], results[OUTPUTS];

#ifdef SCORE
value SCORE(const value *);
#define SCORE_ROW results[0] = SCORE(row)
#else
#include "monolattice.h"
static const uint8_t flash[] __attribute__((aligned(8))) = {MODEL_BYTES};
static mlat_model model;
static mlat_status status;
#if SLOPES && INTEGER_ROWS
static mlat_slope slopes[ROW_LEN];
#define SCORE_ROW mlat_model_slopes_int(&model, row, ROW_LEN, slopes)
#elif SLOPES
static float slopes[ROW_LEN];
#define SCORE_ROW mlat_model_slopes(&model, row, ROW_LEN, slopes)
#elif OUTPUTS > 1 && INTEGER_ROWS
#define SCORE_ROW mlat_model_score_outputs_int(&model, row, ROW_LEN, results, OUTPUTS)
#elif OUTPUTS > 1
#define SCORE_ROW mlat_model_score_outputs(&model, row, ROW_LEN, results, OUTPUTS)
#elif INTEGER_ROWS
#define SCORE_ROW mlat_model_score_int(&model, row, ROW_LEN, results)
#else
#define SCORE_ROW mlat_model_score(&model, row, ROW_LEN, results)
#endif
#endif

int main(void) {
    start_clock();
#ifndef SCORE
    MEASURE("load", status = mlat_model_load(&model, flash + MODEL_OFFSET, sizeof flash - MODEL_OFFSET));
    if (status != MLAT_OK) {
        printf("refused: %s\n", mlat_status_text(status));
        return 1;
    }
    /* A copy need not keep the padding between members. */
    memset((char *)&model + sizeof model.private_mark, 0xFF,
           offsetof(mlat_model, private_view) - sizeof model.private_mark);
    for (size_t output = 0; output < OUTPUTS; output++) {
        static mlat_model view;
        if (mlat_model_output(&model, output, &view) != MLAT_OK) return 1;
        printf("exponent %" PRId32 "\n", mlat_model_score_exponent(&view));
    }
#endif
    for (int index = 0; index < ROW_COUNT; index++) {
        memcpy(row, row_bits[index], sizeof row);
        MEASURE("row", SCORE_ROW);
        for (int output = 0; output < OUTPUTS; output++) {
            int32_t bits;
            memcpy(&bits, &results[output], sizeof bits);
            printf("score %" PRId32 "\n", bits);
        }
    }
    return 0;
}

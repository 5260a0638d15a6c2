/* Prints the mean instructions of ordinary rows, and the most of any row that a search can construct.
 * QEMU's clock counts instructions. rows.h gives the type `value`, SCORE, CLOCK_MHZ, and the bits of
 * the rows `ordinary` and `awkward`. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "m.h"
#include "rows.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define ROWS(rows) (sizeof(rows) / sizeof(rows[0]))

static value row[M_FEATURE_COUNT];
value scores[256];

/* Each instruction takes 256 ns, and the second reading of the clock is one of them. */
static __attribute__((noinline)) uint32_t count(void)
{
    SYSTICK[2] = 0;
    while (SYSTICK[2] == 0) {
    }
    const uint32_t start = SYSTICK[2];
    SCORE(row, scores);
    const uint32_t ticks = start - SYSTICK[2];
    return (uint32_t)((ticks * 1000ull + 128 * CLOCK_MHZ) / (256 * CLOCK_MHZ)) - 1;
}

/* Tries every value of each feature in turn, and keeps the one that makes the row dearest. */
static uint32_t climb(void)
{
    uint32_t most = count();
    for (unsigned feature = 0; feature < M_FEATURE_COUNT; feature++) {
        for (unsigned at = 0; at < ROWS(awkward); at++) {
            const value kept = row[feature];
            memcpy(&row[feature], &awkward[at][feature], sizeof(value));
            const uint32_t tried = count();
            if (tried > most) {
                most = tried;
            } else {
                row[feature] = kept;
            }
        }
    }
    return most;
}

int main(void)
{
    uint32_t total = 0, most = 0;
    unsigned dearest = 0;
    SYSTICK[1] = 0xFFFFFF;
    SYSTICK[0] = 5;
    for (unsigned at = 0; at < ROWS(ordinary); at++) {
        memcpy(row, ordinary[at], sizeof row);
        const uint32_t tried = count();
        total += tried;
        if (tried > most) {
            most = tried;
            dearest = at;
        }
    }
    memcpy(row, ordinary[dearest], sizeof row);
    /* One feature's dearest value can depend on another's. */
    climb();
    printf("%lu %lu", (unsigned long)(total / ROWS(ordinary)), (unsigned long)climb());
    return 0;
}

/* Prints the time of one exported map and of three on the same axes. QEMU's clock counts instructions. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "one.h"
#include "three.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define POINTS 200

#ifdef ONE_MISSING
typedef int32_t value;
#define SCORE one_score_int
#define SCORE_OUTPUTS three_score_outputs_int
#else
typedef float value;
#define SCORE one_score
#define SCORE_OUTPUTS three_score_outputs
#endif

static value rows[POINTS][2];
static value scores[3];

/* The loop's own instructions are in both counts, so a run without calls is taken off. */
#define TICKS(call)                                                                                \
    ({                                                                                             \
        const uint32_t start = SYSTICK[2];                                                         \
        for (volatile int point = 0; point < POINTS; point++) {                                    \
            call;                                                                                  \
        }                                                                                          \
        (start - SYSTICK[2]) & 0xFFFFFF;                                                           \
    })

int main(void)
{
    for (int point = 0; point < POINTS; point++) {
        rows[point][0] = ONE_MIN_RPM + rand() % (int)(ONE_MAX_RPM - ONE_MIN_RPM);
        rows[point][1] = ONE_MIN_LOAD + rand() % (int)(ONE_MAX_LOAD - ONE_MIN_LOAD);
    }
    SYSTICK[1] = 0xFFFFFF;
    SYSTICK[2] = 0;
    SYSTICK[0] = 5;
    const uint32_t idle = TICKS((void)0);
    const uint32_t one = TICKS(SCORE(rows[point]));
    const uint32_t three = TICKS(SCORE_OUTPUTS(rows[point], scores));
    printf("%lu %lu", one - idle, three - idle);
    return 0;
}

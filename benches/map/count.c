/* Counts the instructions of an exported 16 x 12 map, and of plain bilinear interpolation. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "by_hand.h"
#include "map.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define POINTS 1000

typedef int32_t look_up(const int32_t *row);

static int32_t rows[POINTS][2];

static int32_t nothing(const int32_t *row)
{
    (void)row;
    return 0;
}

/* Under `-icount shift=8` an instruction takes 256 ns, and SysTick runs at 25 MHz. */
static __attribute__((noipa)) uint32_t instructions(look_up *function)
{
    const uint32_t start = SYSTICK[2];
    for (int point = 0; point < POINTS; point++) {
        function(rows[point]);
    }
    return (uint32_t)(((start - SYSTICK[2]) & 0xFFFFFFull) * 1000 / (25 * 256));
}

/* From the function's first instruction to its return. */
static unsigned per_row(look_up *function)
{
    return (instructions(function) - instructions(nothing) + POINTS / 2) / POINTS + 2;
}

int main(void)
{
    for (int point = 0; point < POINTS; point++) {
        int32_t *row = rows[point];
        row[0] = side[0] + rand() % (side[SIDE - 1] - side[0]);
        row[1] = top[0] + rand() % (top[TOP - 1] - top[0]);
        const int32_t exported = map_score_int(row) / MAP_SCORE_ONE;
        if (labs(exported - by_hand(row)) > 2) {
            return 1;
        }
    }
    SYSTICK[1] = 0xFFFFFF;
    SYSTICK[2] = 0;
    SYSTICK[0] = 5;
    printf("%u %u\n", per_row(map_score_int), per_row(by_hand));
    return 0;
}

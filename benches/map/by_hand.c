#include "by_hand.h"

/* `side`, `top` and `entries`, which `run` writes from the table. */
#include "table.inc"

/* The segment that holds `x`, and how far along it `x` lies, in units of 2^-15. */
static inline int locate(const int16_t *breakpoints, int count, int32_t x, int32_t *fraction)
{
    int low = 0;
    if (x <= breakpoints[0]) {
        *fraction = 0;
        return 0;
    }
    if (x >= breakpoints[count - 1]) {
        *fraction = 1 << 15;
        return count - 2;
    }
    if (HALVE) {
        for (int high = count - 1; high - low > 1;) {
            const int middle = (low + high) / 2;
            if (breakpoints[middle] <= x) {
                low = middle;
            } else {
                high = middle;
            }
        }
    } else {
        while (breakpoints[low + 1] <= x) {
            low++;
        }
    }
    *fraction = ((x - breakpoints[low]) << 15) / (breakpoints[low + 1] - breakpoints[low]);
    return low;
}

static inline int32_t mix(int32_t low, int32_t high, int32_t fraction)
{
    return low + (((high - low) * fraction) >> 15);
}

int32_t by_hand(const int32_t *row)
{
    int32_t down, across;
    const int i = locate(side, SIDE, row[0], &down);
    const int j = locate(top, TOP, row[1], &across);
    return mix(mix(entries[i][j], entries[i][j + 1], across),
               mix(entries[i + 1][j], entries[i + 1][j + 1], across), down);
}

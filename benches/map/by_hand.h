/* Bilinear interpolation in a map of 16-bit integers, as firmware usually has it. */
#include <stdint.h>

enum { SIDE = 16, TOP = 12 };

extern const int16_t side[SIDE], top[TOP];

/* It finds breakpoints by halving if HALVE is 1, and by scanning if it is 0. */
int32_t by_hand(const int32_t *row);

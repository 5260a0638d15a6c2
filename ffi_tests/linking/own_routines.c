/* Calls routines that Rust's archives define too. The link map must show libc's and libgcc's. */
#include <math.h>
#include <string.h>

#include <monolattice.h>

static volatile double half = 0.5;
static volatile float nine = 9;
static volatile uint64_t large = UINT64_C(1) << 40;
static volatile size_t length = 16;

int main(void) {
    uint8_t zeros[16], copy[16];
    mlat_model model;
    memset(zeros, 0, length);
    memcpy(copy, zeros, length);
    const bool sums_are_right = half < half + half && floorf(nine / 2) == 4 && large / length >> 36 == 1;
    return sums_are_right && mlat_model_load(&model, copy, length) == MLAT_ERR_NOT_A_MODEL ? 0 : 1;
}

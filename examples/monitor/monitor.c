/* Tells a machine's state and a battery's charge, with no floating point. `run` writes the headers. */
#include <stdio.h>

#include "battery.h"
#include "machine.h"

static int likeliest_state(void) {
    static const char *const names[MACHINE_OUTPUT_COUNT] = {
        [MACHINE_OUTPUT_DRY] = "dry",
        [MACHINE_OUTPUT_NORMAL] = "normal",
        [MACHINE_OUTPUT_UNBALANCED] = "unbalanced",
        [MACHINE_OUTPUT_WORN] = "worn",
    };
    const machine_int row[MACHINE_FEATURE_COUNT] = {
        [MACHINE_FEATURE_RPM] = 2400,
        [MACHINE_FEATURE_VIBRATION] = 300,
        [MACHINE_FEATURE_TEMPERATURE] = 610,
        [MACHINE_FEATURE_CURRENT] = 615,
    };
    machine_int chances[MACHINE_OUTPUT_COUNT];
    int likeliest = 0;

    machine_score_outputs_int(row, chances);
    for (int state = 0; state < MACHINE_OUTPUT_COUNT; state++) {
        printf("%s: %d%%\n", names[state], (int)(chances[state] / (MACHINE_SCORE_ONE / 100)));
        if (chances[state] > chances[likeliest]) likeliest = state;
    }
    return likeliest;
}

/* The charge counts in hundredths of a percent. Returns whether the warning level was found. */
static int show_battery(void) {
    const battery_int row[BATTERY_FEATURE_COUNT] = {
        [BATTERY_FEATURE_MILLIVOLTS] = 3750,
        [BATTERY_FEATURE_CELSIUS] = 250,
    };
    battery_slope slopes[BATTERY_FEATURE_COUNT];
    battery_int warning_level;

    const int charge = battery_score_int(row);
    battery_slopes_int(row, slopes);
    const int rise = battery_slope_times(&slopes[BATTERY_FEATURE_MILLIVOLTS], 10);
    printf("charge: %d.%02d%%, and %d.%02d%% more for 10 mV\n", charge / 100, charge % 100,
           rise / 100, rise % 100);

    if (battery_solve_int(row, BATTERY_FEATURE_MILLIVOLTS, 2000, &warning_level) != BATTERY_SOLVED) {
        return 0;
    }
    printf("20%% is reached at %d mV\n", (int)warning_level);
    return 1;
}

int main(void) {
    const int is_right = likeliest_state() == MACHINE_OUTPUT_WORN && show_battery();
    /* The self-tests compare this chip's results with the host's, bit for bit. */
    return !is_right || machine_self_test() || battery_self_test();
}

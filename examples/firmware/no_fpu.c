/* Scores with no floating point. pump_integer.h is from
 * `monolattice export --to c-array --scale temperature=10 --scale vibration=100 ...`. */
#include <stdio.h>

#include <monolattice.h>

#include "pump_integer.h"

int main(void) {
    const int32_t row[PUMP_FEATURE_COUNT] = {
        [PUMP_FEATURE_KIND] = PUMP_KIND_GEAR, [PUMP_FEATURE_HOURS] = 2600,
        [PUMP_FEATURE_LOAD] = 95,             [PUMP_FEATURE_TEMPERATURE] = 745,
        [PUMP_FEATURE_VIBRATION] = 380,       [PUMP_FEATURE_OIL_PRESSURE] = 225,
    };
    mlat_model model;
    int32_t risk;

    mlat_status status = mlat_model_load(&model, pump_bytes, PUMP_SIZE);
    if (status == MLAT_OK) status = mlat_model_score_int(&model, row, PUMP_FEATURE_COUNT, &risk);
    if (status != MLAT_OK) {
        puts(mlat_status_text(status));
        return 1;
    }
    printf("risk of failure: %d%%\n", (int)(risk / (PUMP_SCORE_ONE / 100)));
    return risk == (int32_t)(HOST_SCORE * PUMP_SCORE_ONE) ? 0 : 1;
}

/* Scores a model where it lies in flash. pump_model.h is from `monolattice export --to c-array`. */
#include <stdio.h>

#include <monolattice.h>

#include "pump_model.h"

int main(void) {
    const float row[PUMP_FEATURE_COUNT] = {
        [PUMP_FEATURE_KIND] = PUMP_KIND_GEAR, [PUMP_FEATURE_HOURS] = 2600,
        [PUMP_FEATURE_LOAD] = 95,             [PUMP_FEATURE_TEMPERATURE] = 74.5f,
        [PUMP_FEATURE_VIBRATION] = 3.8f,      [PUMP_FEATURE_OIL_PRESSURE] = 2.25f,
    };
    mlat_model model;
    float risk;

    mlat_status status = mlat_model_load(&model, pump_bytes, PUMP_SIZE);
    if (status == MLAT_OK) status = mlat_model_score(&model, row, PUMP_FEATURE_COUNT, &risk);
    if (status != MLAT_OK) {
        puts(mlat_status_text(status));
        return 1;
    }
    printf("risk of failure: %d%%\n", (int)(100 * risk));
    return risk == HOST_SCORE ? 0 : 1;
}

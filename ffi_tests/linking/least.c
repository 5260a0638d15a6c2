/* The least program that loads and scores, to measure what the library adds. */
#include <monolattice.h>

int main(int argc, char **argv) {
    float score = 0;
#if SCORES
    mlat_model model;
    if (mlat_model_load(&model, (const uint8_t *)argv[0], (size_t)argc) == MLAT_OK) {
        const float row[] = {1, 2};
        mlat_model_score(&model, row, 2, &score);
    }
#else
    (void)argc;
    (void)argv;
#endif
    return (int)score;
}

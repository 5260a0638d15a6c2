/* monolattice: scores monotone lattice models in place.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 *     mlat_model model;
 *     float score;
 *     mlat_status status = mlat_model_load(&model, bytes, len);
 *     if (status == MLAT_OK) status = mlat_model_score(&model, row, row_len, &score);
 *     if (status != MLAT_OK) puts(mlat_status_text(status));
 *
 * For every function:
 * - A pointer is NULL, which is refused, or points to as many items as its length says.
 *   Outputs do not overlap inputs, unless a function allows it.
 *   Strings are UTF-8 and end with a zero byte.
 * - Outputs are written only when the status is MLAT_OK.
 * - Nothing allocates, blocks or aborts. Threads and interrupt handlers may share a
 *   `const mlat_model`.
 * - The floating-point unit is in its default mode: round to nearest, no flush to zero.
 * - No row raises FE_INVALID, FE_DIVBYZERO or FE_OVERFLOW, so a program may trap those.
 *   NaN must then be quiet, as NAN is.
 */

#ifndef MONOLATTICE_H
#define MONOLATTICE_H

/* cbindgen writes this file from capi/src. Do not edit it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64) || defined(__aarch64__) || defined(_M_ARM64) || defined(__wasm32__)
#define MLAT_PRIVATE_WORDS 255
#else
#define MLAT_PRIVATE_WORDS (6 * sizeof(size_t) - 1)
#endif

// The missing value of an integer row, as NaN is of a float row.
#define MLAT_MISSING_INT (-2147483647 - 1)

// This header's release: major * 10000 + minor * 100 + patch.
#define MLAT_VERSION_NUMBER 100

// A loaded model: a view of the file's bytes, which must outlive it and stay unchanged.
//
// The caller owns it, may copy it with `=`, and has nothing to free. One that is all zeros is
// not loaded. It has this size in every build of the library. Its members are private.
typedef struct mlat_model {
  uint32_t private_mark;
  uint64_t private_view[MLAT_PRIVATE_WORDS];
} mlat_model;

// `MLAT_OK`, or one of the `MLAT_ERR_` codes. The numbers never change.
typedef int32_t mlat_status;

// Two hashes that a stripped file keeps too.
typedef struct mlat_identity {
  // Of everything that decides a score.
  uint64_t id;
  // Of the input type, each feature's name, categories and scale, in order, and the unit of an
  // integer result. Code that is right for one model is right for any with the same schema.
  uint64_t schema;
} mlat_identity;

// How a model reads one input: one of the `MLAT_INPUT_` constants.
typedef uint8_t mlat_input_status;

// Which reasons are wanted: one of the `MLAT_RANK_` constants.
typedef int32_t mlat_rank;

// One feature's part in a score.
typedef struct mlat_reason {
  // The feature's place in a row.
  uint32_t feature;
  // The raw score, less what it would be with this feature at the model's reference value.
  // It counts in `mlat_model_raw_unit`s.
  int32_t effect;
} mlat_reason;

// The two numbers behind a refusal to load. Both are 0 where there are none.
typedef struct mlat_mismatch {
  // The file's version, the length that was given, or how much the model has of something.
  size_t found;
  // The newest version that this library reads, the file's own length, or this build's limit.
  size_t expected;
} mlat_mismatch;

// How the outputs of a model belong together: one of the `MLAT_OUTPUTS_` constants.
typedef int32_t mlat_output_kind;

// A slope of an integer model: the result changes by `mantissa * 2^exponent` for each count of the
// feature. The mantissa has the slope's sign, and is 0 only for a slope of zero.
typedef struct mlat_slope {
  // The slope's sign and leading bits.
  int32_t mantissa;
  // The power of two that one unit of the mantissa is worth.
  int32_t exponent;
} mlat_slope;

// A known category, or a number within the trained range.
#define MLAT_INPUT_OK 0

// NaN, or `MLAT_MISSING_INT`.
#define MLAT_INPUT_MISSING 1

// One of the feature's special values.
#define MLAT_INPUT_SPECIAL 2

// Not the code of a category. It is scored as missing.
#define MLAT_INPUT_UNSEEN 3

// Below the trained range. It is scored as the lowest value of that range.
#define MLAT_INPUT_BELOW 4

// Above the trained range. It is scored as the highest value of that range.
#define MLAT_INPUT_ABOVE 5

// The model does not read this feature.
#define MLAT_INPUT_UNUSED 6

// Those that raise the raw score, the most first.
#define MLAT_RANK_RAISING 0

// Those that lower it, the most first.
#define MLAT_RANK_LOWERING 1

// Those that move it either way, the furthest first.
#define MLAT_RANK_LARGEST 2

// Each is a value of its own. A file of one output has this kind.
#define MLAT_OUTPUTS_TARGETS 0

// They are the probabilities of classes, and sum to one.
#define MLAT_OUTPUTS_CLASSES 1

// The same, for classes that have an order.
#define MLAT_OUTPUTS_ORDERED_CLASSES 2

// Success.
#define MLAT_OK 0

// A pointer is NULL.
#define MLAT_ERR_NULL 1

// No model has been loaded into this `mlat_model`.
#define MLAT_ERR_NOT_LOADED 2

// `row_len` is not the model's number of features.
#define MLAT_ERR_ROW_LEN 3

// That many rows cannot fit in memory.
#define MLAT_ERR_ROW_COUNT 4

// Floats were given to an integer model, or integers to a float model.
#define MLAT_ERR_INPUT_TYPE 5

// An argument has none of the values that it may have.
#define MLAT_ERR_ARGUMENT 6

// The model has no such feature, category or output.
#define MLAT_ERR_NOT_FOUND 7

// The file leaves out what was asked for, as a stripped file does its names.
#define MLAT_ERR_NOT_STORED 8

// This build or this CPU lacks the back end.
#define MLAT_ERR_BACKEND 9

// One value was asked of a model of several outputs.
#define MLAT_ERR_SEVERAL_OUTPUTS 10

// `output_count` is not the model's number of outputs.
#define MLAT_ERR_OUTPUT_COUNT 11

// No value within the feature's knots reaches the wanted score.
#define MLAT_ERR_OUT_OF_REACH 12

// The feature is categorical or is not read, or the score is the probability of an unordered class.
#define MLAT_ERR_NO_INVERSE 13

// The bytes do not start as a model file does.
#define MLAT_ERR_NOT_A_MODEL 20

// The file's format is not one that this library reads.
#define MLAT_ERR_VERSION 21

// The file is cut short.
#define MLAT_ERR_TRUNCATED 22

// Bytes follow the file; `mlat_model_load_prefix` allows that.
#define MLAT_ERR_TRAILING_BYTES 23

// The file is damaged.
#define MLAT_ERR_CHECKSUM 24

// The checksum is right, but the contents break the format's rules.
#define MLAT_ERR_MALFORMED 25

// The file uses an extension of its format that only a newer library knows.
#define MLAT_ERR_EXTENSION 26

// The model has more features than this build takes.
#define MLAT_ERR_TOO_MANY_FEATURES 40

// The model has more calibrators than this build takes.
#define MLAT_ERR_TOO_MANY_CALIBRATORS 41

// The model has more knots or categories in one calibrator than this build takes.
#define MLAT_ERR_TOO_MANY_KNOTS 42

// The model has more axes in one lattice than this build takes.
#define MLAT_ERR_TOO_MANY_AXES 43

// The model has more vertices in one lattice than this build takes.
#define MLAT_ERR_TOO_MANY_VERTICES 44

// The model has more bytes than this build takes.
#define MLAT_ERR_TOO_MANY_BYTES 45

// The model needs the build feature `precision-16`.
#define MLAT_ERR_NEEDS_PRECISION_16 60

// The model needs the build feature `precision-32`.
#define MLAT_ERR_NEEDS_PRECISION_32 61

// The model needs the build feature `multilinear`.
#define MLAT_ERR_NEEDS_MULTILINEAR 62

// The model needs the build feature `simplex`.
#define MLAT_ERR_NEEDS_SIMPLEX 63

// The model needs the build feature `float-input`.
#define MLAT_ERR_NEEDS_FLOAT_INPUT 64

// The model needs the build feature `integer-input`.
#define MLAT_ERR_NEEDS_INTEGER_INPUT 65

// The model needs the build feature `links`.
#define MLAT_ERR_NEEDS_LINKS 66

// The model needs the build feature `output-calibrator`.
#define MLAT_ERR_NEEDS_OUTPUT_CALIBRATOR 67

// The model needs the build feature `outputs`.
#define MLAT_ERR_NEEDS_OUTPUTS 68

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The back end that scores float rows: "scalar", "avx2", "avx512", "neon" or "simd128".
//
// Loading picks the fastest that the CPU has. NULL if no model is loaded.
const char *mlat_model_backend(const struct mlat_model *model);

// Makes a model use the back end with this name. Its scores do not change.
//
// It writes to `*model`, so no other thread may be using that.
mlat_status mlat_model_set_backend(struct mlat_model *model, const char *name);

// The number of values in a row, or 0 if no model is loaded.
size_t mlat_model_feature_count(const struct mlat_model *model);

// The length of the model's file, without anything that followed it, or 0 if no model is loaded.
size_t mlat_model_file_size(const struct mlat_model *model);

// Whether a model is loaded that takes integer rows, through the `_int` functions.
bool mlat_model_takes_integers(const struct mlat_model *model);

// The power of two that one unit of `mlat_model_score_int` is worth, or 0 if no model is loaded.
//
// Several targets each have their own, so it is `MLAT_MISSING_INT` for them: ask each view.
int32_t mlat_model_score_exponent(const struct mlat_model *model);

// What one unit of a reason's effect or of an integer raw score is worth, or 0 if no model is loaded.
//
// Several targets each have their own, so it is NaN for them: ask each view.
float mlat_model_raw_unit(const struct mlat_model *model);

// The model's ID and the hash of its input schema.
mlat_status mlat_model_identity(const struct mlat_model *model, struct mlat_identity *identity_out);

// A feature's name, inside the model's bytes. NULL if there is none, as in a stripped file.
const char *mlat_model_feature_name(const struct mlat_model *model, size_t feature);

// The label of a feature's category, inside the model's bytes. NULL if there is none.
//
// Codes count from 0, so the first NULL ends the list.
const char *mlat_model_category_name(const struct mlat_model *model, size_t feature, size_t code);

// The place in a row of the feature with exactly this name.
//
// It searches the names one by one, so look each up once. A stripped file gives `MLAT_ERR_NOT_STORED`.
mlat_status mlat_model_feature_index(const struct mlat_model *model,
                                     const char *name,
                                     size_t *feature_out);

// The value that a row holds for the category with this label.
//
// A label that is not spelt exactly as any category takes the first that differs from it only in
// ASCII case, in ASCII white space around either, or as `7.0` does from `7`. `monolattice score` does
// the same. Any other label gives `MLAT_ERR_NOT_FOUND`: put a missing value in the row.
mlat_status mlat_model_category_code(const struct mlat_model *model,
                                     size_t feature,
                                     const char *label,
                                     size_t *code_out);

// Tells which inputs of a row are missing, unseen or outside the trained range.
//
// `statuses_out` has room for `row_len` statuses.
mlat_status mlat_model_check_row(const struct mlat_model *model,
                                 const float *row,
                                 size_t row_len,
                                 mlat_input_status *statuses_out);

// As `mlat_model_check_row`, for an integer row.
mlat_status mlat_model_check_row_int(const struct mlat_model *model,
                                     const int32_t *row,
                                     size_t row_len,
                                     mlat_input_status *statuses_out);

// Writes up to `capacity` of a row's top reasons to `reasons_out`, and their number to `*count_out`.
//
// Ties go to the earlier feature. It takes about one score for each feature. A file without a
// reference row gives `MLAT_ERR_NOT_STORED`.
mlat_status mlat_model_reasons(const struct mlat_model *model,
                               const float *row,
                               size_t row_len,
                               mlat_rank rank,
                               struct mlat_reason *reasons_out,
                               size_t capacity,
                               size_t *count_out);

// As `mlat_model_reasons`, for an integer row.
mlat_status mlat_model_reasons_int(const struct mlat_model *model,
                                   const int32_t *row,
                                   size_t row_len,
                                   mlat_rank rank,
                                   struct mlat_reason *reasons_out,
                                   size_t capacity,
                                   size_t *count_out);

// Checks the model file in `bytes`, which may lie at any address, and makes `*model` a view of it.
//
// Nothing is copied. On failure `*model` is untouched, so a model that it held is still usable.
//
// On a Cortex-M3 or later, reading a model takes unaligned loads, however it is aligned. If
// `CCR.UNALIGN_TRP` is set, or the model lies in Device memory, build the library with
// `-mno-unaligned-access`, as docs/building.md shows.
mlat_status mlat_model_load(struct mlat_model *model, const uint8_t *bytes, size_t len);

// As `mlat_model_load`, but anything may follow the file, as in a padded page of flash.
mlat_status mlat_model_load_prefix(struct mlat_model *model, const uint8_t *bytes, size_t len);

// The numbers behind the status that `mlat_model_load` gives for these bytes.
//
// For `MLAT_ERR_VERSION`, say, they are the file's version and the newest that this library reads.
struct mlat_mismatch mlat_file_mismatch(const uint8_t *bytes, size_t len);

// The number of outputs, from 1 to 255, or 0 if no model is loaded. A view has one.
size_t mlat_model_output_count(const struct mlat_model *model);

// How the outputs of the model's file belong together, or 0 if no model is loaded.
mlat_output_kind mlat_model_output_kind(const struct mlat_model *model);

// The name of a target or the label of a class, inside the model's bytes.
//
// NULL if there is none, as in a stripped file or a file of one output.
const char *mlat_model_output_name(const struct mlat_model *model, size_t output);

// Makes `*view_out` a view of one output, which is a model of its own. It may be `model` itself.
//
// Its score is the target's value, the class's probability, or the chance of that ordered class or
// a later one. It needs the file's bytes, but not `*model`.
mlat_status mlat_model_output(const struct mlat_model *model,
                              size_t output,
                              struct mlat_model *view_out);

// Writes the score of each output for one row: a target's value, or a class's probability.
//
// `output_count` must be the model's number of outputs, which may be 1.
mlat_status mlat_model_score_outputs(const struct mlat_model *model,
                                     const float *row,
                                     size_t row_len,
                                     float *scores_out,
                                     size_t output_count);

// As `mlat_model_score_outputs`, for an integer row and with no floating point.
//
// A probability counts in units of 2^-30. A target counts in the `mlat_model_score_exponent` of
// its own view.
mlat_status mlat_model_score_outputs_int(const struct mlat_model *model,
                                         const int32_t *row,
                                         size_t row_len,
                                         int32_t *scores_out,
                                         size_t output_count);

// Scores `row_count` rows that lie one after another, with the bits of `mlat_model_score_outputs`.
//
// `scores_out` has room for `row_count * output_count` scores, and gets the outputs of one row after
// another. With no rows, both arrays may be NULL.
mlat_status mlat_model_score_outputs_batch(const struct mlat_model *model,
                                           const float *rows,
                                           size_t row_count,
                                           size_t row_len,
                                           float *scores_out,
                                           size_t output_count);

// Scores one row. `row` holds `row_len` values in the model's order, a category as its code.
//
// NaN, and a number that is no category's code, count as missing. A model of several outputs gives
// `MLAT_ERR_SEVERAL_OUTPUTS`, here and wherever one output is meant.
mlat_status mlat_model_score(const struct mlat_model *model,
                             const float *row,
                             size_t row_len,
                             float *score_out);

// Scores `row_count` rows that lie one after another, with the bits of `mlat_model_score`.
//
// `scores_out` has room for `row_count` scores. With no rows, both arrays may be NULL.
mlat_status mlat_model_score_batch(const struct mlat_model *model,
                                   const float *rows,
                                   size_t row_count,
                                   size_t row_len,
                                   float *scores_out);

// The sum of a row's terms, before the output calibrator and the link: for a classifier, log-odds.
mlat_status mlat_model_raw_score(const struct mlat_model *model,
                                 const float *row,
                                 size_t row_len,
                                 float *raw_out);

// Scores one row of a model that was exported for integer input, with no floating point.
//
// The score is `*score_out` times two to the power of `mlat_model_score_exponent`.
mlat_status mlat_model_score_int(const struct mlat_model *model,
                                 const int32_t *row,
                                 size_t row_len,
                                 int32_t *score_out);

// The raw score of an integer row, counted in `mlat_model_raw_unit`s.
mlat_status mlat_model_raw_score_int(const struct mlat_model *model,
                                     const int32_t *row,
                                     size_t row_len,
                                     int32_t *raw_out);

// Writes the change of the score per unit of each feature. `slopes_out` has room for `row_len` slopes.
//
// Where the score bends, a slope is the one that holds as its feature rises. At the feature's last
// knot, it is the one that holds just below. It is 0 beyond the knots, and for a category, a special
// value or a missing value.
mlat_status mlat_model_slopes(const struct mlat_model *model,
                              const float *row,
                              size_t row_len,
                              float *slopes_out);

// As `mlat_model_slopes`, for the result of `mlat_model_score_int` and with no floating point.
mlat_status mlat_model_slopes_int(const struct mlat_model *model,
                                  const int32_t *row,
                                  size_t row_len,
                                  struct mlat_slope *slopes_out);

// The change of an integer result over `step` counts at this slope, rounded, and limited to
// `INT32_MAX` either way. A step of 65536 gives the slope with 16 fraction bits.
int32_t mlat_slope_times(struct mlat_slope slope, int32_t step);

// The least value of a feature, within its knots, at which the score reaches `wanted`.
//
// If the score is higher at the last knot than at the first, it reaches `wanted` by being at least
// that, and otherwise by being at most that. If no value does, the status is `MLAT_ERR_OUT_OF_REACH`.
// The caller vouches that the feature is monotone. Special values are skipped, and the row's own
// value of the feature is ignored. It takes at most 34 scores.
//
// A feature past the row's end gives `MLAT_ERR_NOT_FOUND`, and a missing `wanted` `MLAT_ERR_ARGUMENT`.
// A categorical or unread feature, and a view of an unordered class, give `MLAT_ERR_NO_INVERSE`.
mlat_status mlat_model_solve(const struct mlat_model *model,
                             const float *row,
                             size_t row_len,
                             size_t feature,
                             float wanted,
                             float *value_out);

// As `mlat_model_solve`, for a result of `mlat_model_score_int` and with no floating point.
mlat_status mlat_model_solve_int(const struct mlat_model *model,
                                 const int32_t *row,
                                 size_t row_len,
                                 size_t feature,
                                 int32_t wanted,
                                 int32_t *value_out);

// What a status means, in English. Never NULL.
const char *mlat_status_text(mlat_status status);

// The linked library's release, such as "0.1.0".
const char *mlat_version(void);

// The linked library's `MLAT_VERSION_NUMBER`.
uint32_t mlat_version_number(void);

// The newest version of the file format that the linked library reads.
uint32_t mlat_format_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MONOLATTICE_H */

{% set type = name ~ "_int" if is_integer else "float" %}
{% set suffix = "_int" if is_integer else "" %}
#ifndef PREFIX_H
#define PREFIX_H

{% if size %}
#include <stdint.h>

/* Compare these with a loaded model's, to know that it is this one, or that it takes these rows
 * and gives its result in this unit. */
#define PREFIX_ID UINT64_C(0x{{ id }})
#define PREFIX_SCHEMA UINT64_C(0x{{ schema }})

{% else %}
/* The model's ID, and a hash of what its rows and its result mean. A program that spells out any
 * scale or code can check the hash with #if, or its low half if the compiler has no 64-bit type. */
#define PREFIX_ID 0x{{ id }}ULL
#define PREFIX_SCHEMA 0x{{ schema }}ULL
#define PREFIX_SCHEMA_LOW 0x{{ schema[8:] }}UL

{% endif %}
{% if is_integer and not size %}
#if (defined(__STDC_VERSION__) && (__STDC_VERSION__ >= 199901L)) || defined(__GNUC__) || defined(_MSC_VER)
#include <stdint.h>
typedef int32_t prefix_int;
#else
#include <limits.h>
#if INT_MAX >= 2147483647
typedef int prefix_int;
#else
typedef long prefix_int;
#endif
#endif

{% endif %}
/* The place of each feature in a row. */
enum prefix_feature {
{% for feature in features %}
    {{ feature.constant }} = {{ loop.index0 }}, /* {{ feature.about }} */
{% endfor %}
    PREFIX_FEATURE_COUNT = {{ features|length }}
};

{% if outputs %}
/* The place of each {{ "target" if kind == "targets" else "class" }} among the scores. */
enum prefix_output {
{% for output in outputs %}
    {{ output.constant }} = {{ loop.index0 }}, /* {{ output.about }} */
{% endfor %}
    PREFIX_OUTPUT_COUNT = {{ outputs|length }}
};

{% endif %}
{% for feature in features if feature.categories %}
/* What a row holds at {{ feature.constant }}. Any other value counts as missing. */
enum {
{% for constant, label in feature.categories %}
    {{ constant }} = {{ loop.index0 }}{{ "" if loop.last else "," }} /* {{ label }} */
{% endfor %}
};

{% endfor %}
{% if ends %}
/* The first and last knots of each number, as a row holds them. The score is flat beyond them. */
{% for constant, value in ends %}
#define {{ constant }} {{ "(" ~ value ~ ")" if value[0] == "-" else value }}
{% endfor %}

{% endif %}
{% if is_integer %}
/* A row holds each number times its scale, rounded to the nearest integer. */
{% for feature in features if feature.scale %}
#define {{ feature.scale[0] }} {{ feature.scale[1] }}
{% endfor %}
#define PREFIX_MISSING (-2147483647 - 1)

{% if result_exponents %}
/* The score is the result times two to this power. */
{% for constant, exponent in result_exponents %}
#define {{ constant }} ({{ exponent }})
{% endfor %}
{% endif %}
{% if score_ones %}
/* The result that stands for a score of 1. */
{% for constant, one in score_ones %}
#define {{ constant }} {{ one }}
{% endfor %}
{% endif %}

{% endif %}
{% if size %}
/* The stripped model file, for mlat_model_load(&model, prefix_bytes, PREFIX_SIZE). */
#define PREFIX_SIZE {{ size }}u

{% endif %}
{% if array %}
{{ array }}
{% else %}
#ifdef __cplusplus
extern "C" {
#endif

{% if size %}
extern const uint8_t prefix_bytes[PREFIX_SIZE];
{% else %}
/* Scores a row of PREFIX_FEATURE_COUNT values; {% if is_integer %}PREFIX_MISSING{% else %}NaN{% endif %} is a missing one.
{% if outputs %}
 * It writes PREFIX_OUTPUT_COUNT {{ "scores" if kind == "targets" else "probabilities" }}.
{% endif %}
 * It keeps no state, so threads and interrupt handlers may call it. */
{% if outputs %}
void prefix_score_outputs{{ suffix }}(const {{ type }} *row, {{ type }} *scores);
{% else %}
{{ type }} prefix_score{{ suffix }}(const {{ type }} *row);
{% endif %}
{% if kind == "ordered_classes" %}

/* Writes the chance of each class or a later one instead. These follow the declared directions. */
void prefix_score_or_later{{ suffix }}(const {{ type }} *row, {{ type }} *chances);
{% endif %}
{% endif %}
{% set score = "the score" if not outputs else "an output's " ~ ("chance of it or later" if kind == "ordered_classes" else "score") %}
{% if has_slopes %}
{% if is_integer %}

/* The result changes by mantissa * 2^exponent for each count of a feature. */
typedef struct {
    prefix_int mantissa;
    prefix_int exponent;
} prefix_slope;

/* The change of the result over `step` counts at a slope, rounded, and limited to 31 bits. */
prefix_int prefix_slope_times(const prefix_slope *slope, prefix_int step);
{% endif %}

/* Writes the change of {{ score }} per unit of each feature. Where the score bends,
 * a slope is the one that holds as its feature rises, and at the last knot the one just below. It is
 * 0 beyond the knots, and for a category, a special value or a missing value. */
void prefix_slopes{{ suffix }}(const {{ type }} *row, {{ "int output, " if outputs }}{{ name ~ "_slope" if is_integer else "float" }} *slopes);
{% endif %}
{% if has_solve %}

enum {
    PREFIX_SOLVED = 0,
    PREFIX_OUT_OF_REACH = 1, /* The last knot comes closest. */
    PREFIX_NO_INVERSE = 2 /* `wanted` is missing, or the feature is not a number that the score reads. */
};

/* Finds the least value of a monotone feature, within its knots, at which {{ score }}
 * reaches `wanted`: from below if it is higher at the last knot, and else from above. Special values
 * are skipped. It returns one of the constants above, and writes `*value` only for PREFIX_SOLVED. */
int prefix_solve{{ suffix }}(const {{ type }} *row, {{ "int output, " if outputs }}int feature, {{ type }} wanted, {{ type }} *value);
{% endif %}
{% if test_rows %}

/* Scores known rows, and returns how many results differ from the library's in any bit. */
int prefix_self_test(void);
{% endif %}

#ifdef __cplusplus
}
#endif
{% endif %}

#endif /* PREFIX_H */

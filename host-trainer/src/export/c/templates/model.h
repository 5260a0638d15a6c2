#ifndef PREFIX_H
#define PREFIX_H

{% if size %}
#include <stdint.h>

/* Compare these with a loaded model's, to know that it is this one, or that it takes these rows. */
#define PREFIX_ID UINT64_C(0x{{ id }})
#define PREFIX_SCHEMA UINT64_C(0x{{ schema }})

{% elif is_integer %}
#if (defined(__STDC_VERSION__) && (__STDC_VERSION__ >= 199901L)) || defined(__GNUC__) || defined(_MSC_VER)
#include <stdint.h>
typedef int32_t prefix_int;
#else
#include <limits.h>
#if INT_MAX > 32767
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

{% for feature in features if feature.categories %}
/* What a row holds at {{ feature.constant }}. Any other value counts as missing. */
enum {
{% for constant, label in feature.categories %}
    {{ constant }} = {{ loop.index0 }}{{ "" if loop.last else "," }} /* {{ label }} */
{% endfor %}
};

{% endfor %}
{% if is_integer %}
/* A row holds each number times its scale, rounded to the nearest integer. */
{% for feature in features if feature.scale %}
#define {{ feature.scale[0] }} {{ feature.scale[1] }}
{% endfor %}
#define PREFIX_MISSING (-2147483647 - 1)

/* The score is the result times two to this power. */
#define PREFIX_SCORE_EXPONENT ({{ score_exponent }})
{% if score_one %}
/* The result that stands for a score of 1. */
#define PREFIX_SCORE_ONE {{ score_one }}L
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
 * It keeps no state, so threads and interrupt handlers may call it. */
{% if is_integer %}
prefix_int prefix_score_int(const prefix_int *row);
{% else %}
float prefix_score(const float *row);
{% endif %}
{% endif %}
{% if has_self_test %}

/* Scores known rows, and returns how many differ from the library's result in any bit. */
int prefix_self_test(void);
{% endif %}

#ifdef __cplusplus
}
#endif
{% endif %}

#endif /* PREFIX_H */

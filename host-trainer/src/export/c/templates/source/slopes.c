{% if has_slopes %}
{% set output = "(" ~ name ~ "_index)output, " if is_joint else "" %}

void prefix_slopes{{ suffix }}(const {{ value }} *row, {{ "int output, " if is_joint }}{{ name ~ "_slope" if is_integer else "float" }} *slopes)
{
    prefix_motion motions[{{ calibrators }}];
    prefix_real effects[PREFIX_FEATURE_COUNT];
    volatile signed char signs[PREFIX_FEATURE_COUNT]; /* Or else filling them may call memset. */
    prefix_real gains[{{ 2 if curve else 1 }}];
    prefix_exact raw;
    prefix_index feature;
    for (feature = 0u; feature < (prefix_index)PREFIX_FEATURE_COUNT; feature++) {
        effects[feature].mantissa = 0;
        effects[feature].exponent = 0;
        signs[feature] = 1;
    }
    raw.high = 0u;
    raw.low = 0u;
{% if is_joint %}
    prefix_set(&gains[0], 0u, 1, 0);
{% if kind == "ordered_classes" %}
    /* The first class or a later one is certain. */
{% endif %}
    if ((output {{ ">" if kind == "ordered_classes" else ">=" }} 0) && (output < (int)PREFIX_OUTPUT_COUNT)) {
{% endif %}
{% filter indent(4 if is_joint else 0, true) %}
    prefix_set_in_motion(row, motions, signs);
    prefix_pull({{ output }}motions, &raw);
{% if kind == "classes" %}
    prefix_compete({{ output }}motions, &raw, effects, &gains[0]);
{% else %}
    prefix_gather(motions, effects);
    prefix_gain({{ output }}&raw, {{ "1, " if curve }}&gains[0]);
{% if curve %}
    prefix_gain({{ output }}&raw, 0, &gains[1]);
{% endif %}
{% endif %}
{% endfilter %}

{% if is_joint %}
    }
{% endif %}
    for (feature = 0u; feature < (prefix_index)PREFIX_FEATURE_COUNT; feature++) {
        prefix_real *const effect = &effects[feature];
        const prefix_i32 sign = signs[feature];
        prefix_multiply(effect, &gains[{{ "(effect->mantissa < 0) ? 1 : 0" if curve else "0" }}]);
        effect->mantissa *= sign;
{% if is_integer %}
        slopes[feature].mantissa = effect->mantissa;
        slopes[feature].exponent = effect->exponent;
{% else %}
        slopes[feature] = prefix_to_float(effect);
{% endif %}
    }
}
{% if is_integer %}

prefix_int prefix_slope_times(const prefix_slope *slope, prefix_int step)
{
    /* Further out, every product is 0 or at the limit. */
    const prefix_int exponent = (slope->exponent < -64) ? -64 : ((slope->exponent > 64) ? 64 : slope->exponent);
    prefix_real product;
    prefix_real factor;
    prefix_set_signed(&product, slope->mantissa, (int)exponent);
    prefix_set_signed(&factor, step, 0);
    prefix_multiply(&product, &factor);
    return prefix_round(&product);
}
{% endif %}
{% endif %}

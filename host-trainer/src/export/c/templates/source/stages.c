{% if curve %}

{% set first, end = ["first", "end"] if is_joint else ["0u", curve|length ~ "u"] %}
/* The output calibrator{{ " whose points lie from `first` to before `end`" if is_joint }}. */
static prefix_i32 prefix_follow_curve(prefix_i32 sum{{ ", " ~ name ~ "_index first, " ~ name ~ "_index end" if is_joint }})
{
    prefix_index above = {{ first }};
    prefix_index below = {{ first }};
    prefix_u32 output;
{% if is_fast %}
    prefix_index left = {{ "end - first" if is_joint else end }};
    while (left > 1u) {
        const prefix_index half = left / 2u;
        if ({{ read("curve_knots", name ~ "_curve_knots[below + half]") }} <= sum) {
            below += half;
        }
        left -= half;
    }
    if ({{ read("curve_knots", name ~ "_curve_knots[below]") }} <= sum) {
        above = below + 1u;
    }
{% else %}
    while ((above < {{ end }}) && ({{ read("curve_knots", name ~ "_curve_knots[above]") }} <= sum)) {
        below = above;
        above++;
    }
{% endif %}
    output = {{ read("curve_outputs", name ~ "_curve_outputs[below]") }};
    if ((above > {{ first }}) && (above < {{ end }})) {
        const prefix_u32 low = (prefix_u32){{ read("curve_knots", name ~ "_curve_knots[below]") }};
        const prefix_u32 high = (prefix_u32){{ read("curve_knots", name ~ "_curve_knots[above]") }};
        output = prefix_blend(output, {{ read("curve_outputs", name ~ "_curve_outputs[above]") }},
{% if divides_curve %}
            (((prefix_u32)sum - low) << {{ bits }}u) / (high - low));
{% else %}
            prefix_divide((prefix_u32)sum - low, high - low, {{ bits }}u));
{% endif %}
    }
    return (prefix_i32)output{{ plus(heads[0].output_bias) if not is_joint }};
}
{% endif %}
{% if has_link %}

{% if link_bits %}
/* 2^(value / 2^{{ link_bits }}) as 2^whole * (1 + result / 2^30). */
static prefix_u32 prefix_exp2(prefix_i32 value, prefix_i32 *whole)
{
{% if link_bits < 25 %}
{% set limit = 126 * 2 ** link_bits %}
    const prefix_i32 bounded = (value < -{{ limit }}) ? -{{ limit }} : ((value > {{ limit }}) ? {{ limit }} : value);
{% endif %}
    const prefix_u32 raised = (prefix_u32){{ "bounded" if link_bits < 25 else "value" }} + 0x80000000u;
    const prefix_u32 steps = raised >> {{ link_bits }}u;
    const prefix_u32 fraction = (raised & {{ 2 ** link_bits - 1 }}u) << {{ 31 - link_bits }}u;
{% else %}
/* 2^(value / 2^bits) as 2^whole * (1 + result / 2^30). */
static prefix_u32 prefix_exp2(prefix_i32 value, prefix_index bits, prefix_i32 *whole)
{
    const prefix_u32 most = (bits < 25u) ? ((prefix_u32)126u << bits) : 0x7FFFFFFFu;
    const prefix_i32 limit = (prefix_i32)most;
    const prefix_i32 bounded = (value < -limit) ? -limit : ((value > limit) ? limit : value);
    const prefix_u32 raised = (prefix_u32)bounded + 0x80000000u;
    const prefix_u32 steps = raised >> bits;
    const prefix_u32 steps_at_zero = 0x80000000u >> bits;
    const prefix_u32 fraction = (raised << (32u - bits)) >> 1u;
{% endif %}
    prefix_u32 result = 0u;
    prefix_index term;
    for (term = 0u; term < 5u; term++) {
        const prefix_u32 factor = result + PREFIX_READ(prefix_exp2_terms[term]);
{% if bits > 15 %}
        result = prefix_blend(0u, factor, fraction);
{% else %}
{% if is_fast %}
#ifdef PREFIX_QUICK
        const uint64_t product = (uint64_t)factor * (fraction << 1u);
        result = (prefix_u32)(product >> 32u) + ((prefix_u32)product >> 31u);
#else
{% endif %}
        /* factor * fraction / 2^31, correctly rounded, from 16-bit halves. */
        const prefix_u32 middle = ((factor >> 16u) * (fraction & 0xFFFFu)) + ((factor & 0xFFFFu) * (fraction >> 16u))
            + (((factor & 0xFFFFu) * (fraction & 0xFFFFu)) >> 16u);
        result = (((factor >> 16u) * (fraction >> 16u)) << 1u) + ((middle + 0x4000u) >> 15u);
{% if is_fast %}
#endif
{% endif %}
{% endif %}
    }
    *whole = (prefix_i32)steps - {{ 2 ** (31 - link_bits) if link_bits else "(" ~ name ~ "_i32)steps_at_zero" }};
    return result;
}
{% endif %}
{# The body of a function that turns `value`, the output calibrator's result, into an output's score. #}
{% macro apply_link(head) %}
{% set link = head.link %}
{% set unit_bits = "" if link_bits else ", " ~ (head.output_exponent|abs) ~ "u" %}
{% if link == "Identity" and is_integer %}
    return value;
{% elif link == "Identity" and head.output_exponent == 0 %}
    const prefix_rounded units = (float)value;
    return units;
{% elif link == "Identity" %}
    const prefix_rounded units = (float)value;
    const prefix_rounded unit = {{ powers[head.output_exponent|string] }};
    return units * unit;
{% elif is_float %}
    prefix_i32 whole;
    const prefix_u32 mantissa = prefix_exp2({{ "-" if link == "Logistic" }}value{{ unit_bits }}, &whole);
    prefix_float_bits power;
{% if link == "Logistic" %}
    prefix_rounded total;
    prefix_rounded probability;
{% endif %}
    power.bits = (((prefix_u32)whole + 127u) << 23u) + (mantissa >> 7u);
{% if link == "Logistic" %}
    total = 1.0f + power.number;
    probability = 1.0f / total;
    return probability;
{% else %}
    return power.number;
{% endif %}
{% else %}
    prefix_i32 whole;
    const prefix_u32 mantissa = prefix_exp2({{ "(value < 0) ? value : -value" if link == "Logistic" else "value" }}{{ unit_bits }}, &whole);
    const prefix_i32 shift = {% if head.score_exponent == -30 %}-whole{% else %}{{ 30 + head.score_exponent }} - whole{% endif %};
    const prefix_u32 power = ((prefix_u32)shift < 32u) ? ((0x40000000u + mantissa) >> (prefix_u32)shift) : 0u;
{% if link == "Logistic" %}
    /* The lesser of p and 1 - p. */
    const prefix_i32 lesser = (prefix_i32)prefix_divide(power, 0x40000000u + power, 30u);
    return (value < 0) ? lesser : (0x40000000 - lesser);
{% else %}
    return (shift < 0) ? 0x7FFFFFFF : (prefix_i32)power;
{% endif %}
{% endif %}
{% endmacro %}

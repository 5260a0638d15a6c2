{% if has_slopes %}
{% macro head(field) %}{{ get("heads", head_records, field, index="output") }}{% endmacro %}
{% macro exponent(field) %}
{%- if field in head_records.constants %}{{ head_records.constants[field] - exponent_offset }}
{%- else %}(int){{ head(field) }} - {{ exponent_offset }}{% endif %}
{%- endmacro %}
{% if has_link %}

/* Sets a real to 2 to its own power, limited to 2^-126 and 2^126. Returns 1 if it was limited. */
static int prefix_raise(prefix_real *real)
{
    prefix_i32 fixed;
    prefix_u32 raised;
    prefix_i32 mantissa = 0;
    prefix_index term;
    int is_limited = 0;
    prefix_set_signed(real, real->mantissa, real->exponent + 24);
    fixed = prefix_round(real);
    if (prefix_magnitude(fixed) > 0x7E000000u) {
        fixed = prefix_signed(0x7E000000u, fixed);
        is_limited = 1;
    }
    raised = (prefix_u32)fixed + 0x80000000u;
    for (term = 0u; term < 5u; term++) {
        mantissa = prefix_portion(mantissa + (prefix_i32)PREFIX_READ(prefix_exp2_terms[term]), (raised & 0xFFFFFFu) << 7u);
    }
    raised >>= 24u;
    prefix_set_signed(real, 0x40000000 + mantissa, (int)raised - 158);
    return is_limited;
}
{% endif %}
{% if "Logistic" in links %}

/* How fast the chance 1 / (1 + odds) falls as the odds against it grow, times ln 2. */
static void prefix_chance_gain(prefix_real *gain, const prefix_real *against)
{
    prefix_real total;
    prefix_set(&total, 1u, 1, 0);
    prefix_add(&total, against);
    prefix_multiply(&total, &total);
    prefix_set(gain, 744261118u, 1, -30);
    prefix_divide_by(gain, &total);
}
{% endif %}
{% if kind == "classes" %}

/* Gathers how a class gains on each other class, weighted by that one's odds against it. `gain`
 * turns the sum into the change of its probability. */
static void prefix_compete(prefix_index output, prefix_motion *motions, const prefix_exact *raw, prefix_real *effects,
    prefix_real *gain)
{
    prefix_real against;
    prefix_exact lead;
    prefix_index rival;
    prefix_set(&against, 0u, 1, 0);
    /* The class's own weight is known only at the end. */
    prefix_gather(motions, &against, effects);
    for (rival = 0u; rival < {{ sums }}u; rival++) {
        lead.high = (raw->low != 0u) ? ~raw->high : (0u - raw->high);
        lead.low = 0u - raw->low;
        if (rival != output) {
            prefix_real odds;
            prefix_pull(rival, motions, &lead);
            prefix_set_exact(&odds, &lead, {{ exponent("unit") }});
            (void)prefix_raise(&odds);
            prefix_add(&against, &odds);
            odds.mantissa = -odds.mantissa;
            prefix_gather(motions, &odds, effects);
        }
    }
    prefix_pull(output, motions, &lead);
    prefix_gather(motions, &against, effects);
    prefix_chance_gain(gain, &against);
    gain->exponent += {{ exponent("scale") }};
}
{% else %}
{% if curve %}

/* Sets `slope` to that of the output calibrator, as the raw score rises or falls, and `level` to its
 * result. Beyond its points, both are 0. */
static void prefix_curve_slope({{ name ~ "_index output, " if is_joint }}const prefix_exact *raw, int rises, prefix_real *level,
    prefix_real *slope)
{
    const prefix_index first = {{ head("first_point") }};
    const prefix_index end = first + {{ head("points") }};
    prefix_index above = first;
    prefix_exact past;
    past = *raw;
    while (above < end) {
        prefix_exact beyond;
        beyond = *raw;
        /* Negating in two steps spares the least integer. */
        prefix_accumulate(&beyond, -1 - {{ read("curve_knots", name ~ "_curve_knots[above]") }}, {{ extra_bits }}u);
        prefix_accumulate(&beyond, 1, {{ extra_bits }}u);
        if ((beyond.high >= 0x80000000u) || ((rises == 0) && ((beyond.high | beyond.low) == 0u))) {
            break;
        }
        past = beyond;
        above++;
    }
    prefix_set(slope, 0u, 1, 0);
    prefix_set(level, 0u, 1, 0);
    if ((above > first) && (above < end)) {
        const prefix_i32 low = (prefix_i32){{ read("curve_outputs", name ~ "_curve_outputs[above - 1u]") }};
        prefix_real part;
        prefix_set(&part, (prefix_u32){{ read("curve_knots", name ~ "_curve_knots[above]") }}
            - (prefix_u32){{ read("curve_knots", name ~ "_curve_knots[above - 1u]") }}, 1, 0);
        prefix_set_signed(slope, (prefix_i32){{ read("curve_outputs", name ~ "_curve_outputs[above]") }} - low, 0);
        prefix_divide_by(slope, &part);
        prefix_set_exact(&part, &past, 0);
        prefix_multiply(&part, slope);
        prefix_set_signed(level, low{{ " + " ~ read("output_biases", name ~ "_output_biases[output]") if is_joint else plus(heads[0].output_bias) }}, {{ extra_bits }});
        prefix_add(level, &part);
    }
}
{% endif %}

/* The change of the result for each unit of the raw score{{ ", as that rises or falls" if curve }}. */
static void prefix_gain({{ name ~ "_index output, " if is_joint }}const prefix_exact *raw, {{ "int rises, " if curve }}prefix_real *gain)
{
{% set is_mixed = links|length > 1 %}
{% if has_link or curve %}
    prefix_real level;
    prefix_set_exact(&level, raw, 0);
{% else %}
    (void)raw;
{% endif %}
{% if is_joint and not head_records.columns and not curve %}
    (void)output;
{% endif %}
    prefix_set(gain, 1u, 1, 0);
{% if curve and "points" in head_records.columns %}
    if ({{ head("points") }} != 0u) {
        prefix_curve_slope(output, raw, rises, &level, gain);
    }
{% elif curve %}
    prefix_curve_slope({{ "output, " if is_joint }}raw, rises, &level, gain);
{% endif %}
{% for link in links if link != "Identity" %}
{% if is_mixed %}
    if ({{ head("link") }} == {{ 1 if link == "Logistic" else 2 }}u) {
{% else %}
    {
{% endif %}
        prefix_real factor;
        prefix_set_signed(&level, {{ "-" if link == "Logistic" }}level.mantissa, level.exponent + ({{ exponent("unit") }}));
        if (prefix_raise(&level) != 0) {
            gain->mantissa = 0;
        }
{% if link == "Logistic" %}
        prefix_chance_gain(&factor, &level);
{% else %}
        prefix_set(&factor, 744261118u, 1, -30);
{% endif %}
        prefix_multiply(&factor, &level);
        prefix_multiply(gain, &factor);
    }
{% endfor %}
    gain->exponent += {{ exponent("scale") }};
}
{% endif %}
{% endif %}

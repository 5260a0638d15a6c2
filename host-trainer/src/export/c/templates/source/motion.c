{% if has_slopes %}

/* A calibrator, as its feature moves a little.{{ " Its words are widened to 30 bits." if extra_bits }} */
typedef struct {
    prefix_exact pull; /* The sum of the terms' slopes in its output, in units of 2^-30. */
    prefix_real speed; /* The change of its output for each unit that the feature moves. */
    prefix_i32 position;
    prefix_index feature;
} prefix_motion;

static void prefix_distance(prefix_real *distance, {{ value }} low, {{ value }} high)
{
{% if is_float %}
    const prefix_rounded difference = high - low;
    prefix_float_bits cast;
    prefix_u32 binade;
    cast.number = difference;
    cast.bits &= 0x7FFFFFFFu;
    binade = (cast.bits < 0x800000u) ? 0u : ((cast.bits >> 23u) - 1u);
    prefix_set(distance, cast.bits - (binade << 23u), 1, (int)binade - 149);
{% else %}
    prefix_set(distance, (prefix_u32)high - (prefix_u32)low, 1, 0);
{% endif %}
}

/* How far a value lies across a gap, in units of 2^-31. Rounding up lets a value that lies exactly
 * on the edge of a cell reach it. */
static prefix_u32 prefix_progress({{ value }} value, {{ value }} low, const prefix_real *gap)
{
    prefix_real part;
    prefix_u32 done = 0u;
    int places;
    prefix_distance(&part, low, value);
    places = gap->exponent - part.exponent;
    if ((part.mantissa != 0) && (places < 32)) {
        done = prefix_quotient(&part, gap) >> (prefix_u32)places;
    }
    return (done >= 0x7FFFFFFFu) ? 0x7FFFFFFFu : (done + 1u);
}

/* Moves each feature up, or down from its last knot, in which case its sign becomes -1. */
static void prefix_set_in_motion(const {{ value }} *row, prefix_motion *motions, volatile signed char *signs)
{
    const prefix_key *keys = prefix_keys;
    const prefix_word *outputs = prefix_outputs;
    prefix_motion *motion = motions;
    prefix_index item;
    for (item = 0u; item < {{ grids|length }}u; item++) {
        const prefix_index feature = {{ get("grids", grid_records, "feature") }};
        const prefix_index count = {{ get("grids", grid_records, "count") }};
        const prefix_index width = {{ get("grids", grid_records, "width") }};
{% if has_specials %}
        const prefix_index specials = {{ get("grids", grid_records, "specials") }};
{% endif %}
        const prefix_index last = {{ "specials + " if has_specials }}count;
        const {{ value }} value = row[feature];
        prefix_u32 done = 0u;
        prefix_real rate;
        prefix_index from;
        prefix_index to;
        prefix_index column;
{% if not has_categories %}
        prefix_real gap;
{% endif %}
        prefix_set(&rate, 1u, 1, 0);
{% if has_categories %}
        if (item < {{ numeric }}u) {
            prefix_real gap;
{% endif %}
{% filter indent(4 if has_categories else 0, true) %}
        from = prefix_locate(value, keys, {{ "specials, " if has_specials }}count, &done);
        to = from;
        if (from == last) {
            if ({% if "is_top" in grid_records.columns %}({{ get("grids", grid_records, "is_top") }} != 0u) && ({% endif %}{{ ordinal("value") }} <= {{ ordinal(key("keys[from - 1u]")) }}{{ ")" if "is_top" in grid_records.columns }}) {
                to--;
                signs[feature] = -1;
                prefix_distance(&gap, {{ key("keys[to - 1u]") }}, value);
                prefix_divide_by(&rate, &gap);
            }
        } else if ((from > {{ "specials" if has_specials else "0u" }}) && ({{ ordinal("value") }} >= {{ ordinal(key("keys[from - 1u]")) }})) {
            to++;
            prefix_distance(&gap, {{ key("keys[from - 1u]") }}, {{ key("keys[from]") }});
            prefix_divide_by(&rate, &gap);
            done = prefix_progress(value, {{ key("keys[from - 1u]") }}, &gap);
        } else {
            /* A missing or special value does not move, and nor does one below the knots. */
        }
        keys = &keys[last];
{% endfilter %}

{% if has_categories %}
        } else {
            from = prefix_category(value, count);
            to = from;
        }
{% endif %}
        for (column = 0u; column < width; column++) {
            const prefix_i32 start = {{ widened("outputs", "outputs[(from * width) + column]") }};
            const prefix_i32 rise = {{ widened("outputs", "outputs[(to * width) + column]") }} - start;
            motion->pull.high = 0u;
            motion->pull.low = 0u;
            prefix_set_signed(&motion->speed, rise, 0);
            prefix_multiply(&motion->speed, &rate);
            motion->position = start + prefix_portion(rise, done);
            motion->feature = feature;
            motion++;
        }
        outputs = &outputs[width * (1u + last)];
    }
}
{% endif %}

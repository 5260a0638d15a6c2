{% if numeric and is_fast %}
{% set sought = name ~ "_u32" if is_float else value %}
{% set sign = ", is_negative" if has_negative_floats else "" %}

/* Moves on by some knots, unless that passes the value.{% if is_float %} Floats are compared by their bits, which is
 * quicker{{ "; those of negative floats run backwards" if has_negative_floats }}.{% endif %} */
static PREFIX_INLINE const prefix_key *prefix_advance(const prefix_key *low, prefix_index step, {{ sought }} value{{ ", int is_negative" if sign }})
{
{% if has_negative_floats %}
    const prefix_key *next;
    prefix_float_bits knot;
    knot.number = {{ key("low[step]") }};
    if (is_negative != 0) {
        next = (knot.bits >= value) ? &low[step] : low;
    } else {
        next = ((prefix_i32)knot.bits <= (prefix_i32)value) ? &low[step] : low;
    }
    return next;
{% elif is_float %}
    prefix_float_bits knot;
    knot.number = {{ key("low[step]") }};
    return ((prefix_i32)knot.bits <= (prefix_i32)value) ? &low[step] : low;
{% else %}
    return ({{ key("low[step]") }} <= value) ? &low[step] : low;
{% endif %}
}

/* The first knot of the segment nearest to a value. One step leaves `reach` segments, which is a
 * power of two, and the others halve them. */
static PREFIX_INLINE const prefix_key *prefix_segment(const prefix_key *knots, prefix_index count, prefix_index reach,
    {{ sought }} value{{ ", int is_negative" if sign }})
{
    const prefix_key *low = prefix_advance(knots, (count - 1u) - reach, value{{ sign }});
{% for power in range(16)|reverse if 2 ** power < reaches|last %}
{% if 2 ** power < reaches|first %}
    low = prefix_advance(low, {{ 2 ** power }}u, value{{ sign }});
{% else %}
    if (reach > {{ 2 ** power }}u) {
        low = prefix_advance(low, {{ 2 ** power }}u, value{{ sign }});
    }
{% endif %}
{% endfor %}
    return low;
}

/* The row of outputs at or before a number, and how far it lies towards the next row. */
static PREFIX_INLINE prefix_index prefix_seek({{ value }} value, const prefix_key *keys,
    {{ name ~ "_index specials, " if has_specials }}prefix_index count, prefix_index reach, prefix_u32 *fraction)
{
    const prefix_key *const knots = {{ "&keys[specials]" if has_specials else "keys" }};
    prefix_index entry = {{ "specials + 1u" if has_specials else "1u" }};
{% if has_specials %}
    prefix_index special;
{% endif %}
{% if is_float %}
    const prefix_key *low;
    prefix_rounded part;
    prefix_rounded whole;
    prefix_rounded share;
    prefix_float_bits cast;
    cast.number = value;
{% if has_negative_floats %}
    if (cast.bits >= 0x80000000u) {
        low = prefix_segment(knots, count, reach, cast.bits, 1);
    } else {
        low = prefix_segment(knots, count, reach, cast.bits, 0);
    }
{% else %}
    low = prefix_segment(knots, count, reach, cast.bits);
{% endif %}
    part = value - {{ key("low[0]") }};
    whole = {{ key("low[1]") }} - {{ key("low[0]") }};
    share = part / whole;
    cast.number = share;
{% else %}
    const prefix_key *const low = prefix_segment(knots, count, reach, value);
    const prefix_int first = {{ key("low[0]") }};
    const prefix_int second = {{ key("low[1]") }};
{% endif %}
{{ count_knots("    ") }}
    *fraction = 0u;
    /* One test finds a value within the segment{{ ": its share is from 0 to below 1" if is_float }}. */
{% if is_float %}
    if (cast.bits < 0x3F800000u) {
        const float scaled = cast.number * {{ one }}.0f;
        *fraction = (prefix_u32)scaled;
    } else if (prefix_is_nan(value) != 0) {
        entry = 0u;
    } else if (cast.bits < 0x80000000u) {
{% else %}
    if (((prefix_u32)value - (prefix_u32)first) < ((prefix_u32)second - (prefix_u32)first)) {
        *fraction = prefix_fraction(value, first, second);
    } else if (value == PREFIX_MISSING) {
        entry = 0u;
    } else if (value > first) {
{% endif %}
        entry++;
    } else {
        /* Flat before the first knot. */
    }
{% if has_specials %}
    for (special = specials; special > 0u; special--) {
        if ({{ ordinal(key("keys[special - 1u]")) }} == {{ ordinal("value") }}) {
            entry = special;
            *fraction = 0u;
        }
    }
{% endif %}
    return entry;
}
{% endif %}

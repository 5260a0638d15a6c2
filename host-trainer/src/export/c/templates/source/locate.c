{% if numeric and is_float %}

/* By its bits, since some optimisers assume that no float is NaN. */
static PREFIX_INLINE int prefix_is_nan(float value)
{
    prefix_float_bits cast;
    cast.number = value;
    return (cast.bits & 0x7FFFFFFFu) > 0x7F800000u;
}
{% endif %}
{% if is_float and (has_slopes or has_solve or (is_fast and has_specials)) %}

/* Numbers the floats in their order, with no gaps. Both zeros are one value. */
static prefix_i32 prefix_ordinal(float number)
{
    prefix_float_bits cast;
    prefix_u32 magnitude;
    cast.number = number;
    magnitude = cast.bits & 0x7FFFFFFFu;
    return (cast.bits == magnitude) ? (prefix_i32)magnitude : -(prefix_i32)magnitude;
}
{% endif %}
{% if numeric and (is_small or has_slopes or is_integer) %}

/* How far a value lies from one knot to the next, in units of 2^-{{ bits }}, rounded down. */
static PREFIX_INLINE prefix_u32 prefix_fraction({{ value }} value, {{ value }} low, {{ value }} high)
{
{% if is_float %}
    const prefix_rounded part = value - low;
    const prefix_rounded whole = high - low;
    const prefix_rounded share = part / whole;
    const float scaled = share * {{ one }}.0f;
    return (prefix_u32)scaled;
{% else %}
    const prefix_u32 part = (prefix_u32)value - (prefix_u32)low;
    const prefix_u32 whole = (prefix_u32)high - (prefix_u32)low;
{% if divisions == 1 and is_fast %}
#if defined(__arm__) && !defined(__ARM_FEATURE_IDIV)
    /* Long division, with the quotient's bits below the remainder, beats a call of the library. */
    const prefix_u32 divisor = whole << 15u;
    const prefix_u32 taken = prefix_held(divisor - 1u);
    prefix_u32 rest = part << 15u;
{% for step in range(15) %}
    rest = ((rest << 1u) >= divisor) ? ((rest << 1u) - taken) : (rest << 1u);
{% endfor %}
    return rest & 0x7FFFu;
#else
    return (part << 15u) / whole;
#endif
{% elif divisions == 1 %}
    return (part << {{ bits }}u) / whole;
{% elif divisions == 2 %}
    const prefix_u32 upper = (part << {{ (bits + 1) // 2 }}u) / whole;
    const prefix_u32 rest = (part << {{ (bits + 1) // 2 }}u) - (upper * whole);
    return (upper << {{ bits // 2 }}u) + ((rest << {{ bits // 2 }}u) / whole);
{% else %}
    return prefix_divide(part, whole, {{ bits }}u);
{% endif %}
{% endif %}
}
{% endif %}
{% if numeric and (is_small or has_slopes) %}

/* The row of outputs at or before a number, and how far it lies towards the next row. */
static PREFIX_INLINE prefix_index prefix_locate({{ value }} value, const prefix_key *keys,
    {{ name ~ "_index specials, " if has_specials }}prefix_index count, prefix_u32 *fraction)
{
    const prefix_key *const knots = {{ "&keys[specials]" if has_specials else "keys" }};
    prefix_index entry = {{ "specials + 1u" if has_specials else "1u" }};
    *fraction = 0u;
    if ({% if is_float %}prefix_is_nan(value) != 0{% else %}value == PREFIX_MISSING{% endif %}) {
        entry = 0u;
    } else {
{% if has_specials %}
        prefix_index special;
{% endif %}
        if ({{ ranked("value") }} >= {{ ranked(key("knots[count - 1u]")) }}) {
            entry += count - 1u;
        } else if ({{ ranked("value") }} > {{ ranked(key("knots[0]")) }}) {
            const prefix_key *low = knots;
{% if scans_knots %}
            while ({{ key("low[1]") }} <= value) {
                low++;
            }
{% else %}
            prefix_index segments = count - 1u;
            while (segments > 1u) {
                const prefix_index half = segments / 2u;
                if ({{ ranked(key("low[half]")) }} <= {{ ranked("value") }}) {
                    low = &low[half];
                }
                segments -= half;
            }
{% endif %}
            *fraction = prefix_fraction(value, {{ key("low[0]") }}, {{ key("low[1]") }});
{{ count_knots(" " * 12) }}
        } else {
            /* Flat before the first knot. */
        }
{% if has_specials %}
        for (special = specials; special > 0u; special--) {
            const {{ value }} key = {{ key("keys[special - 1u]") }};
            if ({% if has_slopes or is_integer %}{{ ranked("value") }} == {{ ranked("key") }}{% else %}(value >= key) && (value <= key){% endif %}) {
                entry = special;
                *fraction = 0u;
            }
        }
{% endif %}
    }
    return entry;
}
{% endif %}
{% if has_categories %}

/* The row of outputs of a category, or the row for missing values. */
static {% if is_fast %}PREFIX_INLINE {% endif %}prefix_index prefix_category({{ value }} value, prefix_index count)
{
    prefix_index entry = 0u;
{% if is_float %}
    prefix_float_bits cast;
    cast.number = value;
    /* From 0 to below 2^16, by its bits, or else -0. */
    if (cast.bits < 0x47800000u) {
        const prefix_index category = (prefix_index)value;
        prefix_float_bits whole;
        whole.number = (float)category;
        if ((category < count) && (whole.bits == cast.bits)) {
            entry = category + 1u;
        }
    } else if (cast.bits == 0x80000000u) {
        entry = 1u;
    } else {
        /* No category has this code. */
    }
{% else %}
    if ((prefix_u32)value < count) {
        entry = (prefix_index)value + 1u;
    }
{% endif %}
    return entry;
}
{% endif %}

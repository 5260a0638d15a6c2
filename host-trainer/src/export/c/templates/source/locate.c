{% if grids and is_float %}

/* By its bits, since some optimisers assume that no float is NaN. */
static PREFIX_INLINE int prefix_is_nan(float value)
{
    prefix_float_bits cast;
    cast.number = value;
    return (cast.bits & 0x7FFFFFFFu) > 0x7F800000u;
}
{% endif %}
{% if is_float and (has_slopes or has_solve) %}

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
{% if numeric %}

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
{% if divisions == 1 %}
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
{% if split == "keys" %}
#ifdef __AVR__
            entry += ((prefix_index)low - (prefix_index)knots) / sizeof(*low);
#else
{% endif %}
            entry += (prefix_index)(low - knots);
{% if split == "keys" %}
#endif
{% endif %}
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
{% if grids|length > numeric %}

/* The row of outputs of a category, or the row for missing values. */
static prefix_index prefix_category({{ value }} value, prefix_index count)
{
    prefix_index entry = 0u;
{% if is_float %}
    if ((prefix_is_nan(value) == 0) && (value >= 0.0f) && (value < (float)count)) {
        const prefix_index category = (prefix_index)value;
        entry = ((float)category < value) ? 0u : (category + 1u);
    }
{% else %}
    if ((prefix_u32)value < count) {
        entry = (prefix_index)value + 1u;
    }
{% endif %}
    return entry;
}
{% endif %}

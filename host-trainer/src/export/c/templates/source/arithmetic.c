{% if (grids and not (ladders and is_simplex)) or curve or (has_link and bits > 15) %}

/* The point `fraction` / 2^{{ bits }} of the way from `low` to `high`, correctly rounded. */
static PREFIX_{{ "SHARED" if shares_blend else "INLINE" }} prefix_u32 prefix_blend(prefix_u32 low, prefix_u32 high, prefix_u32 fraction)
{
{% if has_readers and bits > 15 %}
    /* Blends are most of the work here, so this takes one product. -2^31 fits a word; 2^31 does not. */
    const prefix_u32 negated = 0u - fraction;
    const prefix_u32 fall = 2u * (low - high);
    const int64_t product = (int64_t)(prefix_i32)fall * (prefix_i32)negated;
    return low + (prefix_u32)((prefix_wide)product >> 32u) + ((prefix_u32)product >> 31u);
{% else %}
    const prefix_u32 rest = {{ one }}u - fraction;
    const prefix_wide exact = ((prefix_wide)low * rest) + ((prefix_wide)high * fraction);
    return (prefix_u32)((exact + {{ one // 2 }}u) >> {{ bits }}u);
{% endif %}
}
{% endif %}
{% if (curve and not divides_curve) or (is_integer and ("Logistic" in links or (numeric and divisions > 2))) %}

/* 2^bits * part / whole, rounded down, for part < whole. */
static prefix_u32 prefix_divide(prefix_u32 part, prefix_u32 whole, unsigned int bits)
{
    prefix_u32 quotient = 0u;
    prefix_u32 rest = part;
    unsigned int left;
    for (left = bits; left > 0u; left--) {
        const prefix_u32 gap = whole - rest;
        quotient <<= 1u;
        if (rest >= gap) {
            rest -= gap;
            quotient++;
        } else {
            rest <<= 1u;
        }
    }
    return quotient;
}
{% endif %}

{% set has_blend = (numeric and not ladders) or (is_small and has_categories) or (lattices and not is_simplex and not mixes) or curve or (has_link and bits > 15) %}
{% if is_fast and (has_blend or mixes or (cohorts and bits > 15) or (is_integer and numeric and divisions == 1)) %}

/* Keeps a value in a register. GCC for Arm would otherwise take it apart, and spend more at each use. */
static PREFIX_INLINE prefix_u32 prefix_held(prefix_u32 value)
{
    prefix_u32 held = value;
#if defined(__GNUC__) && defined(__arm__)
    __asm__("" : "+r"(held));
#endif
    return held;
}
{% endif %}
{% if has_blend %}

/* The point `fraction` / 2^{{ bits }} of the way from `low` to `high`, correctly rounded. */
static PREFIX_{{ "SHARED" if shares_blend else "INLINE" }} prefix_u32 prefix_blend(prefix_u32 low, prefix_u32 high, prefix_u32 fraction)
{
{% if is_fast and bits == 15 %}
    /* Adding 2^31 keeps a fall from being negative, and the cast takes that off again. */
    return (prefix_word)(low + ((((high - low) * fraction) + prefix_held(0x80004000u)) >> 15u));
{% elif (is_fast or has_readers) and bits > 15 %}
{% if is_fast %}
#if defined(__thumb__) && !defined(__thumb2__)
    /* These cores would call the library for a long product. The rise is 2^30 too high, so that it is
     * positive, which adds half the fraction to the result. */
    const prefix_u32 rise = (high - low) + 0x40000000u;
    const prefix_u32 middle = ((rise >> 16u) * (fraction & 0xFFFFu)) + ((rise & 0xFFFFu) * (fraction >> 16u))
        + (((rise & 0xFFFFu) * (fraction & 0xFFFFu)) >> 16u);
    const prefix_u32 lower = ((middle >> 14u) + (0x80000001u - fraction)) >> 1u;
    return ((low + lower) + (((rise >> 16u) * (fraction >> 16u)) << 1u)) - 0x40000000u;
#else
{% endif %}
    /* This takes one product. -2^31 fits a word; 2^31 does not. */
    const prefix_u32 negated = {% if is_fast %}prefix_held(0u - fraction){% else %}0u - fraction{% endif %};
    const prefix_u32 fall = {% if is_fast %}prefix_held(2u * (low - high)){% else %}2u * (low - high){% endif %};
    const int64_t product = (int64_t)(prefix_i32)fall * (prefix_i32)negated;
    return low + (prefix_u32)((prefix_wide)product >> 32u) + ((prefix_u32)product >> 31u);
{% if is_fast %}
#endif
{% endif %}
{% else %}
    const prefix_u32 rest = {{ one }}u - fraction;
    const prefix_wide exact = ((prefix_wide)low * rest) + ((prefix_wide)high * fraction);
    return (prefix_u32)((exact + {{ one // 2 }}u) >> {{ bits }}u);
{% endif %}
}
{% endif %}
{% if has_division %}

/* 2^bits * part / whole, rounded down, for part < whole. */
static prefix_u32 prefix_divide(prefix_u32 part, prefix_u32 whole, unsigned int bits)
{
    prefix_u32 quotient = 0u;
    prefix_u32 rest = part;
{% if is_fast %}
    prefix_u32 divisor = whole;
    unsigned int left = bits;
#ifdef PREFIX_QUICK
    const int zeros = __builtin_clz(divisor);
    divisor <<= zeros;
    rest <<= zeros;
#else
    /* SDCC 4.2 gets a shift by 8 wrong here. */
{% for shift, least in [(16, "0001"), (7, "0200"), (4, "1000"), (2, "4000"), (1, "8000"), (1, "8000")] %}
    if (divisor < 0x{{ least }}0000u) {
        divisor <<= {{ shift }}u;
        rest <<= {{ shift }}u;
    }
{% endfor %}
#endif
    do {
        /* Long division. A digit from the divisor's top half is at most one too small. */
        const unsigned int width = (left < 15u) ? left : 15u;
        const prefix_u32 top = (divisor >> 16u) + 1u;
        const prefix_u32 lead = rest >> (16u - width);
        const prefix_u32 digit = lead / top;
        const prefix_u32 least = (lead - (digit * top)) << 16u;
        quotient = (quotient << width) + digit;
        rest = (rest << width) - (digit * divisor);
        /* What is below its least has wrapped around. */
        if ((rest >= divisor) || (rest < least)) {
            rest -= divisor;
            quotient++;
        }
        left -= width;
    } while (left > 0u);
{% else %}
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
{% endif %}
    return quotient;
}
{% endif %}

{% if has_slopes %}

/* Slopes are worked out in integers too. This is mantissa * 2^exponent, where the mantissa's
 * magnitude has exactly 30 bits, unless both are 0. Every operation rounds towards zero. */
typedef struct {
    prefix_i32 mantissa;
    int exponent;
} prefix_real;

/* An exact sum, of 64 bits in two's complement. */
typedef struct {
    prefix_u32 high;
    prefix_u32 low;
} prefix_exact;

static PREFIX_INLINE prefix_u32 prefix_magnitude(prefix_i32 number)
{
    return (number < 0) ? (0u - (prefix_u32)number) : (prefix_u32)number;
}

/* A magnitude below 2^31, with the sign of `like`. */
static PREFIX_INLINE prefix_i32 prefix_signed(prefix_u32 magnitude, prefix_i32 like)
{
    return (like < 0) ? -(prefix_i32)magnitude : (prefix_i32)magnitude;
}

/* number * fraction / 2^31, rounded towards zero. */
static prefix_i32 prefix_portion(prefix_i32 number, prefix_u32 fraction)
{
    const prefix_u32 size = prefix_magnitude(number);
#ifdef PREFIX_QUICK
    return prefix_signed((prefix_u32)(((uint64_t)size * fraction) >> 31u), number);
#else
    const prefix_u32 middle = ((size >> 16u) * (fraction & 0xFFFFu)) + ((size & 0xFFFFu) * (fraction >> 16u))
        + (((size & 0xFFFFu) * (fraction & 0xFFFFu)) >> 16u);
    return prefix_signed((((size >> 16u) * (fraction >> 16u)) << 1u) + (middle >> 15u), number);
#endif
}

/* Sets a real to magnitude * 2^exponent, with the sign of `like`. */
static void prefix_set(prefix_real *real, prefix_u32 magnitude, prefix_i32 like, int exponent)
{
    prefix_u32 bits = magnitude;
    int power = 0;
    if (bits != 0u) {
#ifdef PREFIX_QUICK
        const int zeros = __builtin_clz(bits);
        bits = (bits << zeros) >> 2u;
        power = (exponent + 2) - zeros;
#else
        power = exponent;
        while (bits < 0x00800000u) {
            bits <<= 7u; /* SDCC 4.2 gets a shift by 8 wrong here. */
            power -= 7;
        }
        while (bits < 0x20000000u) {
            bits <<= 1u;
            power--;
        }
        while (bits >= 0x40000000u) {
            bits >>= 1u;
            power++;
        }
#endif
    }
    real->mantissa = prefix_signed(bits, like);
    real->exponent = power;
}

static void prefix_set_signed(prefix_real *real, prefix_i32 number, int exponent)
{
    prefix_set(real, prefix_magnitude(number), number, exponent);
}

static void prefix_set_exact(prefix_real *real, const prefix_exact *sum, int exponent)
{
    prefix_u32 high = sum->high;
    prefix_u32 low = sum->low;
    prefix_i32 sign = 1;
    int power = exponent;
    if (high >= 0x80000000u) {
        high = (low != 0u) ? ~high : (0u - high);
        low = 0u - low;
        sign = -1;
    }
    while (high != 0u) {
        low = (low >> 2u) | (high << 30u);
        high >>= 2u;
        power += 2;
    }
    prefix_set(real, low, sign, power);
}

/* Adds number * 2^shift to an exact sum. */
static void prefix_accumulate(prefix_exact *sum, prefix_i32 number, prefix_index shift)
{
    const prefix_u32 fill = (number < 0) ? 0xFFFFFFFFu : 0u;
    const prefix_u32 low = (prefix_u32)number << shift;
    sum->high += ((((prefix_u32)number ^ fill) >> (31u - shift)) >> 1u) ^ fill;
    sum->low += low;
    if (sum->low < low) {
        sum->high++;
    }
}

static void prefix_add(prefix_real *sum, const prefix_real *term)
{
    const prefix_real *major = term;
    const prefix_real *minor = sum;
    prefix_i32 aligned = 0;
    if ((term->mantissa == 0) || ((sum->mantissa != 0) && (sum->exponent >= term->exponent))) {
        major = sum;
        minor = term;
    }
    if ((minor->mantissa != 0) && ((major->exponent - minor->exponent) < 30)) {
        const int places = major->exponent - minor->exponent;
        aligned = prefix_signed(prefix_magnitude(minor->mantissa) >> (prefix_u32)places, minor->mantissa);
    }
    prefix_set_signed(sum, major->mantissa + aligned, major->exponent);
}

static void prefix_multiply(prefix_real *product, const prefix_real *factor)
{
    const prefix_i32 bits = prefix_portion(2 * product->mantissa, 2u * prefix_magnitude(factor->mantissa));
    prefix_set_signed(product, (factor->mantissa < 0) ? -bits : bits, product->exponent + factor->exponent + 29);
}

/* 2^31 times the ratio of the mantissas' magnitudes, rounded down. The divisor is positive,
 * unless a CPU has flushed a tiny gap to zero. */
static prefix_u32 prefix_quotient(const prefix_real *dividend, const prefix_real *divisor)
{
    const prefix_u32 whole = (prefix_u32)divisor->mantissa;
    prefix_u32 rest = 2u * prefix_magnitude(dividend->mantissa);
    prefix_u32 quotient = 0u;
    prefix_index step;
    for (step = 0u; step < 3u; step++) {
        if (step > 0u) {
            /* This digit of 15 bits is at most two too small. */
            const prefix_u32 digit = rest / ((whole >> 15u) + 1u);
            rest = (rest << 15u) - (digit * whole);
            quotient = (quotient << 15u) + digit;
        }
        while ((rest >= whole) && (whole != 0u)) {
            rest -= whole;
            quotient++;
        }
    }
    return quotient;
}

static void prefix_divide_by(prefix_real *real, const prefix_real *divisor)
{
    prefix_set(real, prefix_quotient(real, divisor), real->mantissa, real->exponent - divisor->exponent - 31);
}
{% if is_integer or has_link %}

/* The nearest integer whose magnitude is below 2^31. */
static prefix_i32 prefix_round(const prefix_real *real)
{
    const int places = 1 - real->exponent;
    prefix_u32 magnitude = (places < 0) ? 0x7FFFFFFFu : 0u;
    if ((places >= 0) && (places < 32)) {
        magnitude = (((prefix_magnitude(real->mantissa) << 2u) >> (prefix_u32)places) + 1u) >> 1u;
    }
    return prefix_signed(magnitude, real->mantissa);
}
{% endif %}
{% if is_float %}

/* The nearest normal float. What is too small for one is zero. */
static float prefix_to_float(const prefix_real *real)
{
    const int binade = real->exponent + 155;
    prefix_float_bits cast;
    cast.bits = 0u;
    if ((real->mantissa != 0) && (binade >= 0)) {
        cast.bits = (((binade < 254) ? (prefix_u32)binade : 254u) << 23u) + ((prefix_magnitude(real->mantissa) + 32u) >> 6u);
        cast.bits = (cast.bits < 0x7F7FFFFFu) ? cast.bits : 0x7F7FFFFFu;
        cast.bits |= (prefix_u32)real->mantissa & 0x80000000u;
    }
    return cast.number;
}
{% endif %}
{% endif %}

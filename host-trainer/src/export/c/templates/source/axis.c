{% if lattices %}
{% set has_strides = rest and (is_simplex or not rest.are_cubes) %}
{# Square faces are faster, but edges keep a small export that needs everything within 1 KiB of code. #}
{% set face_axes = 1 if is_small and curve and most_axes > 1 and not rest.are_cubes else 2 %}
{% set has_walk = rest and rest.most_axes > face_axes %}

/* Where a row lies along one axis of its cell. */
typedef struct {
    prefix_u32 fraction; /* In units of 2^-{{ cell_bits }}. */
{% if has_strides or cohorts %}
    prefix_index stride;
{% endif %}
{% if cohorts and is_simplex %}
    const prefix_word *edge; /* Where the walk through the cell steps along this axis. */
{% endif %}
{% if has_walk and not is_simplex %}
    prefix_u32 waiting;
{% endif %}
} prefix_axis;
{% if has_limits %}

/* Splits a calibrator's output into a cell, which it returns, and a fraction of that cell. */
static PREFIX_INLINE prefix_index prefix_place(prefix_u32 position, prefix_index size,
    prefix_index bits, prefix_axis *axis)
{
    const prefix_index vertex = (prefix_index)(position >> bits);
    const prefix_index last = size - 2u;
    const prefix_index cell = (vertex > last) ? last : vertex;
    axis->fraction = (position - ((prefix_u32)cell << bits)) << ({{ cell_bits }}u - bits);
    return cell;
}
{% endif %}
{% if has_overshoots %}

/* Splits a calibrator's output into the vertex before it, which it returns, and a fraction. The last
 * vertex begins a cell that lies beyond its lattice, but whose far side has no weight. */
static PREFIX_INLINE prefix_index prefix_split(prefix_u32 position, prefix_index bits, prefix_axis *axis)
{
    axis->fraction = (position << (32u - bits)) >> {{ 32 - cell_bits }}u;
    return (prefix_index)(position >> bits);
}
{% endif %}
{% if mixes %}

/* A blend within a cell, plus 2^17. That keeps a fall from being negative, passes through later
 * blends unchanged, and goes when the result is cast to a word. */
static PREFIX_INLINE prefix_u32 prefix_mix(prefix_u32 low, prefix_u32 high, prefix_u32 fraction)
{
    const prefix_u32 base = prefix_held(low);
    return base + ((((high - base) * fraction) + prefix_held(0x80002000u)) >> 14u);
}

/* The same for two words that are neighbours in memory, which one load can fetch. */
static PREFIX_INLINE prefix_u32 prefix_mix_pair(prefix_u32 low, prefix_u32 high, prefix_u32 fraction)
{
#ifdef PREFIX_DUAL
    const prefix_u32 pair = low | (high << 16u);
    const prefix_u32 weights = (16384u - fraction) + (fraction << 16u);
    return (prefix_u32)__smlad((int16x2_t)pair, (int16x2_t)weights, (prefix_i32)prefix_held(0x80002000u)) >> 14u;
#else
    return prefix_mix(low, high, fraction);
#endif
}
{% endif %}
{% endif %}
{% set mix = name ~ ("_mix" if mixes else "_blend") %}
{% set mix_pair = name ~ ("_mix_pair" if mixes else "_blend") %}
{# What turns a cell's value into a term. #}
{% set as_term = "(" ~ name ~ "_i32)" ~ ("(" ~ name ~ "_word)" if mixes else "") %}
{# A function that adds lattices either returns the one sum, or changes them all. #}
{% macro adder(suffix) %}
static PREFIX_{{ "APART" if is_fast else "INLINE" }} {{ "void" if has_sums else name ~ "_i32" }} prefix_add_{{ suffix }}(const prefix_word *calibrated, prefix_i32 {{ "*sums" if has_sums else "start" }})
{%- endmacro %}

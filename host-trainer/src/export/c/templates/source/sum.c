{% macro only_term(shift) %}
{%- if is_fast %}{{ term(most_axes, shift ~ "u" if shift else none) }}
{%- else %}(prefix_i32)prefix_interpolate(&prefix_vertices[cell{{ " + " ~ shift ~ "u" if shift }}], axes, {{ most_axes }}u){% endif %}
{%- endmacro %}
{% macro start_sums() %}
    for (item = 0u; item < {{ sums }}u; item++) {
        sums[item] = {{ read("biases", name ~ "_biases[item]") }};
    }
{%- endmacro %}

{% set has_fences = is_fast and is_unrolled and has_sums and bits > 15 %}
{% if has_fences %}
/* GCC for Arm would otherwise load the corners of all the maps at once, and run out of registers. */
static PREFIX_INLINE void prefix_fence(void)
{
#if defined(__GNUC__) && defined(__arm__)
    __asm__ __volatile__("");
#endif
}

{% endif %}
{% if has_sums %}
/* The sum of each output's terms. */
static PREFIX_INLINE void prefix_sum(const {{ value }} *row, prefix_i32 *sums)
{
{% else %}
/* The sum of the terms. */
static PREFIX_INLINE prefix_i32 prefix_sum(const {{ value }} *row)
{
    prefix_i32 sum = {{ (heads|last).bias }};
{% endif %}
{% if not grids %}
{% if has_sums %}
    prefix_index item;
{{ start_sums() }}
{% endif %}
    (void)row;
{% elif is_unrolled %}
{% if lattices %}
    prefix_axis axes[{{ most_axes }}];
{% if is_fast %}
    const prefix_word *first = prefix_vertices;
{% else %}
    prefix_index cell = 0u;
{% endif %}
{% endif %}
    prefix_u32 fraction;
    prefix_u32 calibrated;
    prefix_index entry;
{% for grid in grids %}

    entry = prefix_{{ "seek" if is_fast else "locate" }}(row[{{ grid.feature }}], &prefix_keys[{{ grid.first_key }}], {{ grid.count }}u, {{ grid.reach ~ "u, " if is_fast }}&fraction);
{% if ladders %}
{% set missing, step = ladders[loop.index0] %}
    /* Each knot is a vertex, 2^{{ step }} from the next. */
    calibrated = (entry == 0u) ? {{ missing }}u
        : ((((prefix_u32)entry - 1u) << {{ step }}u) + ((fraction + {{ 2 ** (bits - step - 1) }}u) >> {{ bits - step }}u));
{% else %}
{% if grid.first_output %}
    entry += {{ grid.first_output }}u;
{% endif %}
    calibrated = prefix_blend({{ read("outputs", name ~ "_outputs[entry]") }}, {{ read("outputs", name ~ "_outputs[entry + 1u]") }}, fraction);
{% endif %}
{% for axis in axes %}
{% if axis.calibrator == grid.first_calibrator and is_fast %}
    {{ enter(axis, loop.index0, "calibrated")|indent(4) }}
{% elif axis.calibrator == grid.first_calibrator %}
    cell += {{ axis.stride ~ "u * " if axis.stride > 1 }}prefix_place(calibrated, {{ axis.size }}u, {{ axis.bits }}u, &axes[{{ loop.index0 }}]);
{% if has_strides %}
    axes[{{ loop.index0 }}].stride = {{ axis.stride }}u;
{% endif %}
{% endif %}
{% endfor %}
{% endfor %}
{% if cohorts and is_simplex %}
    {{ find_edges(axes)|indent(4) }}
{% endif %}
{% if has_sums %}
{% for head in heads %}
{% if has_fences and not loop.first %}
    prefix_fence();
{% endif %}
    sums[{{ loop.index0 }}] = {{ only_term(loop.index0 * lattices[0].vertices) }}{{ plus(head.bias) }};
{% endfor %}
{% else %}
    sum += {% if lattices %}{{ only_term(0) }}{% else %}(prefix_i32)calibrated{% endif %};
{% endif %}
{% else %}
    prefix_word calibrated[{{ calibrators }}];
{% if has_sums or additive %}
    prefix_index item;
{% endif %}
{% if has_sums %}
{{ start_sums() }}
{% endif %}
    prefix_calibrate(row, calibrated);
{% if additive %}
    for (item = 0u; item < {{ additive|length }}u; item++) {
        {{ "sums[" ~ get("additive", additive_records, "sum") ~ "]" if has_sums else "sum" }} += (prefix_i32)calibrated[{{ get("additive", additive_records, "calibrator") }}];
    }
{% endif %}
{% for adder in (range(cohorts|length)|list) + (["lattices"] if rest else []) %}
    {{ "sum = " if not has_sums }}prefix_add_{{ adder }}(calibrated, {{ "sums" if has_sums else "sum" }});
{% endfor %}
{% endif %}
{% if not has_sums %}
    return sum;
{% endif %}
}

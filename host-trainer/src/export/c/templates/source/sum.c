{% macro start_sums() %}
    for (item = 0u; item < {{ sums }}u; item++) {
        sums[item] = {{ read("biases", name ~ "_biases[item]") }};
    }
{%- endmacro %}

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
    prefix_index cell = 0u;
{% endif %}
    prefix_u32 fraction;
    prefix_u32 calibrated;
    prefix_index entry;
{% for grid in grids %}

    entry = prefix_locate(row[{{ grid.feature }}], &prefix_keys[{{ grid.first_key }}], {{ grid.count }}u, &fraction);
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
{% if axis.calibrator == grid.first_calibrator %}
    cell += {{ axis.stride ~ "u * " if axis.stride > 1 }}prefix_place(calibrated, {{ axis.size }}u, {{ axis.bits }}u, &axes[{{ loop.index0 }}]);
{% if has_strides %}
    axes[{{ loop.index0 }}].stride = {{ axis.stride }}u;
{% endif %}
{% endif %}
{% endfor %}
{% endfor %}
{% if has_sums %}
{% for head in heads %}
    sums[{{ loop.index0 }}] = (prefix_i32)prefix_interpolate(&prefix_vertices[cell{{ " + " ~ loop.index0 * lattices[0].vertices ~ "u" if not loop.first }}], axes, {{ most_axes }}u){{ plus(head.bias) }};
{% endfor %}
{% else %}
    sum += (prefix_i32){% if lattices %}prefix_interpolate(&prefix_vertices[cell], axes, {{ most_axes }}u){% else %}calibrated{% endif %};
{% endif %}
{% else %}
    prefix_word calibrated[{{ calibrators }}];
    prefix_word *next = calibrated;
{% if numeric %}
    const prefix_key *keys = prefix_keys;
{% endif %}
    const prefix_word *outputs = prefix_outputs;
{% if lattices %}
    const prefix_word *vertices = prefix_vertices;
{% endif %}
{% if grid_records.columns %}
    const {{ grid_records.type }} *grid = prefix_grids;
{% endif %}
{% if axis_records.columns %}
    const {{ axis_records.type }} *wiring = prefix_axes;
{% endif %}
{% if lattices and has_sums %}
    const unsigned char *reader = prefix_readers;
{% endif %}
    prefix_index item;

{% if has_sums %}
{{ start_sums() }}
{% endif %}
    for (item = 0u; item < {{ grids|length }}u; item++) {
        const {{ value }} value = row[{{ get("grids", grid_records, "feature", "grid") }}];
{% if has_specials %}
        const prefix_index specials = {{ get("grids", grid_records, "specials", "grid") }};
{% endif %}
        const prefix_index count = {{ get("grids", grid_records, "count", "grid") }};
        const prefix_index width = {{ get("grids", grid_records, "width", "grid") }};
        const prefix_word *const end = &next[width];
        const prefix_word *low;
        prefix_u32 fraction = 0u;
{% set is_mixed = numeric and grids|length > numeric %}
{% set keys = "(specials + count)" if has_specials else "count" %}
{% if is_mixed %}
        if (item < {{ numeric }}u) {
{% endif %}
{% if numeric %}
        {{ "    " if is_mixed }}low = &outputs[width * prefix_locate(value, keys, {{ "specials, " if has_specials }}count, &fraction)];
        {{ "    " if is_mixed }}keys = &keys[{{ keys }}];
{% endif %}
{% if is_mixed %}
        } else {
{% endif %}
{% if grids|length > numeric %}
        {{ "    " if is_mixed }}low = &outputs[width * prefix_category(value, count)];
{% endif %}
{% if is_mixed %}
        }
{% endif %}
        do {
            *next = (prefix_word)prefix_blend({{ read("outputs", "low[0]") }}, {{ read("outputs", "low[width]") }}, fraction);
            next++;
            low++;
        } while (next != end);
        outputs = &outputs[width * (1u + {{ keys }})];
{% if grid_records.columns %}
        grid = &grid[{{ grid_records.columns|length }}];
{% endif %}
    }
{% if additive %}
    for (item = 0u; item < {{ additive|length }}u; item++) {
        {{ "sums[" ~ get("additive", additive_records, "sum") ~ "]" if has_sums else "sum" }} += (prefix_i32)calibrated[{{ get("additive", additive_records, "calibrator") }}];
    }
{% endif %}
{% if lattices %}
    for (item = 0u; item < {{ lattices|length }}u; item++) {
        const prefix_index axis_count = {{ get("lattices", lattice_records, "axes") }};
{% if has_sums %}
        const unsigned char *const end = &reader[{{ get("lattices", lattice_records, "readers") }}];
{% endif %}
        prefix_axis axes[{{ most_axes }}];
        prefix_index cell = 0u;
        prefix_index stride = 1u;
        prefix_index axis = 0u;
        do {
            const prefix_index size = {{ get("axes", axis_records, "size", "wiring") }};
            cell += stride * prefix_place(calibrated[{{ get("axes", axis_records, "calibrator", "wiring") }}],
                size, {{ get("axes", axis_records, "bits", "wiring") }}, &axes[axis]);
{% if has_strides %}
            axes[axis].stride = stride;
{% endif %}
            stride *= size;
{% if axis_records.columns %}
            wiring = &wiring[{{ axis_records.columns|length }}];
{% endif %}
            axis++;
        } while (axis < axis_count);
{% if has_sums %}
        do {
            sums[{{ read("readers", "*reader") }}] += (prefix_i32)prefix_interpolate(&vertices[cell], axes, axis_count);
            vertices = &vertices[stride];
            reader++;
        } while (reader != end);
{% else %}
        sum += (prefix_i32)prefix_interpolate(&vertices[cell], axes, axis_count);
        vertices = &vertices[stride];
{% endif %}
    }
{% endif %}
{% endif %}
{% if not has_sums %}
    return sum;
{% endif %}
}

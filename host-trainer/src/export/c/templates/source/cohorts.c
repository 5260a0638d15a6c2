{# Sets `axes[at]` from a calibrator's output, and moves `first` to the cell. #}
{% macro enter(axis, at, position) %}
{% set times = axis.stride ~ "u * " if axis.stride > 1 else "" %}
{% if axis.size == 2 %}
axes[{{ at }}].fraction = {{ position }}{{ " << " ~ (cell_bits - axis.bits) ~ "u" if cell_bits > axis.bits }};
{% elif axis.overshoots %}
first = &first[{{ times }}prefix_split({{ position }}, {{ axis.bits }}u, &axes[{{ at }}])];
{% else %}
first = &first[{{ times }}prefix_place({{ position }}, {{ axis.size }}u, {{ axis.bits }}u, &axes[{{ at }}])];
{% endif %}
axes[{{ at }}].stride = {{ axis.stride }}u;
{%- endmacro %}
{# Finds the edges that simplex interpolation walks along, starting from the axes' own order. #}
{% macro find_edges(sides) %}
{% for at in range(sides|length) %}
{{ "\n" if at }}axes[{{ at }}].edge = {{ "&first[" ~ sides[:at]|map(attribute="stride")|sum ~ "]" if at else "first" }};
{%- for earlier in range(at) %}

prefix_order(&axes[{{ earlier }}], &axes[{{ at }}]);
{%- endfor %}
{% endfor %}
{% endmacro %}
{# The term of the reader whose values lie `shift` beyond the first's. #}
{% macro term(count, shift=none) %}
{{ as_term }}prefix_cell_{{ count }}(
{%- if is_simplex and has_readers %}first, axes, {{ shift or "0u" }}
{%- else %}{{ "&first[" ~ shift ~ "]" if shift else "first" }}, axes{% endif %})
{%- endmacro %}
{% for cohort in cohorts if not is_unrolled %}
{% set count = cohort.axes|length %}
{% set columns = axis_records.columns|length %}

/* Adds the {{ cohort.count ~ " lattices" if cohort.count > 1 else "lattice" }} of {{ cohort.axes|map(attribute="size")|join(" x ") }} vertices{{ " that " ~ cohort.readers ~ " outputs read" if cohort.readers > 1 }}. */
{{ adder(loop.index0) }}
{
    const prefix_word *vertices = {{ start("vertices", cohort.start.vertex) }};
{% if "calibrator" in axis_records.columns %}
    const {{ axis_records.type }} *wiring = {{ start("axes", cohort.start.axis * columns) }};
{% endif %}
{% if has_sums %}
    const unsigned char *reader = {{ start("readers", cohort.start.reader) }};
{% else %}
    prefix_i32 sum = start;
{% endif %}
    prefix_index item;
    for (item = 0u; item < {{ cohort.count }}u; item++) {
        const prefix_word *first = vertices;
        prefix_axis axes[{{ count }}];
{% if cohort.readers > 1 %}
        prefix_index shift;
{% endif %}
{% for axis in cohort.axes %}
{% set calibrator = read("axes", "wiring[" ~ loop.index0 * columns ~ "]") if "calibrator" in axis_records.columns else axis.calibrator %}
        {{ enter(axis, loop.index0, "calibrated[" ~ calibrator ~ "]")|indent(8) }}
{% endfor %}
{% if is_simplex %}
        {{ find_edges(cohort.axes)|indent(8) }}
{% endif %}
{% if cohort.readers > 1 %}
        for (shift = 0u; shift < {{ cohort.readers * cohort.vertices }}u; shift += {{ cohort.vertices }}u) {
            sums[{{ read("readers", "*reader") }}] += {{ term(count, "shift") }};
            reader++;
        }
{% elif has_sums %}
        sums[{{ read("readers", "*reader") }}] += {{ term(count) }};
        reader++;
{% else %}
        sum += {{ term(count) }};
{% endif %}
        vertices = &vertices[{{ cohort.readers * cohort.vertices }}];
{% if "calibrator" in axis_records.columns %}
        wiring = &wiring[{{ count * columns }}];
{% endif %}
    }
{% if not has_sums %}
    return sum;
{% endif %}
}
{% endfor %}

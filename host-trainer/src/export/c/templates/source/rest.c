{% if rest %}

{% if is_simplex %}
/* Walks from a cell's first corner to its last, taking the axes by falling fraction. */
static PREFIX_INLINE prefix_u32 prefix_interpolate(const prefix_word *first, prefix_axis *axes, prefix_index axis_count)
{
    const prefix_word *corner = first;
    prefix_wide exact = {{ 2 ** (cell_bits - 1) }}u;
    prefix_u32 weight = {{ 2 ** cell_bits }}u;
    prefix_index step;
    for (step = 0u; step < axis_count; step++) {
        prefix_u32 fraction = axes[step].fraction;
        prefix_index stride = axes[step].stride;
        prefix_index other;
        for (other = step + 1u; other < axis_count; other++) {
            const prefix_u32 rival = axes[other].fraction;
            if (rival > fraction) {
                const prefix_index rival_stride = axes[other].stride;
                axes[other].fraction = fraction;
                axes[other].stride = stride;
                fraction = rival;
                stride = rival_stride;
            }
        }
{% if has_readers %}
        axes[step].fraction = fraction;
        axes[step].stride = stride;
{% endif %}
        weight -= fraction;
        exact += (prefix_wide){{ read("vertices", "*corner") }} * weight;
        weight = fraction;
        corner = &corner[stride];
    }
    return (prefix_u32)((exact + ((prefix_wide){{ read("vertices", "*corner") }} * weight)) >> {{ cell_bits }}u);
}
{% else %}
/* Blends a cell's corners along each axis in turn{{ ", one face at a time" if has_walk }}. */
static PREFIX_INLINE prefix_u32 prefix_interpolate(const prefix_word *first, {{ "const " if not has_walk }}prefix_axis *axes, prefix_index axis_count)
{
    const prefix_u32 along = axes[0].fraction;
    const prefix_word *face = first;
    prefix_u32 value;
{% if has_walk %}
    prefix_u32 faces = 0u;
    prefix_index axis;
    do {
        prefix_u32 finished = faces;
{% endif %}
{% filter indent(4 if has_walk else 0, true) %}
    value = {{ mix_pair }}({{ read("vertices", "face[0]") }}, {{ read("vertices", "face[1]") }}, along);
{% if face_axes == 2 %}
    if (axis_count > 1u) {
        const prefix_word *const other = &face[{{ "2" if rest.are_cubes else "axes[1].stride" }}];
        value = {{ mix }}(value, {{ mix_pair }}({{ read("vertices", "other[0]") }}, {{ read("vertices", "other[1]") }}, along),
            axes[1].fraction);
    }
{% endif %}
{% endfilter %}

{% if has_walk %}
        /* A face waits on each further axis until its opposite is done. */
        axis = {{ face_axes }}u;
        while ((finished & 1u) != 0u) {
            value = {{ mix }}(axes[axis].waiting, value, axes[axis].fraction);
{% if not rest.are_cubes %}
            face -= axes[axis].stride;
{% endif %}
            finished >>= 1u;
            axis++;
        }
        if (axis < axis_count) {
            axes[axis].waiting = value;
            face = &face[{{ "4" if rest.are_cubes else "axes[axis].stride" }}];
        }
        faces++;
    } while (axis < axis_count);
{% endif %}
    return value;
}
{% endif %}
{% if not is_unrolled %}

/* Adds the {{ "other " if cohorts }}lattices, whatever their shapes. */
{{ adder("lattices") }}
{
    const prefix_word *vertices = {{ start("vertices", rest.start.vertex) }};
{% if axis_records.columns %}
    const {{ axis_records.type }} *wiring = {{ start("axes", rest.start.axis * axis_records.columns|length) }};
{% endif %}
{% if has_sums %}
    const unsigned char *reader = {{ start("readers", rest.start.reader) }};
{% else %}
    prefix_i32 sum = start;
{% endif %}
    prefix_index item;
    for (item = {{ rest.start.lattice }}u; item < {{ lattices|length }}u; item++) {
        const prefix_index axis_count = {{ get("lattices", lattice_records, "axes") }};
{% if has_sums %}
        const unsigned char *const end = &reader[{{ get("lattices", lattice_records, "readers") }}];
{% endif %}
        prefix_axis axes[{{ rest.most_axes }}];
        prefix_index cell = 0u;
        prefix_index stride = 1u;
        prefix_index axis = 0u;
        do {
            const prefix_index size = {{ "2u" if rest.are_cubes else get("axes", axis_records, "size", "wiring") }};
            cell += stride * prefix_place(calibrated[{{ get("axes", axis_records, "calibrator", "wiring") }}],
                size, {{ axes[rest.start.axis].bits ~ "u" if rest.are_cubes else get("axes", axis_records, "bits", "wiring") }}, &axes[axis]);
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
            sums[{{ read("readers", "*reader") }}] += {{ as_term }}prefix_interpolate(&vertices[cell], axes, axis_count);
            vertices = &vertices[stride];
            reader++;
        } while (reader != end);
{% else %}
        sum += {{ as_term }}prefix_interpolate(&vertices[cell], axes, axis_count);
        vertices = &vertices[stride];
{% endif %}
    }
{% if not has_sums %}
    return sum;
{% endif %}
}
{% endif %}
{% endif %}

{% if lattices %}
{% set has_strides = is_simplex or not are_cubes %}
{# Square faces are faster, but edges keep a model that needs everything within 1 KiB of code. #}
{% set face_axes = 1 if curve and most_axes > 1 and not are_cubes else 2 %}
{% set has_walk = most_axes > face_axes %}

/* Where a row lies along one axis of its cell. */
typedef struct {
    prefix_u32 fraction;
{% if has_strides %}
    prefix_index stride;
{% endif %}
{% if has_walk and not is_simplex %}
    prefix_u32 waiting;
{% endif %}
} prefix_axis;

/* Splits a calibrator's output into a cell, which it returns, and a fraction of that cell. */
static PREFIX_INLINE prefix_index prefix_place(prefix_u32 position, prefix_index size,
    prefix_index bits, prefix_axis *axis)
{
    const prefix_index vertex = (prefix_index)(position >> bits);
    const prefix_index last = size - 2u;
    const prefix_index cell = (vertex > last) ? last : vertex;
    axis->fraction = (position - ((prefix_u32)cell << bits)) << ({{ bits }}u - bits);
    return cell;
}

{% if is_simplex %}
/* Walks from a cell's first corner to its last, taking the axes by falling fraction. */
static PREFIX_INLINE prefix_u32 prefix_interpolate(const prefix_word *first, prefix_axis *axes, prefix_index axis_count)
{
    const prefix_word *corner = first;
    prefix_wide exact = {{ one // 2 }}u;
    prefix_u32 weight = {{ one }}u;
    prefix_index step;
    for (step = 0u; step < axis_count; step++) {
        prefix_axis greatest;
        prefix_index other;
        greatest = axes[step];
        for (other = step + 1u; other < axis_count; other++) {
            prefix_axis rival;
            rival = axes[other];
            if (rival.fraction > greatest.fraction) {
                axes[other] = greatest;
                greatest = rival;
            }
        }
{% if has_readers %}
        axes[step] = greatest;
{% endif %}
        exact += (prefix_wide){{ read("vertices", "*corner") }} * (weight - greatest.fraction);
        weight = greatest.fraction;
        corner = &corner[greatest.stride];
    }
    return (prefix_u32)((exact + ((prefix_wide){{ read("vertices", "*corner") }} * weight)) >> {{ bits }}u);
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
    value = prefix_blend({{ read("vertices", "face[0]") }}, {{ read("vertices", "face[1]") }}, along);
{% if face_axes == 2 %}
    if (axis_count > 1u) {
        const prefix_word *const other = &face[{{ "2" if are_cubes else "axes[1].stride" }}];
        value = prefix_blend(value, prefix_blend({{ read("vertices", "other[0]") }}, {{ read("vertices", "other[1]") }}, along),
            axes[1].fraction);
    }
{% endif %}
{% endfilter %}

{% if has_walk %}
        /* A face waits on each further axis until its opposite is done. */
        axis = {{ face_axes }}u;
        while ((finished & 1u) != 0u) {
            value = prefix_blend(axes[axis].waiting, value, axes[axis].fraction);
{% if not are_cubes %}
            face -= axes[axis].stride;
{% endif %}
            finished >>= 1u;
            axis++;
        }
        if (axis < axis_count) {
            axes[axis].waiting = value;
            face = &face[{{ "4" if are_cubes else "axes[axis].stride" }}];
        }
        faces++;
    } while (axis < axis_count);
{% endif %}
    return value;
}
{% endif %}
{% endif %}

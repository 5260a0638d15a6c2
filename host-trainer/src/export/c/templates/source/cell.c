{# The value in a cell of each number of axes that a cohort has. #}
{% if cohorts and is_simplex %}
{% set shift = ", " ~ name ~ "_index shift" if has_readers else "" %}
{% if cohort_axes|last > 1 %}

/* The walk from a cell's first corner to its last takes the axes by falling fraction. So of any two,
 * the edge of the later one lies a step along the earlier one. This lets `other` overtake `one`. */
static PREFIX_INLINE void prefix_order(prefix_axis *one, prefix_axis *other)
{
    if (other->fraction > one->fraction) {
        one->edge = &one->edge[other->stride];
        other->edge -= one->stride;
    }
}
{% endif %}

/* What the walk gains along one axis, in two's complement.{{ " The reader's values lie `shift` further on." if shift }} */
static PREFIX_INLINE prefix_wide prefix_gain_along(const prefix_axis *axis{{ shift }})
{
    const prefix_word *const edge = {{ "&axis->edge[shift]" if shift else "axis->edge" }};
{% if bits > 15 %}
    const prefix_i32 rise = (prefix_i32){{ read("vertices", "edge[axis->stride]") }} - (prefix_i32){{ read("vertices", "edge[0]") }};
    const int64_t gain = (int64_t)rise * (prefix_i32)prefix_held(axis->fraction);
    return (prefix_wide)gain;
{% else %}
    return ((prefix_u32){{ read("vertices", "edge[axis->stride]") }} - {{ read("vertices", "edge[0]") }}) * axis->fraction;
{% endif %}
}
{% for count in cohort_axes %}

static PREFIX_INLINE prefix_u32 prefix_cell_{{ count }}(const prefix_word *first, const prefix_axis *axes{{ shift }})
{
    prefix_wide exact = ((prefix_wide){{ read("vertices", "first[shift]" if shift else "*first") }} << {{ cell_bits }}u) + {{ 2 ** (cell_bits - 1) }}u;
{% for axis in range(count) %}
    exact += prefix_gain_along(&axes[{{ axis }}]{{ ", shift" if shift }});
{% endfor %}
    return (prefix_u32)(exact >> {{ cell_bits }}u);
}
{% endfor %}
{% elif cohorts %}

/* The value in a cell of one axis. Each further axis blends two cells of one axis fewer. */
static PREFIX_INLINE prefix_u32 prefix_cell_1(const prefix_word *first, const prefix_axis *axes)
{
    return {{ mix_pair }}({{ read("vertices", "first[0]") }}, {{ read("vertices", "first[1]") }}, axes[0].fraction);
}
{% for count in range(2, [cohort_axes|last, written_axes]|min + 1) %}

static PREFIX_INLINE prefix_u32 prefix_cell_{{ count }}(const prefix_word *first, const prefix_axis *axes)
{
    const prefix_u32 low = prefix_cell_{{ count - 1 }}(first, axes);
    return {{ mix }}(low, prefix_cell_{{ count - 1 }}(&first[axes[{{ count - 1 }}].stride], axes), axes[{{ count - 1 }}].fraction);
}
{% endfor %}
{% if cohort_axes|last > written_axes %}

/* Beyond {{ written_axes }} axes, a loop finds the value on each face of {{ written_axes }}, and those are blended in turn. */
static PREFIX_INLINE prefix_u32 prefix_join_1(const prefix_word *faces, const prefix_axis *axes)
{
    return {{ mix_pair }}(faces[0], faces[1], axes[0].fraction);
}
{% for count in range(2, cohort_axes|last - written_axes + 1) %}

static PREFIX_INLINE prefix_u32 prefix_join_{{ count }}(const prefix_word *faces, const prefix_axis *axes)
{
    const prefix_u32 low = prefix_join_{{ count - 1 }}(faces, axes);
    return {{ mix }}(low, prefix_join_{{ count - 1 }}(&faces[{{ 2 ** (count - 1) }}], axes), axes[{{ count - 1 }}].fraction);
}
{% endfor %}
{% endif %}
{% for count in cohort_axes if count > written_axes %}
{% set faces = 2 ** (count - written_axes) %}

static PREFIX_INLINE prefix_u32 prefix_cell_{{ count }}(const prefix_word *first, const prefix_axis *axes)
{
    prefix_word faces[{{ faces }}];
    prefix_index face;
    for (face = 0u; face < {{ faces }}u; face++) {
        faces[face] = (prefix_word)prefix_cell_{{ written_axes }}(&first[face * axes[{{ written_axes }}].stride], axes);
    }
    return prefix_join_{{ count - written_axes }}(faces, &axes[{{ written_axes }}]);
}
{% endfor %}
{% endif %}

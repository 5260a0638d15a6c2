{% if has_slopes %}
{% if lattices %}

/* Where a moving row lies along one axis of its cell. */
typedef struct {
    prefix_motion *motion;
    prefix_u32 fraction;
    prefix_index stride;
    prefix_index bits; /* The cell is two to this power long. */
} prefix_side;

/* Returns the cell that a side's position is in. On an edge, that is the one it is about to enter. */
static prefix_index prefix_enter(prefix_side *side, prefix_index size)
{
    const prefix_u32 position = (prefix_u32)side->motion->position;
    const prefix_u32 ahead = (side->motion->speed.mantissa >= 0) ? position : (position - 1u);
    const prefix_index vertex = (prefix_index)(ahead >> side->bits);
    const prefix_index last = size - 2u;
    const prefix_index cell = (vertex > last) ? last : vertex;
    side->fraction = (position - ((prefix_u32)cell << side->bits)) << (31u - side->bits);
    return cell;
}

{% if is_simplex %}
/* Positive if another axis is further across the cell than this one, once this one's feature has
 * moved a little, and 0 if the two stay level. */
static prefix_i32 prefix_lead(const prefix_side *other, const prefix_side *side)
{
    const prefix_index bits = (other->bits < side->bits) ? other->bits : side->bits;
    const prefix_u32 slack = ((other->fraction & 0x7FFFFFFFu) == 0u) ? 0u : (0x80000000u >> bits);
    prefix_real lead;
    if (other->fraction > (side->fraction + slack)) {
        lead.mantissa = 1;
    } else if (side->fraction > (other->fraction + slack)) {
        lead.mantissa = -1;
    } else {
        prefix_set_signed(&lead, -side->motion->speed.mantissa,
            (side->motion->speed.exponent + (int)other->bits) - (int)side->bits);
        if (other->motion->feature == side->motion->feature) {
            prefix_add(&lead, &other->motion->speed);
        }
    }
    return lead.mantissa;
}

/* The rise along an axis is that of one edge: the one reached by stepping along every axis that is
 * further across the cell. The value needs one order of all axes, while each feature breaks ties
 * its own way. */
static void prefix_pull_cell(const prefix_word *first, const prefix_side *sides, prefix_index axis_count, prefix_exact *raw)
{
    prefix_index axis;
    prefix_accumulate(raw, {{ widened("vertices", "*first") }}, 0u);
    for (axis = 0u; axis < axis_count; axis++) {
        const prefix_side *const side = &sides[axis];
        prefix_motion *const motion = side->motion;
        const prefix_word *now = first;
        const prefix_word *soon = first;
        prefix_index other;
        for (other = 0u; other < axis_count; other++) {
            prefix_u32 edge = 0u;
            if (other < axis) {
                edge = 1u;
            }
            if ((sides[other].fraction + edge) > side->fraction) {
                now = &now[sides[other].stride];
            }
            if ((other != axis) && ((prefix_lead(&sides[other], side) + (prefix_i32)edge) > 0)) {
                soon = &soon[sides[other].stride];
            }
        }
        prefix_accumulate(raw, prefix_portion({{ widened("vertices", "now[side->stride]") }}
            - {{ widened("vertices", "*now") }}, side->fraction), 0u);
        prefix_accumulate(&motion->pull, {{ widened("vertices", "soon[side->stride]") }}
            - {{ widened("vertices", "*soon") }}, 30u - side->bits);
    }
}
{% else %}
/* Visits a cell's edges along the first axis, depth first. Each pushes its value and its rise. The
 * two halves along any other axis merge as soon as both are there, and gain the rise along that. */
static void prefix_pull_cell(const prefix_word *first, const prefix_side *sides, prefix_index axis_count, prefix_exact *raw)
{
    prefix_i32 stack[{{ most_axes * (most_axes + 1) // 2 + 1 }}];
    prefix_index top = 0u;
    prefix_index offset = 0u;
    prefix_u32 edges = 0u;
    prefix_index axis;
    do {
        const prefix_i32 low = {{ widened("vertices", "first[offset]") }};
        prefix_u32 finished = edges;
        stack[top + 1u] = {{ widened("vertices", "first[offset + 1u]") }} - low;
        stack[top] = low + prefix_portion(stack[top + 1u], sides[0].fraction);
        axis = 1u;
        while ((axis < axis_count) && ((finished & 1u) != 0u)) {
            const prefix_index length = axis + 1u;
            const prefix_i32 rise = stack[top] - stack[top - length];
            prefix_index part;
            for (part = top - length; part < top; part++) {
                stack[part] += prefix_portion(stack[part + length] - stack[part], sides[axis].fraction);
            }
            stack[top] = rise;
            top -= length;
            offset -= sides[axis].stride;
            finished >>= 1u;
            axis++;
        }
        if (axis < axis_count) {
            top += axis + 1u;
            offset += sides[axis].stride;
        }
        edges++;
    } while (axis < axis_count);
    prefix_accumulate(raw, stack[0], 0u);
    for (axis = 0u; axis < axis_count; axis++) {
        prefix_motion *const motion = sides[axis].motion;
        prefix_accumulate(&motion->pull, stack[axis + 1u], 30u - sides[axis].bits);
    }
}
{% endif %}
{% endif %}

/* Adds {{ "an output's" if is_joint else "the" }} bias and terms to `raw`, and their slopes to each calibrator's pull. */
static void prefix_pull({{ name ~ "_index output, " if is_joint }}prefix_motion *motions, prefix_exact *raw)
{
{% if lattices %}
    const prefix_word *vertices = prefix_vertices;
{% if axis_records.columns %}
    const {{ axis_records.type }} *wiring = prefix_axes;
{% endif %}
{% if has_sums %}
    const unsigned char *reader = prefix_readers;
{% endif %}
{% endif %}
    prefix_index item;
    prefix_accumulate(raw, {{ read("biases", name ~ "_biases[output]") if is_joint else heads[0].bias }}, {{ extra_bits }}u);
{% if additive %}
    for (item = 0u; item < {{ additive|length }}u; item++) {
        prefix_motion *const motion = &motions[{{ get("additive", additive_records, "calibrator") }}];
{% if has_sums %}
        if (output == {{ get("additive", additive_records, "sum") }}) {
            prefix_accumulate(raw, motion->position, 0u);
            prefix_accumulate(&motion->pull, 1, 30u);
        }
{% else %}
        prefix_accumulate(raw, motion->position, 0u);
        prefix_accumulate(&motion->pull, 1, 30u);
{% endif %}
    }
{% endif %}
{% if lattices %}
    for (item = 0u; item < {{ lattices|length }}u; item++) {
        const prefix_index axis_count = {{ get("lattices", lattice_records, "axes") }};
{% if has_sums %}
        const unsigned char *const end = &reader[{{ get("lattices", lattice_records, "readers") }}];
{% endif %}
        prefix_side sides[{{ most_axes }}];
        prefix_index cell = 0u;
        prefix_index stride = 1u;
        prefix_index axis = 0u;
        do {
            const prefix_index size = {{ get("axes", axis_records, "size", "wiring") }};
            const prefix_index bits = {{ get("axes", axis_records, "bits", "wiring") }};
            sides[axis].motion = &motions[{{ get("axes", axis_records, "calibrator", "wiring") }}];
            sides[axis].stride = stride;
            sides[axis].bits = bits{{ " + 15u" if extra_bits }};
            cell += stride * prefix_enter(&sides[axis], size);
            stride *= size;
{% if axis_records.columns %}
            wiring = &wiring[{{ axis_records.columns|length }}];
{% endif %}
            axis++;
        } while (axis < axis_count);
{% if has_sums %}
        do {
            if (output == {{ read("readers", "*reader") }}) {
                prefix_pull_cell(&vertices[cell], sides, axis_count, raw);
            }
            vertices = &vertices[stride];
            reader++;
        } while (reader != end);
{% else %}
        prefix_pull_cell(&vertices[cell], sides, axis_count, raw);
        vertices = &vertices[stride];
{% endif %}
    }
{% endif %}
}

/* Moves each calibrator's pull into its feature's effect{{ ", with a weight" if kind == "classes" }}. */
static void prefix_gather(prefix_motion *motions, {{ "const " ~ name ~ "_real *weight, " if kind == "classes" }}prefix_real *effects)
{
    prefix_index item;
    for (item = 0u; item < {{ calibrators }}u; item++) {
        prefix_motion *const motion = &motions[item];
        prefix_real effect;
        prefix_set_exact(&effect, &motion->pull, -30);
        if ((effect.mantissa != 0) && (motion->speed.mantissa != 0)) {
            prefix_multiply(&effect, &motion->speed);
{% if kind == "classes" %}
            prefix_multiply(&effect, weight);
{% endif %}
            prefix_add(&effects[motion->feature], &effect);
        }
{% if kind == "classes" %}
        motion->pull.high = 0u;
        motion->pull.low = 0u;
{% endif %}
    }
}
{% endif %}

{% if has_solve %}
{% if is_float %}

static float prefix_from_ordinal(prefix_i32 ordinal)
{
    prefix_float_bits cast;
    cast.bits = (ordinal < 0) ? (0x80000000u - (prefix_u32)ordinal) : (prefix_u32)ordinal;
    return cast.number;
}
{% endif %}
{% macro number(ordinal) %}{% if is_float %}prefix_from_ordinal({{ ordinal }}){% else %}{{ ordinal }}{% endif %}{% endmacro %}
{% set output = "output, " if is_joint else "" %}
{% if skipped %}

/* The first value from `start` on that is not special. */
static prefix_i32 prefix_skip(int feature, prefix_i32 start)
{
    prefix_i32 at = start;
    prefix_index item;
    for (item = 0u; item < {{ 2 * skipped|length }}u; item += 2u) {
        if (({{ read("skipped", name ~ "_skipped[item]") }} == feature) && ({{ read("skipped", name ~ "_skipped[item + 1u]") }} == at)) {
            at++;
        }
    }
    return at;
}
{% endif %}

/* The score of a row, once a feature is set to a value. */
static prefix_i32 prefix_try({{ value }} *row, {{ "int output, " if is_joint }}int feature, prefix_i32 at)
{
{% if is_joint %}
    {{ value }} scores[PREFIX_OUTPUT_COUNT];
{% endif %}
    row[feature] = {{ number("at") }};
{% if is_joint %}
    prefix_score_{{ "outputs" if kind == "targets" else "or_later" }}{{ suffix }}(row, scores);
{% endif %}
    return {{ ordinal("scores[output]" if is_joint else name ~ "_score" ~ suffix ~ "(row)") }};
}

/* Bisects the values from `first` to `last`, neither of which is special. */
static int prefix_search({{ value }} *row, {{ "int output, " if is_joint }}int feature, prefix_i32 wanted, prefix_i32 first, prefix_i32 last,
    {{ value }} *value)
{
    const prefix_i32 at_first = prefix_try(row, {{ output }}feature, first);
    const prefix_i32 at_last = prefix_try(row, {{ output }}feature, last);
    int status = (int)PREFIX_SOLVED;
    if ((at_last > at_first) ? (at_first >= wanted) : (at_first <= wanted)) {
        *value = {{ number("first") }};
    } else if ((at_last > at_first) ? (at_last >= wanted) : (at_last <= wanted)) {
        prefix_i32 low = first;
        prefix_i32 high = last;
        prefix_u32 half = ((prefix_u32)high - (prefix_u32)low) / 2u;
        while (half != 0u) {
            const prefix_i32 middle = low + (prefix_i32)half;
            const prefix_i32 score = prefix_try(row, {{ output }}feature, {{ name ~ "_skip(feature, middle)" if skipped else "middle" }});
            if ((at_last > at_first) ? (score >= wanted) : (score <= wanted)) {
                high = middle;
            } else {
                low = middle;
            }
            half = ((prefix_u32)high - (prefix_u32)low) / 2u;
        }
        *value = {{ number(name ~ "_skip(feature, high)" if skipped else "high") }};
    } else {
        status = (int)PREFIX_OUT_OF_REACH;
    }
    return status;
}

int prefix_solve{{ suffix }}(const {{ value }} *row, {{ "int output, " if is_joint }}int feature, {{ value }} wanted, {{ value }} *value)
{
    int status = (int)PREFIX_NO_INVERSE;
    if ((feature >= 0) && (feature < (int)PREFIX_FEATURE_COUNT) && ({% if is_float %}prefix_is_nan(wanted) == 0{% else %}wanted != PREFIX_MISSING{% endif %})
{%- if is_joint %}

        && (output {{ ">" if kind == "ordered_classes" else ">=" }} 0) && (output < (int)PREFIX_OUTPUT_COUNT)
{%- endif %}) {
        const prefix_index span = 2u * {% if span_sets > 1 %}(((prefix_index)output * (prefix_index)PREFIX_FEATURE_COUNT) + (prefix_index)feature){% else %}(prefix_index)feature{% endif %};
        const prefix_i32 first = {{ read("spans", name ~ "_spans[span]") }};
        const prefix_i32 last = {{ read("spans", name ~ "_spans[span + 1u]") }};
        if (first <= last) {
            {{ value }} probe[PREFIX_FEATURE_COUNT];
            prefix_index item;
            for (item = 0u; item < (prefix_index)PREFIX_FEATURE_COUNT; item++) {
                /* The caller need not have set the feature itself. */
                if (item != (prefix_index)feature) {
                    probe[item] = row[item];
                }
            }
            status = prefix_search(probe, {{ output }}feature, {{ ordinal("wanted") }}, first, last, value);
        }
    }
    return status;
}
{% endif %}

{% if grids and not is_unrolled %}
{% macro grid_field(field) %}{{ get("grids", grid_records, field, "grid") }}{% endmacro %}
{% macro next_grid(keys) %}
        outputs = &outputs[width * (1u + {{ keys }})];
{% if grid_records.columns %}
        grid = &grid[{{ grid_records.columns|length }}];
{% endif %}
    }
{%- endmacro %}
{% set keys = "(specials + count)" if has_specials else "count" %}
{# The least code blends a category's row too, by a fraction of 0. #}
{% set blended = numeric if is_fast else grids|length %}
{% set is_mixed = numeric and blended > numeric %}

/* Finds the output of every calibrator. */
static PREFIX_INLINE void prefix_calibrate(const {{ value }} *row, prefix_word *calibrated)
{
    prefix_word *next = calibrated;
{% if numeric %}
    const prefix_key *keys = prefix_keys;
{% endif %}
    const prefix_word *outputs = prefix_outputs;
{% if grid_records.columns %}
    const {{ grid_records.type }} *grid = prefix_grids;
{% endif %}
    prefix_index item;
{% if blended %}
    for (item = 0u; item < {{ blended }}u; item++) {
        const {{ value }} value = row[{{ grid_field("feature") }}];
{% if has_specials %}
        const prefix_index specials = {{ grid_field("specials") }};
{% endif %}
        const prefix_index count = {{ grid_field("count") }};
        const prefix_index width = {{ grid_field("width") }};
        const prefix_word *const end = &next[width];
        const prefix_word *low;
        prefix_u32 fraction = 0u;
{% if is_mixed %}
        if (item < {{ numeric }}u) {
{% endif %}
{% if numeric %}
        {{ "    " if is_mixed }}low = &outputs[width * prefix_{{ "seek" if is_fast else "locate" }}(value, keys, {{ "specials, " if has_specials }}count, {{ grid_field("reach") ~ ", " if is_fast }}&fraction)];
        {{ "    " if is_mixed }}keys = &keys[{{ keys }}];
{% endif %}
{% if is_mixed %}
        } else {
{% endif %}
{% if blended > numeric %}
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
{{ next_grid(keys) }}
{% endif %}
{% if blended < grids|length %}
    for (item = 0u; item < {{ grids|length - blended }}u; item++) {
        const prefix_index count = {{ grid_field("count") }};
        const prefix_index width = {{ grid_field("width") }};
        const prefix_word *const end = &next[width];
        const prefix_word *low = &outputs[width * prefix_category(row[{{ grid_field("feature") }}], count)];
        do {
            /* Volatile, or else the loop may become a call of memcpy. */
            volatile prefix_word *const place = next;
            *place = {{ read("outputs", "*low") }};
            next++;
            low++;
        } while (next != end);
{{ next_grid("count") }}
{% endif %}
}
{% endif %}

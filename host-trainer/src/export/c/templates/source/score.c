{% if not is_joint %}

{{ value }} prefix_score{{ suffix }}(const {{ value }} *row)
{
    const prefix_i32 value = {% if curve %}prefix_follow_curve(prefix_sum(row)){% else %}prefix_sum(row){% endif %};
{{ apply_link(heads[0]) }}}
{% elif kind == "targets" %}
{% for head in heads %}

/* The score of {{ outputs[loop.index0].constant }}. */
static PREFIX_INLINE {{ value }} prefix_finish_{{ loop.index0 }}(prefix_i32 {{ "sum" if head.points else "value" }})
{
{% if head.points %}
    const prefix_i32 value = prefix_follow_curve(sum, {{ head.first_point }}u, {{ head.first_point + head.points }}u){{ plus(head.output_bias) }};
{% endif %}
{{ apply_link(head) }}}
{% endfor %}

void prefix_score_outputs{{ suffix }}(const {{ value }} *row, {{ value }} *scores)
{
    prefix_i32 sums[{{ sums }}];
    prefix_sum(row, sums);
{% for head in heads %}
    scores[{{ loop.index0 }}] = prefix_finish_{{ loop.index0 }}(sums[{{ loop.index0 }}]);
{% endfor %}
}
{% elif kind == "ordered_classes" %}

/* The chance that a raw score stands for. */
static {{ value }} prefix_chance(prefix_i32 value)
{
{{ apply_link(heads|last) }}}

void prefix_score_or_later{{ suffix }}(const {{ value }} *row, {{ value }} *chances)
{
    /* The classes differ only in their bias. Without one, the sum may not fit a signed word. */
    const prefix_u32 terms = (prefix_u32)prefix_sum(row) - {{ (heads|last).bias % 2 ** 32 }}u;
    prefix_index item;
    chances[0] = {{ "0x40000000" if is_integer else "1.0f" }};
    for (item = 1u; item < {{ heads|length }}u; item++) {
        const prefix_u32 raw = terms + (prefix_u32){{ read("biases", name ~ "_biases[item]") }};
        chances[item] = prefix_chance((prefix_i32)raw);
    }
}

void prefix_score_outputs{{ suffix }}(const {{ value }} *row, {{ value }} *scores)
{
    prefix_index item;
    prefix_score_or_later{{ suffix }}(row, scores);
    for (item = 1u; item < {{ heads|length }}u; item++) {
        /* SDCC 4.2 loses a borrow if it subtracts one entry straight from another. */
        const {{ value }} later = scores[item];
        scores[item - 1u] -= later;
    }
}
{% else %}
{% set furthest = 100 * 2 ** link_bits %}

/* Each class's probability is its power of two, over the exact sum of them all. */
void prefix_score_outputs{{ suffix }}(const {{ value }} *row, {{ value }} *scores)
{
    prefix_i32 sums[{{ sums }}];
    prefix_i32 highest;
    prefix_u32 total = 0u;
    prefix_u32 carries = 0u;
    prefix_u32 shift = 0u;
    prefix_index item;
{% if is_float %}
    prefix_float_bits cast;
    prefix_rounded rounded;
    prefix_rounded divisor;
{% endif %}

    prefix_sum(row, sums);
    highest = sums[0];
    for (item = 1u; item < {{ sums }}u; item++) {
        highest = (sums[item] > highest) ? sums[item] : highest;
    }
    for (item = 0u; item < {{ sums }}u; item++) {
{% if link_bits <= 25 %}
        const prefix_u32 gap = (prefix_u32)highest - (prefix_u32)sums[item];
        const prefix_u32 below = (gap < {{ furthest }}u) ? gap : {{ furthest }}u;
{% else %}
        const prefix_u32 below = (prefix_u32)highest - (prefix_u32)sums[item];
{% endif %}
        const prefix_u32 part = below & {{ 2 ** link_bits - 1 }}u;
        prefix_i32 whole;
        const prefix_u32 mantissa = prefix_exp2(-(prefix_i32)part, &whole);
        const prefix_u32 halvings = (below >> {{ link_bits }}u) - (prefix_u32)whole;
        const prefix_u32 weight = (halvings < 31u) ? ((0x40000000u + mantissa) >> halvings) : 0u;
{% if is_float %}
        cast.bits = ((127u - halvings) << 23u) + (mantissa >> 7u);
        scores[item] = cast.number;
{% else %}
        scores[item] = (prefix_int)weight;
{% endif %}
        total += weight;
        carries += total >> 31u;
        total &= 0x7FFFFFFFu;
    }
    while (carries != 0u) {
        total = (total >> 1u) | ((carries & 1u) << 30u);
        carries >>= 1u;
        shift++;
    }
{% if is_float %}
    cast.bits = (shift + 97u) << 23u;
    rounded = (float)(prefix_i32)total;
    divisor = rounded * cast.number;
{% endif %}
    for (item = 0u; item < {{ sums }}u; item++) {
{% if is_float %}
        const prefix_rounded probability = scores[item] / divisor;
        scores[item] = probability;
{% else %}
        const prefix_u32 part = (prefix_u32)scores[item] >> shift;
        scores[item] = (part < total) ? (prefix_int)prefix_divide(part, total, 30u) : 0x40000000;
{% endif %}
    }
}
{% endif %}

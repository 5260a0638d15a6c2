{% if test_rows %}
{% set word = value if is_integer else name ~ "_u32" %}
{% set expected = read("known_rows", "*known") %}
{# Takes the next known word as a value. #}
{% macro take(place) %}
{% if is_float %}
cast.bits = {{ expected }};
{{ place }} = cast.number;
{% else %}
{{ place }} = {{ expected }};
{% endif %}
known++;
{%- endmacro %}
{# Compares a result with the next known word. #}
{% macro check(result, is_number=is_float) %}
{% if is_number %}
cast.number = {{ result }};
{% endif %}
if ({{ "cast.bits" if is_number else result }} != {{ expected }}) {
    failures++;
}
known++;
{%- endmacro %}
{% set output = "output, " if is_joint else "" %}

int prefix_self_test(void)
{
    /* Volatile, so that the compiler can neither foresee the results nor call memcpy for a row. */
    const {{ word }} *volatile known = prefix_known_rows;
    int failures = 0;
    unsigned int test;
    for (test = 0u; test < {{ test_rows }}u; test++) {
        {{ value }} row[PREFIX_FEATURE_COUNT];
        prefix_index feature;
{% if is_float %}
        prefix_float_bits cast;
{% endif %}
{% if is_joint %}
        {{ value }} scores[PREFIX_OUTPUT_COUNT];
        int output;
{% endif %}
{% if has_slopes %}
        {{ name ~ "_slope" if is_integer else "float" }} slopes[PREFIX_FEATURE_COUNT];
{% endif %}
{% if has_solve %}
        {{ value }} wanted;
        {{ value }} solved = {{ "0" if is_integer else "0.0f" }};
        int status;
{% endif %}
        for (feature = 0u; feature < (prefix_index)PREFIX_FEATURE_COUNT; feature++) {
            {{ take("row[feature]")|indent(12) }}
        }
{% if is_joint %}
        prefix_score_outputs{{ suffix }}(row, scores);
        for (output = 0; output < (int)PREFIX_OUTPUT_COUNT; output++) {
            {{ check("scores[output]")|indent(12) }}
        }
{% if has_slopes or has_solve %}
        output = (int){{ expected }};
        known++;
{% endif %}
{% else %}
        {{ check(name ~ "_score" ~ suffix ~ "(row)")|indent(8) }}
{% endif %}
{% if has_slopes %}
        prefix_slopes{{ suffix }}(row, {{ output }}slopes);
        for (feature = 0u; feature < (prefix_index)PREFIX_FEATURE_COUNT; feature++) {
{% for field in ([".mantissa", ".exponent"] if is_integer else [""]) %}
            {{ check("slopes[feature]" ~ field)|indent(12) }}
{% endfor %}
        }
{% endif %}
{% if has_solve %}
        feature = (prefix_index){{ expected }};
        known++;
        {{ take("wanted")|indent(8) }}
        status = prefix_solve{{ suffix }}(row, {{ output }}(int)feature, wanted, &solved);
        {{ check("(" ~ word ~ ")status", false)|indent(8) }}
        {{ check("solved")|indent(8) }}
{% endif %}
    }
    return failures;
}
{% endif %}

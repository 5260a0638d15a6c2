{# What the other parts have in common. `c/mod.rs` joins them all into one template. #}
{% macro read(array, entry) %}
{%- if array == "keys" and not is_integer %}PREFIX_READF({% else %}PREFIX_READ({% endif %}
{%- if array == split %}PREFIX_FIND({{ entry }}){% else %}{{ entry }}{% endif %})
{%- endmacro %}
{% macro get(array, records, field, pointer=none, index="item") %}
{%- if field in records.constants %}{{ records.constants[field] }}u
{%- elif pointer %}{{ read(array, pointer ~ "[" ~ records.columns[field] ~ "]") }}
{%- elif records.columns|length == 1 %}{{ read(array, name ~ "_" ~ array ~ "[" ~ index ~ "]") }}
{%- else %}{{ read(array, name ~ "_" ~ array ~ "[(" ~ records.columns|length ~ "u * " ~ index ~ ") + " ~ records.columns[field] ~ "u]") }}{% endif %}
{%- endmacro %}
{% macro plus(number) %}{{ " + (" ~ number ~ ")" if number }}{% endmacro %}
{% macro key(entry) %}{{ read("keys", entry) }}{% endmacro %}
{% set one = 2 ** bits %}
{% set is_float = not is_integer %}
{% set is_simplex = interpolation == "Simplex" %}
{% set has_link = "Logistic" in links or "Exponential" in links %}
{% set is_joint = heads|length > 1 %}
{% set has_sums = sums > 1 %}
{% set suffix = "_int" if is_integer else "" %}
{# Where the code divides anyway, a short segment of the output calibrator needs no loop. #}
{% set divides_curve = has_short_curve and is_integer and numeric and divisions <= 2 %}
{% macro ordinal(number) %}{% if is_float %}prefix_ordinal({{ number }}){% else %}{{ number }}{% endif %}{% endmacro %}
{# A slope jumps at a knot, so a CPU that flushes tiny floats to zero must not decide the side. #}
{% macro ranked(number) %}{{ ordinal(number) if has_slopes else number }}{% endmacro %}
{% set value = name ~ "_int" if is_integer else "float" %}
{# Slopes give a short word more bits for its fraction. #}
{% set extra_bits = 0 if bits > 15 else 15 %}
{% macro widened(array, entry) %}{% if extra_bits %}((prefix_i32){{ read(array, entry) }} * 32768){% else %}(prefix_i32){{ read(array, entry) }}{% endif %}{% endmacro %}

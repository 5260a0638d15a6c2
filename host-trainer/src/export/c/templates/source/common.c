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
{% set is_fast = not is_small %}
{% set has_categories = grids|length > numeric %}
{# A short segment of the output calibrator takes one division. The least code links none for it alone. #}
{% set divides_curve = has_short_curve and (is_fast or (is_integer and numeric and divisions <= 2)) %}
{% set has_division = (curve and not divides_curve) or (is_integer and ("Logistic" in links or (numeric and divisions > 2))) %}
{# A cube's calibrators give fractions of 14 or 29 bits. Fast code uses them as they are, if that is quicker. #}
{% set mixes = is_fast and lattices and bits == 15 and not is_simplex %}
{% set cell_bits = bits if is_small else 14 if bits == 15 else 29 if is_simplex else bits %}
{% macro start(array, offset) %}{{ "&" ~ name ~ "_" ~ array ~ "[" ~ offset ~ "]" if offset else name ~ "_" ~ array }}{% endmacro %}
{# Adds the knots from `knots` to `low` to `entry`. #}
{% macro count_knots(indent) %}
{% if split == "keys" %}
#ifdef __AVR__
{{ indent }}entry += ((prefix_index)low - (prefix_index)knots) / sizeof(*low);
#else
{{ indent }}entry += (prefix_index)(low - knots);
#endif
{%- else %}
{{ indent }}entry += (prefix_index)(low - knots);
{%- endif %}
{% endmacro %}
{% macro ordinal(number) %}{% if is_float %}prefix_ordinal({{ number }}){% else %}{{ number }}{% endif %}{% endmacro %}
{# A slope jumps at a knot, so a CPU that flushes tiny floats to zero must not decide the side. #}
{% macro ranked(number) %}{{ ordinal(number) if has_slopes else number }}{% endmacro %}
{% set value = name ~ "_int" if is_integer else "float" %}
{# Slopes give a short word more bits for its fraction. #}
{% set extra_bits = 0 if bits > 15 else 15 %}
{% macro widened(array, entry) %}{% if extra_bits %}((prefix_i32){{ read(array, entry) }} * 32768){% else %}(prefix_i32){{ read(array, entry) }}{% endif %}{% endmacro %}

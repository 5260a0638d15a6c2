{% macro show(label, result, unit) %}
  Serial.print(F("{{ label }} "));
{% if is_integer %}
  Serial.print({{ result }});
  Serial.print(F(" {{ unit[0] }}"));
  Serial.println({{ unit[1] }});
{% else %}
  Serial.println({{ result }}, 4);
{% endif %}
{% endmacro %}
// {{ marker }}. This file is yours.
#include <{{ name }}.h>

void setup() {
  Serial.begin(9600);
{% if test_rows %}
  Serial.println(prefix_self_test() == 0 ? F("self-test passed") : F("self-test FAILED"));
{% endif %}
}

void loop() {
  // Put your own readings here.
  {% if is_integer %}prefix_int{% else %}float{% endif %} row[PREFIX_FEATURE_COUNT];
{% for feature in features %}
  row[{{ feature.constant }}] = {{ feature.example }};
{% endfor %}

{% if outputs %}
  {% if is_integer %}prefix_int{% else %}float{% endif %} scores[PREFIX_OUTPUT_COUNT];
  prefix_score_outputs{{ "_int" if is_integer }}(row, scores);
{% for output in outputs %}
{{ show(output.constant, "scores[" ~ output.constant ~ "]", units[loop.index0 % units|length]) -}}
{% endfor %}
{% else %}
{{ show("score", name ~ ("_score_int(row)" if is_integer else "_score(row)"), units[0]) -}}
{% endif %}
  delay(1000);
}

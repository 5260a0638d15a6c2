{% for array in arrays %}

/* {{ array.about }} */
{% set whole = name ~ "_" ~ array.name %}
{% if array.name == split %}
{% set head_length, tail = array.tail %}
#ifdef __AVR__
static const {{ array.type }} prefix_head[{{ head_length }}] PREFIX_SECTION = {
#else
static const {{ array.type }} {{ whole }}[{{ array.length }}] PREFIX_SECTION = {
#endif
{{ array.entries }},
#ifdef __AVR__
};
static const {{ array.type }} prefix_tail[{{ array.length - head_length }}] PREFIX_SECTION = {
#endif
{{ tail }}
};

#ifdef __AVR__
/* avr-gcc has no object of 32 KiB, so that array is in two halves. Pointers into it only count
 * entries from a made-up address, and are turned into real ones to be read. */
#define {{ whole }} ((const {{ array.type }} *)sizeof({{ array.type }}))
static const {{ array.type }} *prefix_find(const {{ array.type }} *entry)
{
    const prefix_index at = ((prefix_index)entry / sizeof(*entry)) - 1u;
    return (at < {{ head_length }}u) ? &prefix_head[at] : &prefix_tail[at - {{ head_length }}u];
}
#define PREFIX_FIND(entry) (*prefix_find(&(entry)))
#else
#define PREFIX_FIND(entry) (entry)
#endif
{% else %}
static const {{ array.type }} {{ whole }}[{{ array.length }}] PREFIX_SECTION = {
{{ array.entries }}{{ ",\n" ~ array.tail[1] if array.tail }}
};
{% endif %}
{% endfor %}
